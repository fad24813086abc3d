// The tables of measurements. Each is preceded by its own helpers. See issue_sections.h.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "bot/model/case.h"
#include "bot/model/ledger.h"
#include "bot/report/comments.h"
#include "bot/report/issue_sections.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::report {
namespace {

struct SignalLine {
  const Comparison* figures = nullptr;
  const Signal* signal = nullptr;  // Null for a row that only the whole-suite comparison found.
  bool own = false;
};

// When the full table is cut, this many rows are reserved for the signals with another cause.
constexpr std::size_t kRowsReservedForOthers = 10;

// A line for each series that the issue reports: the case's own signals, then other series that its
// change moved, then its signals that no commit caused. No series has two lines.
std::vector<SignalLine> signal_lines(const analysis::CaseReport& report) {
  std::vector<SignalLine> lines;
  for (const analysis::CaseFinding& finding : report.findings) {
    if (finding.own) lines.push_back({&finding.figures, finding.signal, true});
  }
  const bool has_own = !lines.empty();
  std::set<SeriesKey> moved;
  for (const Comparison& row : report.also_moved) {
    moved.insert(row.series.key);
    lines.push_back({.figures = &row, .own = true});
  }
  for (const analysis::CaseFinding& finding : report.findings) {
    if (finding.own || moved.contains(finding.key())) continue;
    if (!has_own || !finding.of_another_case()) lines.push_back({&finding.figures, finding.signal});
  }
  return lines;
}

std::vector<const Comparison*> figures_of(std::span<const SignalLine> lines) {
  std::vector<const Comparison*> rows(lines.size());
  std::ranges::transform(lines, rows.begin(), &SignalLine::figures);
  return rows;
}

std::string noise_cell(const SignalLine& line) {
  if (line.signal == nullptr || !line.signal->noise) return {};
  return percent_in_words(*line.signal->noise);
}

std::string interval_cell(const Comparison& figures) {
  return figures.exact ? "exact" : interval_in_words(figures);
}

std::string change_cell(const SignalLine& line, const analysis::Controls& controls) {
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
std::string own_cause(const Case& c) {
  if (has_single_culprit(c)) return markdown::text(short_sha(c.culprit->commits.front().sha));
  if (c.culprit) return "one of " + pluralize(c.culprit->commits.size(), "commit");
  const VersionStep* step = narrowed_version_step(c);
  return step == nullptr ? "" : "version " + markdown::code(step->after.version);
}

// Fills the table's "Cause" column.
class CauseColumn {
 public:
  explicit CauseColumn(const Case& c) : own_(own_cause(c)) {
    const VersionStep* step = narrowed_version_step(c);
    if (step == nullptr) return;
    for (const Comparison& row : step->effects) in_version_step_.insert(row.series.key);
    for (const Comparison& row : c.whole_suite) {
      if (analysis::has_moved(row)) in_version_step_.insert(row.series.key);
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

}  // namespace

std::string signal_table(const Case& c, const analysis::CaseReport& report, const Config& config,
                         std::size_t rows) {
  std::vector<SignalLine> lines = signal_lines(report);
  const std::size_t all = lines.size();
  if (all > rows) {
    const auto others = std::ranges::find(lines, false, &SignalLine::own);
    const auto kept = static_cast<std::ptrdiff_t>(std::min(rows / 4, kRowsReservedForOthers));
    const auto room = static_cast<std::ptrdiff_t>(rows) - std::min(kept, lines.end() - others);
    lines.erase(std::min(lines.begin() + room, others), others);
    lines.resize(rows);
  }
  const CauseColumn causes(c);
  std::vector<MarkdownRow> table;
  table.reserve(lines.size());
  for (const SignalLine& line : lines) {
    table.push_back({line.figures,
                     full_series_name(line.figures->series.key, config),
                     change_cell(line, report.controls),
                     {interval_cell(*line.figures), noise_cell(line), causes.cell(line)}});
  }
  std::string more = lines.size() == all ? "" : fmt::format("And {} more series.", all - rows);
  if (!more.empty() && c.id != 0) {
    more += fmt::format(" `perfsheriff show {} --json` lists them all.", c.id);
  }
  return markdown::paragraphs(
      {markdown_table("Series", table, {"Interval", "Usual noise", "Cause"}), more});
}

namespace {

// Whether nothing of the line's regression is left to fix.
bool is_settled(const Case& c, const SignalLine& line) {
  return line.signal == nullptr || !line.signal->worse || line.signal->remains == 1.0 ||
         is_waived(c, *line.signal);
}

using LinesByRow = std::map<const Comparison*, SignalLine>;
using BenchmarkRows = std::vector<const Comparison*>;

// The line that stands for a benchmark in the overview: its worst regression, or else its largest
// improvement. After a partial fix or waiver, it is the worst that is left.
const SignalLine& leading_line(const Case& c, const LinesByRow& lines, const BenchmarkRows& group) {
  const bool in_part = is_settled_in_part(c);
  const Comparison* lead = std::ranges::max(group, {}, [&](const Comparison* row) {
    const SignalLine& line = lines.at(row);
    const bool is_left = in_part && !is_settled(c, line);
    const double harm = harm_factor(*line.figures);
    const double left = is_left ? line.signal->remains.value_or(harm) : 0;
    return std::tuple(left, harm > 1, std::abs(std::log(harm)));
  });
  return lines.at(lead);
}

// "`unet`, GPU memory (worst of 2 cells)". `group` holds all the rows that `lead` stands for.
std::string overview_name(const Comparison& lead, std::span<const Comparison* const> group,
                          const analysis::CaseReport& report, bool with_suite) {
  const SeriesKey& key = lead.series.key;
  std::set<Cell> cells;
  std::set<std::string> testbeds;
  for (const Comparison* row : group) {
    cells.insert(row->series.key.cell);
    testbeds.insert(row->series.key.testbed);
  }
  std::string name = markdown::code(key.name);
  if (with_suite) name += " in " + markdown::text(key.suite);
  if (key.metric != "time") name += ", " + markdown::text(key.metric);
  if (report.several_testbeds && testbeds.size() == 1) name += " on " + markdown::text(key.testbed);
  if (group.size() == 1) return name;
  return fmt::format("{} ({} of {} {})", name, harm_factor(lead) < 1 ? "best" : "worst",
                     group.size(),
                     cells.size() == group.size()      ? "cells"
                     : testbeds.size() == group.size() ? "testbeds"
                                                       : "series");
}

std::string overview_change(const SignalLine& line, const analysis::Controls& controls) {
  return line.own && controls.discounts.contains(line.figures->series.key)
             ? change_in_words(*line.figures) + ", discounted"
             : change_cell(line, controls);
}

// The lines that the case is about, with those in the direction of its first finding first.
std::vector<SignalLine> overview_lines(const Case& c, const analysis::CaseReport& report) {
  std::vector<SignalLine> lines = signal_lines(report);
  // A case that turned out to be noise has no line of its own, and shows what had raised it.
  if (std::ranges::any_of(lines, &SignalLine::own)) {
    std::erase_if(lines, [](const SignalLine& line) { return !line.own; });
  }
  const bool in_part = is_settled_in_part(c);
  const bool worse = report.findings.empty() || report.findings.front().signal->worse;
  std::ranges::stable_sort(lines, {}, [&](const SignalLine& line) {
    return std::tuple(in_part && is_settled(c, line),
                      (line.figures->verdict == Verdict::Improved) == worse,
                      report.controls.discounts.contains(line.figures->series.key));
  });
  return lines;
}

// The parts of the series' key in which it differs from another series of the same benchmark.
std::string distinguishing_words(const SeriesKey& key, const SeriesKey& other) {
  Cell axes = key.cell;
  std::erase_if(axes, [&](const auto& axis) { return std::ranges::count(other.cell, axis) > 0; });
  const std::string words =
      join_present({label_of(axes), key.metric == other.metric ? "" : key.metric,
                    key.testbed == other.testbed ? "" : "testbed=" + key.testbed},
                   ", ");
  return words.empty() ? "another cell" : markdown::code(words);
}

// The title gives the case's first finding, which is a series that raised the case. The overview
// gives each benchmark's worst series, which only the explanation may have measured. Where their
// figures differ, this says what each is.
std::string title_figure_note(const Case& c, const analysis::CaseReport& report,
                              const LinesByRow& lines,
                              std::span<const BenchmarkRows> shown_groups) {
  if (report.findings.empty()) return {};
  const Comparison& titled = report.findings.front().figures;
  for (const BenchmarkRows& group : shown_groups) {
    if (std::ranges::count(group, &titled) == 0) continue;
    const Comparison& shown = *leading_line(c, lines, group).figures;
    if (change_in_words(shown) == change_in_words(titled)) break;
    return fmt::format(
        "The title's figure for {} is from {}, which raised this issue. The table's is from {}.",
        markdown::code(titled.series.key.name),
        distinguishing_words(titled.series.key, shown.series.key),
        distinguishing_words(shown.series.key, titled.series.key));
  }
  return {};
}

}  // namespace

std::string overview_table(const Case& c, const analysis::CaseReport& report, std::size_t rows) {
  const std::vector<SignalLine> lines = overview_lines(c, report);
  LinesByRow line_of;
  for (const SignalLine& line : lines) line_of[line.figures] = line;
  const auto groups = analysis::group_by_benchmark(figures_of(lines));
  const bool has_note = !title_figure_note(c, report, line_of, groups).empty();
  // The note and the count of the rest share a line. Without either, that line is free for a row.
  const auto shown = first_of(groups, groups.size() == rows + 1 && !has_note ? rows + 1 : rows);
  const bool in_part = is_settled_in_part(c);

  std::vector<MarkdownRow> table;
  for (const BenchmarkRows& group : shown) {
    const SignalLine& lead = leading_line(c, line_of, group);
    const SeriesKey& key = lead.figures->series.key;
    const bool has_namesake = std::ranges::any_of(shown, [&](const auto& other) {
      return other[0]->series.key.name == key.name && other[0]->series.key.suite != key.suite;
    });
    const bool has_remains = in_part && lead.signal != nullptr && lead.signal->worse;
    table.push_back({lead.figures,
                     overview_name(*lead.figures, group, report, has_namesake),
                     overview_change(lead, report.controls),
                     {has_remains ? remains_in_words(c, *lead.signal, *lead.figures) : ""}});
  }
  std::vector<const Comparison*> rest;
  for (const auto& group : std::span(groups).subspan(shown.size())) {
    rest.insert(rest.end(), group.begin(), group.end());
  }
  return markdown::paragraphs(
      {markdown_table("Benchmark", table, {"Remains"}),
       join_present({title_figure_note(c, report, line_of, shown),
                     rest.empty() ? "" : fmt::format("Not shown here: {}.", count_in_words(rest))},
                    " ")});
}

namespace {

constexpr std::size_t kMostColumns = 8;

using TextByCell = std::map<Cell, std::string>;

TextByCell verdicts_by_cell(const Case& c, const analysis::CaseReport& report,
                            const SeriesKey& lead) {
  TextByCell words;
  for (const UnmeasuredCell& unmeasured : c.explanation.unmeasured) {
    if (unmeasured.suite != lead.suite) continue;
    words[report.matrix_cell({.testbed = c.testbed, .cell = unmeasured.cell})] = "not measured";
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

std::string matrix_table(const Case& c, const analysis::CaseReport& report, std::size_t rows) {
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

std::string unmeasured_list(const Case& c, const analysis::CaseReport& report, const Config& config,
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

std::string totals_by_metric(const analysis::CaseReport& report, std::size_t rows) {
  const std::vector<analysis::MetricSummary>& metrics = report.trade_off.metrics;
  if (metrics.size() < 2 || rows == 0) return {};
  std::string table = markdown::heading({"Metric", "Whole suite"});
  for (const analysis::MetricSummary& tally : first_of(metrics, rows)) {
    table += markdown::row({markdown::code(tally.metric), tally_in_words(tally)});
  }
  if (metrics.size() <= rows) return table;
  return fmt::format("{}\nAnd {}.", table, pluralize(metrics.size() - rows, "more metric"));
}

namespace {

constexpr std::size_t kMostRevertRows = 20;

Comparison inverted(Comparison row) {
  std::swap(row.before, row.after);
  if (analysis::has_moved(row)) {
    row.verdict = row.verdict == Verdict::Regressed ? Verdict::Improved : Verdict::Regressed;
  }
  row.change = row.change > -1.0 ? std::optional(1 / (1 + *row.change) - 1) : std::nullopt;
  row.interval.reset();
  return row;
}

// What the reverted commit did. If it could not be measured, that is taken to be the inverse of
// what its revert does.
std::vector<Comparison> reverted_effects(const Reverted& reverted,
                                         const analysis::CaseReport& report) {
  if (!reverted.effects.empty()) return reverted.effects;
  std::vector<Comparison> effects;
  for (const Comparison& row : report.rows) {
    if (row.before && row.after) effects.push_back(inverted(row));
  }
  return effects;
}

// The rows that changed. Within the losses and within the gains, the largest comes first.
std::vector<const Comparison*> losses_then_gains(const std::vector<Comparison>& effects) {
  std::vector<const Comparison*> changed = analysis::changed_rows(effects);
  std::reverse(std::ranges::find(changed, Verdict::Improved, &Comparison::verdict), changed.end());
  return changed;
}

// "`dcgan` 7.4% slower, and 2 more"
std::string largest_in_words(std::vector<const Comparison*> rows, bool losses) {
  std::erase_if(rows,
                [&](const Comparison* row) { return analysis::is_regression(*row) != losses; });
  if (rows.empty()) return "nothing that the suites measure";
  std::ranges::stable_partition(
      rows, [](const Comparison* row) { return analysis::is_speed(row->series); });
  return fmt::format("{} {}{}", short_series_name(rows[0]->series.key), change_in_words(*rows[0]),
                     rows.size() > 1 ? fmt::format(", and {} more series", rows.size() - 1) : "");
}

}  // namespace

std::string revert_summary(const Case& c, const analysis::CaseReport& report,
                           const Config& config) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  if (!reverted || !c.culprit) return {};
  const std::vector<Comparison> effects = reverted_effects(*reverted, report);
  const std::vector<const Comparison*> changed = losses_then_gains(effects);
  return fmt::format("It reverts {}. That change cost: {}. It gained: {}.",
                     commit_in_words(reverted->commit, reverted->people, *c.culprit, config),
                     largest_in_words(changed, true), largest_in_words(changed, false));
}

std::string revert_table(const Case& c, const analysis::CaseReport& report, const Config& config,
                         std::size_t rows) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  if (!reverted) return {};
  const std::vector<Comparison> effects = reverted_effects(*reverted, report);
  const std::vector<const Comparison*> changed = losses_then_gains(effects);
  const std::string sha = short_sha(reverted->commit.sha);
  std::vector<MarkdownRow> table;
  for (const Comparison* row : first_of(changed, std::min(rows, kMostRevertRows))) {
    table.push_back({row, full_series_name(row->series.key, config), change_in_words(*row)});
  }
  const std::size_t more = changed.size() - table.size();
  const std::string note = fmt::format(
      "{}: {}.",
      reverted->effects.empty()
          ? fmt::format("{} itself was not measured. These are its revert's figures, turned round",
                        sha)
          : fmt::format("Whole suite, from its parent to {}", sha),
      tally_in_words(
          analysis::summarize_trade_off(effects, analysis::find_controls(effects, config)).speed));
  return markdown::paragraphs({markdown_table("What " + sha + " did", table),
                               more == 0 ? "" : fmt::format("And {} more series.", more), note});
}

}  // namespace perfsheriff::report
