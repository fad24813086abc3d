#include "bot/report/comparison.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/model/case.h"
#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kWidestColumn = 200;  // TorchBench's benchmark names are nearly this long.
constexpr std::size_t kLongestNote = 200;
constexpr std::size_t kMostProfileRows = 10;
constexpr std::size_t kMostVersions = 20;
constexpr std::size_t kMostWarningsInComment = 8;

std::string_view colour_code(const Comparison& row) {
  if (is_regression(row)) return "\x1B[31m";
  if (row.verdict == Verdict::Improved) return "\x1B[32m";
  return row.verdict == Verdict::Unchanged ? "" : "\x1B[33m";
}

std::string verdict_cell(const ComparisonCells& cells, std::string_view note) {
  return fmt::format("{}{}{}", name_of(cells.row->verdict), note.empty() ? "" : ": ", note);
}

// Removes the interval column, the last but one, from a table in which no row has an interval.
class IntervalColumn {
 public:
  explicit IntervalColumn(const std::vector<Comparison>& rows)
      : shown_(
            std::ranges::any_of(rows, [](const auto& row) { return row.interval.has_value(); })) {}

  std::vector<std::string> trim(std::vector<std::string> cells) const {
    if (!shown_) cells.erase(cells.end() - 2);
    return cells;
  }

 private:
  bool shown_;
};

std::vector<ComparisonCells> cells_with_discounts(const ComparisonReport& report) {
  std::vector<ComparisonCells> rows = comparison_cells(report.rows);
  for (ComparisonCells& cells : rows) {
    const Series& series = cells.row->series;
    const auto discount = report.controls.discounts.find(series.key);
    if (discount == report.controls.discounts.end()) continue;
    cells.note = "discounted, since " + discount_in_words(series, discount->second);
  }
  return rows;
}

// The lines below the summary: in which cells the worst change shows, and which versions differ
// between the builds.
std::string conditions_and_versions(const ComparisonReport& report, const Quote& quote) {
  std::string text = conditions_in_words(worst_change_conditions(report.rows), quote);
  if (!text.empty()) text += '\n';
  std::vector<std::string> versions;
  for (const auto& [name, before, after] : report.versions) {
    if (name == kReportedCommit || versions.size() == kMostVersions) continue;
    versions.push_back(fmt::format("{} {} → {}", quote(name), quote(before), quote(after)));
  }
  return versions.empty() ? text : text + "Versions that differ: " + join(versions, ", ") + ".\n";
}

std::string failure_in_words(const CellFailure& failure) {
  const std::string cell = label_of(failure.cell);
  return fmt::format("suite '{}'{} {}: {}", failure.suite, cell.empty() ? "" : " (" + cell + ")",
                     failure.at_build ? "did not build" : "gave no result", failure.reason);
}

// Rounds to twelve digits, so that a change from 1.0 to 1.2 is 20 and not 19.999999999999996.
Json percent_json(std::optional<double> fraction) {
  return fraction ? or_null(parse_number(fmt::format("{:.12g}", 100 * *fraction))) : Json();
}

Json comparison_row_json(const Comparison& row, const Controls& controls) {
  const SeriesKey& key = row.series.key;
  Json json = Json::object();
  json["name"] = key.name;
  json["metric"] = key.metric;
  if (!key.suite.empty()) json["suite"] = key.suite;
  if (!key.cell.empty()) json["cell"] = key.cell;
  json["unit"] = row.series.unit;
  json["better"] = name_of(row.series.better);
  json["old"] = or_null(row.before);
  json["new"] = or_null(row.after);
  json["change_pct"] = percent_json(row.change);
  json["interval_pct"] =
      row.interval
          ? Json::array({percent_json(row.interval->low), percent_json(row.interval->high)})
          : Json();
  json["verdict"] = name_of(row.verdict);
  json["reason"] = row.reason;
  if (row.rounds > 0) json["rounds"] = row.rounds;
  if (controls.discounts.contains(key)) json["discounted"] = true;
  return json;
}

}  // namespace

ComparisonReport make_comparison_report(const CompareRequest& request, const CompareAnswer& answer,
                                        const Config& config) {
  ComparisonReport report{
      label_of(request.before), label_of(request.after), answer.rows,
      answer.warnings,          answer.versions,         find_controls(answer.rows, config)};
  for (const CellFailure& failure : answer.failures) {
    report.warnings.push_back(failure_in_words(failure));
  }
  return report;
}

std::string comparison_text(const ComparisonReport& report, Colour colour) {
  const std::vector<ComparisonCells> rows = cells_with_discounts(report);
  const IntervalColumn intervals(report.rows);
  TextTable cells{intervals.trim({"benchmark", "old:", "new:", "change:", "interval", "verdict"})};
  for (const ComparisonCells& row : rows) {
    cells.push_back(intervals.trim({row.name, row.before, row.after, row.change, row.interval,
                                    verdict_cell(row, first_bytes(row.note, kLongestNote))}));
  }
  const std::string table = format_table(std::move(cells), kWidestColumn);
  const std::vector<std::string_view> lines = split(table, '\n');
  std::string text = fmt::format("old: {}\nnew: {}\n\n{}\n", printable(report.before),
                                 printable(report.after), lines.front());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string_view code = colour == Colour::On ? colour_code(*rows[i].row) : "";
    text += fmt::format("{}{}{}\n", code, lines[i + 1], code.empty() ? "" : "\x1B[0m");
  }
  return text + "\n" + comparison_summary(report.rows) + "\n" +
         conditions_and_versions(report, printable) + profile_text(report.profiles);
}

std::string comparison_markdown(const ComparisonReport& report) {
  std::string text = fmt::format("From {} to {}: {}\n{}\n", markdown::code(report.before),
                                 markdown::code(report.after), comparison_summary(report.rows),
                                 conditions_and_versions(report, markdown::code));
  const std::size_t shown_warnings = std::min(report.warnings.size(), kMostWarningsInComment);
  for (const std::string& warning : std::span(report.warnings).first(shown_warnings)) {
    text += fmt::format("**Warning:** {}\n\n", markdown::text(warning));
  }
  if (shown_warnings < report.warnings.size()) {
    text += fmt::format("And {}.\n\n",
                        pluralize(report.warnings.size() - shown_warnings, "more warning"));
  }
  const IntervalColumn intervals(report.rows);
  text += markdown::heading(
      intervals.trim({"Benchmark", "Old:", "New:", "Change:", "Interval", "Verdict"}));
  constexpr std::size_t kReservedBytes =
      1'000;  // For the count of omitted rows, and the caller's own text.
  const std::string profiles = profile_tables(report.profiles, kMostProfileRows);
  std::size_t left = report.rows.size();
  for (const ComparisonCells& row : cells_with_discounts(report)) {
    const std::string verdict =
        verdict_cell(row, markdown::text(markdown::shorten(row.note, kLongestNote)));
    const std::string line = markdown::row(intervals.trim(
        {markdown::code(row.name), markdown::text(row.before), markdown::text(row.after),
         markdown::text(row.change), row.interval,
         is_regression(*row.row) && row.note.empty() ? "**" + verdict + "**" : verdict}));
    if (text.size() + line.size() + profiles.size() + kReservedBytes > markdown::kBodyLimit) break;
    text += line;
    --left;
  }
  if (left > 0)
    text += fmt::format("\nAnd {}; `--json` has them all.\n", pluralize(left, "more row"));
  return profiles.empty() ? text : text + '\n' + profiles + '\n';
}

std::string comparison_json(const ComparisonReport& report) {
  std::string rows;
  for (const Comparison* row : worst_first(report.rows)) {
    rows +=
        (rows.empty() ? "\n  " : ",\n  ") + dump_json(comparison_row_json(*row, report.controls));
  }
  std::string more;
  if (const Condition only_when = worst_change_conditions(report.rows).only_when;
      !only_when.empty()) {
    more += ",\"only_when\":" + dump_json(only_when);
  }
  const Json versions = fact_changes_json(report.versions);
  if (!versions.empty()) more += ",\"differences\":" + dump_json(versions);
  if (!report.profiles.empty()) more += ",\"profiles\":" + profile_json(report.profiles);
  return fmt::format("{{\"rows\":[{}],\n \"geomean_pct\":{},\"warnings\":{}{}}}\n", rows,
                     dump_json(percent_json(geomean_change(report.rows))),
                     dump_json(report.warnings), more);
}

}  // namespace perfsheriff
