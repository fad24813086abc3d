#include "bot/report/rows.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::report {
namespace {

// Names are shortened to leave room for the rest of an issue's title.
constexpr std::size_t kLongestNameInHeadline = 100;
constexpr std::size_t kLongestMetricInHeadline = 40;
constexpr std::size_t kCellsInSentence = 3;
constexpr std::size_t kValuesInSentence = 12;

// Whether a change shows as 0.0%.
bool rounds_to_zero(double change) { return std::abs(100 * change) < 0.05; }

std::string value_cell(const Comparison& row, std::optional<double> value, Status status) {
  if (!value)
    return std::string(status == Status::Failed || status == Status::Timeout ? name_of(status)
                                                                             : "-");
  // The two builds reported different units, and the series holds only one of them.
  return format_value(*value,
                      row.verdict == Verdict::Incomparable && !row.change ? "" : row.series.unit);
}

std::string name_cell(const SeriesKey& key, bool with_suite, bool with_testbed) {
  const std::string details = join_present(
      {with_suite ? key.suite : "", label_of(key.cell), key.metric == "time" ? "" : key.metric,
       with_testbed ? "on " + key.testbed : ""},
      ", ");
  return details.empty() ? key.name : fmt::format("{} [{}]", key.name, details);
}

ComparisonCells row_cells(const Comparison& row, bool with_suite, bool with_testbed) {
  ComparisonCells cells{.row = &row,
                        .name = name_cell(row.series.key, with_suite, with_testbed),
                        .before = value_cell(row, row.before, row.status_before),
                        .after = value_cell(row, row.after, row.status_after)};
  if (row.change) {
    cells.change = describe_change(100 * *row.change, row.series.unit);
  } else if (row.before && row.after && row.verdict != Verdict::Incomparable) {
    cells.change = describe_change(*row.before, *row.after, row.series.unit);
  }
  cells.interval = interval_in_words(row);
  const bool explains_itself = row.verdict == Verdict::Added || row.verdict == Verdict::Removed;
  if (cells.change.empty() && !explains_itself) cells.note = row.reason;
  if (row.change && row.verdict == Verdict::Incomparable) cells.note = "unknown what is better";
  return cells;
}

std::string geomean_in_words(const std::vector<Comparison>& rows, double change) {
  std::optional<Series> first;
  bool alike = true;
  bool all_higher = true;
  for (const Comparison& row : rows) {
    if (!row.change || *row.change <= -1 || row.series.better == Better::Unknown) continue;
    if (!first) first = row.series;
    alike &= row.series.unit == first->unit && row.series.better == first->better;
    all_higher &= row.series.better == Better::Higher;
  }
  if (alike || rounds_to_zero(change)) return describe_change(100 * change, first->unit);
  return fmt::format("{:.1f}% {}", 100 * std::abs(change),
                     (change > 0) == all_higher ? "better" : "worse");
}

// Names the control by the parts of its key that differ from the series' key.
std::string control_name(const SeriesKey& control, const SeriesKey& series) {
  Cell other = control.cell;
  std::erase_if(other, [&](const auto& pair) { return series.cell.at(pair.first) == pair.second; });
  return join_present({control.suite == series.suite ? "" : control.suite,
                       control.name == series.name ? "" : control.name, label_of(other),
                       control.metric == series.metric ? "" : control.metric},
                      " ");
}

// "fails", "is new" and the like. Empty if the row is an ordinary change of value.
std::string status_change_in_words(const Comparison& figures) {
  if (figures.status_after == Status::Timeout) return "times out";
  if (figures.status_after == Status::Failed) return "fails";
  if (figures.verdict == Verdict::Removed) return "is gone";
  if (figures.verdict == Verdict::Added) return "is new";
  if (figures.status_before != Status::Ok && figures.after) return "works again";
  if (!figures.change && !(figures.before && figures.after)) return "has no figures";
  return {};
}

std::string amount_in_words(const Comparison& figures) {
  const std::string& unit = figures.series.unit;
  if (figures.change) return describe_change(100 * *figures.change, unit);
  return markdown::text(describe_change(*figures.before, *figures.after, unit));
}

// An axis with one value reads "`axis=value`". One with several reads "`axis` is `a` or `b`".
std::string condition_in_words(const analysis::Condition& condition, const Quote& quote) {
  std::vector<std::string> clauses;
  for (const auto& [axis, values] : condition) {
    if (values.size() == 1) clauses.push_back(quote(axis + '=' + *values.begin()));
  }
  for (const auto& [axis, values] : condition) {
    if (values.size() == 1) continue;
    std::vector<std::string> quoted(values.size());
    std::ranges::transform(values, quoted.begin(), quote);
    clauses.push_back(quote(axis) + " is " + list_in_words(quoted, "or", kValuesInSentence));
  }
  return join(clauses, " and ");
}

std::size_t count_characters(std::string_view text) {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

}  // namespace

std::vector<ComparisonCells> comparison_cells(const std::vector<Comparison>& rows) {
  const bool several_suites = std::ranges::any_of(rows, [&](const Comparison& row) {
    return row.series.key.suite != rows.front().series.key.suite;
  });
  const bool several_testbeds = analysis::spans_testbeds(rows);
  std::vector<ComparisonCells> cells;
  cells.reserve(rows.size());
  for (const Comparison* row : analysis::worst_first(rows)) {
    cells.push_back(row_cells(*row, several_suites, several_testbeds));
  }
  return cells;
}

std::string percent_in_words(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

std::string join_present(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return join(parts, separator);
}

std::string interval_in_words(const Comparison& row) {
  if (!row.interval) return {};
  return fmt::format("{:+.1f}% to {:+.1f}%", 100 * row.interval->low, 100 * row.interval->high);
}

std::string comparison_summary(const std::vector<Comparison>& rows) {
  std::vector<std::string> counts;
  for (const Verdict verdict : analysis::kWorstFirst) {
    const auto count = std::ranges::count(rows, verdict, &Comparison::verdict);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  }
  std::string summary = counts.empty() ? "Nothing was compared." : join(counts, ", ") + ".";
  if (const std::optional<double> mean = analysis::geomean_change(rows)) {
    summary += fmt::format(" Geometric mean: {}.", geomean_in_words(rows, *mean));
  }
  return summary;
}

std::string geomean_in_words(const std::vector<Comparison>& rows) {
  const std::optional<double> mean = analysis::geomean_change(rows);
  return mean ? geomean_in_words(rows, *mean) : "";
}

std::string discount_in_words(const Series& series, const analysis::Discount& discount) {
  const Comparison& control = discount.control;
  const std::string amount =
      describe_change(control.before.value_or(0), control.after.value_or(0), control.series.unit);
  const std::string excess =
      discount.beyond ? ", which leaves " + describe_change(100 * *discount.beyond, series.unit)
                      : "";
  return fmt::format("its control, {}, is {} too{}", control_name(control.series.key, series.key),
                     amount, excess);
}

std::string unknown_controls_warning(const analysis::Controls& controls) {
  if (controls.unknown.empty()) return {};
  const std::size_t more = controls.unknown.size() - 1;
  return fmt::format("a rule names the control '{}'{}, but no such metric, benchmark or cell ran",
                     *controls.unknown.begin(), more == 0 ? "" : fmt::format(" and {} more", more));
}

std::string short_series_name(const SeriesKey& key) {
  std::string name = markdown::code(markdown::shorten(key.name, kLongestNameInHeadline));
  if (key.metric == "time") return name;
  return name + ' ' + markdown::code(markdown::shorten(key.metric, kLongestMetricInHeadline));
}

std::string full_series_name(const SeriesKey& key, const Config& config) {
  const std::string words =
      join_present({config.suites.size() > 1 ? key.suite : "", label_of(key.cell), key.metric,
                    config.testbeds.size() > 1 ? "on " + key.testbed : ""},
                   ", ");
  return markdown::code(key.name) + (words.empty() ? "" : ' ' + markdown::text(words));
}

std::string value_in_words(std::optional<double> value, const Series& series) {
  return value ? markdown::text(format_value(*value, series.unit)) : "";
}

std::string change_in_words(const Comparison& figures) {
  if (figures.verdict == Verdict::Unchanged) return "unchanged";
  std::string event = status_change_in_words(figures);
  return event.empty() ? amount_in_words(figures) : event;
}

std::string verdict_in_words(const Comparison& row, const analysis::Controls& controls) {
  if (row.status_before != Status::Ok && row.status_after != Status::Ok) {
    return row.status_after == Status::Skipped   ? "not measured: skipped"
           : row.series.unit == kPassed          ? "fails in both builds"
           : row.status_after == Status::Timeout ? "not measured: the run timed out"
                                                 : "not measured: the run failed";
  }
  if (row.verdict == Verdict::Inconclusive) return "unclear";
  if (row.verdict == Verdict::Unchanged && row.series.unit == kPassed) return "passes";
  std::string words = change_in_words(row);
  if (controls.discounts.contains(row.series.key)) return words + ", discounted";
  return analysis::has_moved(row) || row.verdict == Verdict::Failed ? "**" + words + "**" : words;
}

std::string change_headline(const Comparison& figures) {
  const SeriesKey& key = figures.series.key;
  const std::string name = markdown::code(markdown::shorten(key.name, kLongestNameInHeadline));
  const std::string metric =
      markdown::code(markdown::shorten(key.metric, kLongestMetricInHeadline));
  const std::string subject = short_series_name(key);
  if (figures.verdict == Verdict::Unchanged) return subject + " is unchanged";
  if (const std::string event = status_change_in_words(figures); !event.empty())
    return subject + ' ' + event;
  if (!figures.change) return fmt::format("{} changed by {}", subject, amount_in_words(figures));
  if (analysis::is_speed(figures.series))
    return fmt::format("{} is {}", subject, amount_in_words(figures));
  return fmt::format("{} has {} {}", name, amount_in_words(figures), metric);
}

std::string tally_in_words(const analysis::MetricSummary& tally) {
  const bool speed = analysis::is_speed({.unit = tally.unit});
  std::vector<std::string> counts{
      fmt::format("{} {}", tally.count(Verdict::Regressed), speed ? "slower" : "worse"),
      fmt::format("{} {}", tally.count(Verdict::Improved), speed ? "faster" : "better"),
      fmt::format("{} unchanged", tally.count(Verdict::Unchanged))};
  for (const auto& [verdict, count] : tally.counts) {
    if (verdict < Verdict::Inconclusive) continue;
    counts.push_back(fmt::format(
        "{} {}", count, verdict == Verdict::Incomparable ? "not measured" : name_of(verdict)));
  }
  if (tally.discounted > 0) counts.push_back(fmt::format("{} discounted", tally.discounted));
  std::size_t series = tally.discounted;
  for (const auto& [verdict, count] : tally.counts) series += count;
  std::string words = fmt::format("{}, of {} series", join(counts, ", "), series);
  if (!tally.change || tally.unit == kPassed) return words;
  return fmt::format("geometric mean {}; {}",
                     rounds_to_zero(*tally.change)
                         ? "unchanged"
                         : describe_change(100 * *tally.change, tally.unit),
                     words);
}

std::string count_in_words(std::span<const Comparison* const> rows) {
  const std::size_t count = analysis::count_benchmarks(rows);
  std::string benchmarks = pluralize(count, "benchmark");
  return count == rows.size() ? benchmarks
                              : fmt::format("{} series of {}", rows.size(), benchmarks);
}

std::string markdown_table(const std::string& heading, std::span<const MarkdownRow> rows,
                           const std::vector<std::string>& more_headings) {
  if (rows.empty()) return {};
  std::vector<std::string> headings{heading, "Before:", "After:", "Change"};
  std::vector<std::size_t> columns;
  for (std::size_t at = 0; at < more_headings.size(); ++at) {
    if (std::ranges::all_of(rows, [&](const MarkdownRow& one) { return one.more[at].empty(); })) {
      continue;
    }
    columns.push_back(at);
    headings.push_back(more_headings[at]);
  }
  std::string table = markdown::heading(headings);
  for (const auto& [row, name, change, more] : rows) {
    std::vector<std::string> cells{
        name, markdown::text(value_cell(*row, row->before, row->status_before)),
        markdown::text(value_cell(*row, row->after, row->status_after)), change};
    for (const std::size_t at : columns) cells.push_back(more[at]);
    table += markdown::row(cells);
  }
  return table;
}

std::string list_in_words(std::vector<std::string> words, std::string_view conjunction,
                          std::size_t most) {
  if (words.size() > most + 1) {
    const std::size_t more = words.size() - most;
    words.resize(most);
    words.push_back(fmt::format("{} more", more));
  }
  if (words.size() < 2) return join(words, "");
  const std::string last = std::move(words.back());
  words.pop_back();
  return fmt::format("{} {} {}", join(words, ", "), conjunction, last);
}

std::string cells_in_words(const std::vector<Cell>& cells, const Quote& quote, std::size_t most) {
  std::vector<std::string> labels(cells.size());
  std::ranges::transform(cells, labels.begin(),
                         [&](const Cell& cell) { return quote(label_of(cell)); });
  return list_in_words(labels, "and", most);
}

std::string conditions_in_words(const analysis::Conditions& conditions, const Quote& quote) {
  std::vector<std::string> lines;
  if (!conditions.only_when.empty()) {
    lines.push_back("Only when " + condition_in_words(conditions.only_when, quote) + '.');
  }
  if (!conditions.rival.empty()) {
    lines.push_back("The measured cells cannot tell that from " +
                    condition_in_words(conditions.rival, quote) + '.');
  }
  if (!conditions.exceptions.empty()) {
    lines.push_back(
        fmt::format("{} absent in {}.",
                    lines.empty() ? "No one condition sums it up: it is" : "Even then it is",
                    cells_in_words(conditions.exceptions, quote, kCellsInSentence)));
  }
  return join(lines, " ");
}

std::string format_table(TextTable rows, std::size_t widest) {
  std::vector<bool> right_aligned;
  for (std::string& heading : rows.front()) {
    right_aligned.push_back(heading.ends_with(':'));
    if (right_aligned.back()) heading.pop_back();
  }
  std::vector<std::size_t> widths(right_aligned.size());
  for (std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], std::min(count_characters(row[i]), widest));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], count_characters(row[i])), ' ');
      line += (right_aligned[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace perfsheriff::report
