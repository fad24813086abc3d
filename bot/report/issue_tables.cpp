// The tables of measurements. Each is preceded by its own helpers. See issue_sections.h.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/model/case.h"
#include "bot/report/issue_sections.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

struct SignalLine {
  const Comparison* figures = nullptr;
  const Signal* signal = nullptr;  // Null for a row that only the whole-suite comparison found.
  bool own = false;
};

// The table has three groups of rows: the case's own signals, other rows that moved, and signals
// with another cause. When it is cut, this many rows are reserved for each of the last two.
constexpr std::size_t kRowsReservedPerGroup = 10;

std::string interval_cell(const Comparison& figures) {
  if (figures.exact) return "exact";
  if (!figures.interval) return {};
  const std::string text =
      fmt::format("{:.1f} to {:.1f}%", 100 * figures.interval->low, 100 * figures.interval->high);
  return replace_all(text, "-", "−");
}

std::string noise_cell(const SignalLine& line) {
  if (line.signal == nullptr || !line.signal->noise) return {};
  return fmt::format("{:.1f}%", 100 * *line.signal->noise);
}

std::string change_cell(const SignalLine& line, const Controls& controls) {
  const Comparison& figures = *line.figures;
  std::string words = change_in_words(figures);
  if (line.signal != nullptr && !line.signal->rerun) return words + ", not yet re-run";
  if (figures.verdict == Verdict::Unchanged) return "unchanged on re-run";
  if (!line.own) return words;
  const auto discount = controls.discounts.find(figures.series.key);
  if (discount != controls.discounts.end()) {
    return fmt::format("{}, discounted: {}", words,
                       markdown::text(discount_in_words(figures.series, discount->second)));
  }
  return controls.series.contains(figures.series.key) ? words + " (a control)"
                                                      : "**" + words + "**";
}

// The culprit, the candidates or the version that the case was narrowed to. Empty if there is none.
std::string own_cause(const Case& c, const Config& config) {
  if (has_single_culprit(c)) return culprit_link(c, config);
  if (c.culprit) return "one of " + pluralize(c.culprit->commits.size(), "commit");
  const VersionStep* step = narrowed_version_step(c);
  return step == nullptr ? "" : "version " + markdown::code(step->after.version);
}

// Fills the table's "Cause" column.
class CauseColumn {
 public:
  CauseColumn(const Case& c, const Config& config) : own_(own_cause(c, config)) {
    const VersionStep* step = narrowed_version_step(c);
    if (step == nullptr) return;
    for (const Comparison& row : step->effects) in_version_step_.insert(row.series.key);
    for (const Comparison& row : c.whole_suite) {
      if (has_moved(row)) in_version_step_.insert(row.series.key);
    }
  }

  std::string cell(const SignalLine& line) const {
    if (line.signal == nullptr) return own_.empty() ? "unexplained" : own_;
    const Signal& signal = *line.signal;
    if (line.own &&
        (signal.cause == SignalCause::Commit || in_version_step_.contains(signal.series.key))) {
      return own_;
    }
    if (signal.cause == SignalCause::Benchmark) return "the benchmark changed";
    if (signal.cause != SignalCause::Commit) return std::string(name_of(signal.cause));
    return signal.commit.empty() ? "another case" : markdown::text(short_sha(signal.commit));
  }

 private:
  std::string own_;
  std::set<SeriesKey> in_version_step_;
};

std::vector<SignalLine> signal_lines(const CaseReport& report, std::size_t rows) {
  std::vector<SignalLine> lines;
  std::vector<SignalLine> others;
  for (const CaseFinding& finding : report.findings) {
    (finding.own ? lines : others).push_back({&finding.figures, finding.signal, finding.own});
  }
  const std::size_t kept = std::min(rows / 4, kRowsReservedPerGroup);
  const std::size_t for_others = std::min(kept, others.size());
  lines.resize(
      std::min(lines.size(), rows - for_others - std::min(kept, report.also_moved.size())));
  for (const Comparison& row : report.also_moved) {
    if (lines.size() < rows - for_others) lines.push_back({.figures = &row, .own = true});
  }
  others.resize(std::min(others.size(), rows - lines.size()));
  lines.insert(lines.end(), others.begin(), others.end());
  return lines;
}

// "3 signals: 1 from 1a2b3c4, 1 noise, 1 unexplained."
std::string count_by_cause(const CaseReport& report, const CauseColumn& causes) {
  std::map<std::pair<bool, std::string>, std::size_t> counts;
  for (const CaseFinding& finding : report.findings) {
    const Signal& signal = *finding.signal;
    const std::string cause = causes.cell({&finding.figures, &signal, finding.own});
    ++counts[{!finding.own, cause == name_of(signal.cause)           ? cause
                            : signal.cause == SignalCause::Benchmark ? "from a changed benchmark"
                                                                     : "from " + cause}];
  }
  if (counts.size() < 2) return {};
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [cause, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, cause.second));
  }
  return fmt::format("{}: {}.", pluralize(report.findings.size(), "signal"), join(parts, ", "));
}

}  // namespace

std::string signal_table(const Case& c, const CaseReport& report, const Config& config,
                         std::size_t rows) {
  if (report.findings.empty()) return {};
  const CauseColumn causes(c, config);
  const std::vector<SignalLine> lines = signal_lines(report, rows);
  std::string table = markdown::heading(
      {"Benchmark", "Before:", "After:", "Change", "Interval", "Usual noise", "Cause"});
  for (const SignalLine& line : lines) {
    const Comparison& figures = *line.figures;
    table += markdown::row({full_series_name(figures.series.key, config),
                            value_in_words(figures.before, figures.series),
                            value_in_words(figures.after, figures.series),
                            change_cell(line, report.controls), interval_cell(figures),
                            noise_cell(line), causes.cell(line)});
  }
  const std::size_t all = report.findings.size() + report.also_moved.size();
  const std::string more =
      lines.size() == all ? ""
      : c.id == 0         ? fmt::format("And {} more.", all - lines.size())
                          : fmt::format("And {} more. `perfsheriff show {} --json` lists all {}.",
                                        all - lines.size(), c.id, all);
  return markdown::paragraphs({table, more, count_by_cause(report, causes)});
}

namespace {

constexpr std::size_t kMostColumns = 8;

using TextByCell = std::map<Cell, std::string>;

TextByCell verdicts_by_cell(const Case& c, const CaseReport& report, const SeriesKey& lead) {
  TextByCell words;
  for (const UnmeasuredCell& unmeasured : c.explanation.unmeasured) {
    if (unmeasured.suite != lead.suite) continue;
    const std::string& reason = unmeasured.reason;
    words[report.matrix_cell({.testbed = c.testbed, .cell = unmeasured.cell})] =
        "not measured: " + markdown::text(reason.substr(0, reason.find(':')));
  }
  for (const Comparison& row : report.rows) {
    const SeriesKey& key = row.series.key;
    if (key.suite != lead.suite || key.name != lead.name || key.metric != lead.metric) continue;
    words[report.matrix_cell(key)] = verdict_in_words(row, report.controls);
  }
  return words;
}

// Chooses the axis whose values become the table's columns: the first that every cell has, with two
// to `kMostColumns` values. If there is none, the table has one unnamed column.
std::pair<std::string, std::set<std::string>> column_axis(const TextByCell& words) {
  for (const auto& axis : words.begin()->first) {
    std::set<std::string> values;
    std::size_t cells = 0;
    for (const auto& entry : words) {
      if (!entry.first.contains(axis.first)) continue;
      values.insert(entry.first.at(axis.first));
      ++cells;
    }
    if (cells == words.size() && values.size() > 1 && values.size() <= kMostColumns) {
      return {axis.first, values};
    }
  }
  return {"", {""}};
}

}  // namespace

std::string matrix_table(const Case& c, const CaseReport& report, std::size_t rows) {
  if (report.findings.empty() || c.whole_suite.empty()) return {};
  const SeriesKey& lead = report.findings.front().key();
  const TextByCell words = verdicts_by_cell(c, report, lead);
  if (words.size() < 2) return {};
  const auto [axis, columns] = column_axis(words);
  std::map<Cell, std::map<std::string, std::string>> lines;
  for (const auto& [cell, text] : words) {
    Cell other_axes = cell;
    const std::string column = other_axes[axis];
    other_axes.erase(axis);
    lines[other_axes][column] = text;
  }
  std::vector<std::string> heading{short_series_name(lead)};
  for (const std::string& column : columns) {
    heading.push_back(axis.empty() ? "Change" : markdown::text(axis + '=' + column));
  }
  std::string table = markdown::heading(heading);
  std::size_t shown = 0;
  for (auto& [other_axes, by_column] : lines) {
    if (++shown > rows) return fmt::format("{}\nAnd {} more.", table, lines.size() - rows);
    std::vector<std::string> cells{
        markdown::text(other_axes.empty() ? lead.metric : label_of(other_axes))};
    for (const std::string& column : columns) {
      cells.push_back(by_column.contains(column) ? by_column[column] : "not measured");
    }
    table += markdown::row(cells);
  }
  return table;
}

std::string unmeasured_list(const Case& c, const CaseReport& report, const Config& config,
                            std::size_t rows) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const UnmeasuredCell& unmeasured : c.explanation.unmeasured) {
    std::vector<std::string> words;
    if (config.suites.size() > 1 || unmeasured.cell.empty()) {
      words.push_back("suite " + markdown::code(unmeasured.suite));
    }
    if (!unmeasured.cell.empty()) words.push_back(markdown::code(label_of(unmeasured.cell)));
    by_reason[unmeasured.reason].push_back(join(words, " at "));
  }
  std::vector<std::string> lines;
  for (const auto& [reason, cells] : by_reason) {
    if (lines.size() == rows) {
      lines.push_back(fmt::format("- and for {} more reasons", by_reason.size() - rows));
      break;
    }
    lines.push_back(fmt::format("- Not measured: {} ({})", list_in_words(cells, "and", rows),
                                markdown::text(reason)));
  }
  std::set<Cell> inconclusive;
  for (const Comparison& row : report.rows) {
    if (row.verdict == Verdict::Inconclusive)
      inconclusive.insert(report.matrix_cell(row.series.key));
  }
  std::map<bool, std::vector<Cell>> unclear;
  for (const Cell& cell : report.conditions.unclear) {
    if (!cell.empty()) unclear[inconclusive.contains(cell)].push_back(cell);
  }
  for (const auto& [ran, cells] : unclear) {
    const std::string named = cells_in_words(cells, markdown::code, rows);
    lines.push_back(ran ? "- No clear answer: " + named
                        : "- Not measured: " + named + " (the benchmark failed or was skipped)");
  }
  return join(lines, "\n");
}

namespace {

constexpr std::size_t kMostMetrics = 6;
// This table is only an overview. The signal table above it has every row.
constexpr std::size_t kMostBenchmarks = 12;

SeriesKey without_metric(SeriesKey key) {
  key.metric.clear();
  return key;
}

// The benchmarks of the case's own signals, and then the others that moved.
std::vector<SeriesKey> moved_benchmarks(const CaseReport& report) {
  std::vector<SeriesKey> benchmarks;
  std::set<SeriesKey> seen;
  const auto add = [&](const SeriesKey& key) {
    if (seen.insert(without_metric(key)).second) benchmarks.push_back(without_metric(key));
  };
  for (const CaseFinding& finding : report.findings) {
    if (finding.own) add(finding.key());
  }
  for (const Comparison& row : report.also_moved) add(row.series.key);
  return benchmarks;
}

// If there are too many metrics, the first to go are those that did not change and share their unit
// with another.
std::vector<MetricSummary> shown_metrics(const TradeOff& trade_off) {
  std::vector<MetricSummary> metrics = trade_off.metrics;
  while (metrics.size() > kMostMetrics) {
    const auto redundant =
        std::find_if(metrics.rbegin(), metrics.rend(), [&](const MetricSummary& tally) {
          return tally.counts.size() == 1 && tally.count(Verdict::Unchanged) > 0 &&
                 std::ranges::count(metrics, tally.unit, &MetricSummary::unit) > 1;
        });
    metrics.erase(std::prev(redundant == metrics.rend() ? metrics.end() : redundant.base()));
  }
  return metrics;
}

}  // namespace

std::string metrics_table(const CaseReport& report, const Config& config, std::size_t rows) {
  const std::vector<MetricSummary> metrics = shown_metrics(report.trade_off);
  if (metrics.size() < 2) return {};
  std::vector<SeriesKey> benchmarks = moved_benchmarks(report);
  const std::size_t moved = benchmarks.size();
  benchmarks.resize(std::min({moved, rows, kMostBenchmarks}));
  std::map<SeriesKey, const Comparison*> by_key;
  for (const Comparison& row : report.rows) by_key[row.series.key] = &row;

  std::vector<std::string> heading{"Side by side"};
  std::vector<std::string> totals{"Whole suite"};
  for (const MetricSummary& tally : metrics) {
    heading.push_back(markdown::code(tally.metric));
    totals.push_back(tally_in_words(tally));
  }
  std::string table = markdown::heading(heading);
  for (SeriesKey& key : benchmarks) {
    std::vector<std::string> cells{full_series_name(key, config)};
    for (const MetricSummary& tally : metrics) {
      key.metric = tally.metric;
      const auto row = by_key.find(key);
      cells.push_back(row == by_key.end() ? "not measured"
                                          : verdict_in_words(*row->second, report.controls));
    }
    table += markdown::row(cells);
  }
  if (moved > benchmarks.size()) {
    table += markdown::row({fmt::format("and {} more", moved - benchmarks.size())});
  }
  return table + markdown::row(totals);
}

namespace {

constexpr std::size_t kMostRevertRows = 20;

Comparison inverted(Comparison row) {
  std::swap(row.before, row.after);
  if (has_moved(row)) {
    row.verdict = row.verdict == Verdict::Regressed ? Verdict::Improved : Verdict::Regressed;
  }
  row.change = row.change > -1.0 ? std::optional(1 / (1 + *row.change) - 1) : std::nullopt;
  row.interval.reset();
  return row;
}

// What the reverted commit did. If it could not be measured, that is taken to be the inverse of
// what its revert does.
std::vector<Comparison> reverted_effects(const Reverted& reverted, const CaseReport& report) {
  if (!reverted.effects.empty()) return reverted.effects;
  std::vector<Comparison> effects;
  for (const Comparison& row : report.rows) {
    if (row.before && row.after) effects.push_back(inverted(row));
  }
  return effects;
}

// The rows that changed. Within the losses and within the gains, the largest comes first.
std::vector<const Comparison*> losses_then_gains(const std::vector<Comparison>& effects) {
  std::vector<const Comparison*> changed = changed_rows(effects);
  std::reverse(std::ranges::find(changed, Verdict::Improved, &Comparison::verdict), changed.end());
  return changed;
}

// "`dcgan` 7.4% slower, and 2 more"
std::string largest_in_words(std::vector<const Comparison*> rows, bool losses) {
  std::erase_if(rows, [&](const Comparison* row) { return is_regression(*row) != losses; });
  if (rows.empty()) return "nothing that the suites measure";
  std::ranges::stable_partition(rows, [](const Comparison* row) { return is_speed(row->series); });
  return fmt::format("{} {}{}", short_series_name(rows[0]->series.key), change_in_words(*rows[0]),
                     rows.size() > 1 ? fmt::format(", and {} more", rows.size() - 1) : "");
}

}  // namespace

std::string revert_summary(const Case& c, const CaseReport& report, const Config& config) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  if (!reverted || !c.culprit) return {};
  const std::vector<Comparison> effects = reverted_effects(*reverted, report);
  const std::vector<const Comparison*> changed = losses_then_gains(effects);
  return fmt::format("It reverts {}. That change cost: {}. It gained: {}.",
                     commit_in_words(reverted->commit, reverted->people, *c.culprit, config),
                     largest_in_words(changed, true), largest_in_words(changed, false));
}

std::string revert_table(const Case& c, const CaseReport& report, const Config& config,
                         std::size_t rows) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  if (!reverted) return {};
  const std::vector<Comparison> effects = reverted_effects(*reverted, report);
  const std::vector<const Comparison*> changed = losses_then_gains(effects);
  const std::string sha = short_sha(reverted->commit.sha);
  std::string table = markdown::heading({"What " + sha + " did", "Before:", "After:", "Change"});
  const std::size_t shown = std::min({changed.size(), rows, kMostRevertRows});
  for (const Comparison* row : std::span(changed).first(shown)) {
    table += markdown::row({full_series_name(row->series.key, config),
                            value_in_words(row->before, row->series),
                            value_in_words(row->after, row->series), change_in_words(*row)});
  }
  if (shown < changed.size())
    table += markdown::row({fmt::format("and {} more", changed.size() - shown)});
  const std::string note = fmt::format(
      "{}: {}.",
      reverted->effects.empty()
          ? fmt::format("{} itself was not measured. These are its revert's figures, turned round",
                        sha)
          : fmt::format("Whole suite, from its parent to {}", sha),
      tally_in_words(summarize_trade_off(effects, find_controls(effects, config)).speed));
  return markdown::paragraphs({changed.empty() ? "" : table, note});
}

}  // namespace perfsheriff
