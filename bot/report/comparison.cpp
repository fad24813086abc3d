#include "bot/report/comparison.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/domain/ends.h"
#include "bot/report/columns.h"
#include "bot/report/comparison_rows.h"
#include "bot/report/conditions.h"
#include "bot/report/controls.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/profile_text.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kWidestColumn = 200;  // TorchBench's keys come near it.
constexpr std::size_t kLongestNote = 200;
constexpr std::size_t kMostProfileRows = 10;
constexpr std::size_t kMostVersions = 20;
constexpr std::size_t kMostWarningsInComment = 8;

std::string_view colour_of(const Comparison& row) {
  if (is_regression(row)) return "\x1B[31m";
  if (row.verdict == Verdict::Improved) return "\x1B[32m";
  return row.verdict == Verdict::Unchanged ? "" : "\x1B[33m";
}

std::string verdict_cell(const ComparisonCells& cells, std::string_view note) {
  return fmt::format("{}{}{}", name_of(cells.row->verdict), note.empty() ? "" : ": ", note);
}

// Takes the last column but one out of a line, if no row has an interval.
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
  std::vector<ComparisonCells> rows = cells_of(report.rows);
  for (ComparisonCells& cells : rows) {
    const Series& series = cells.row->series;
    const auto discount = report.controls.discounts.find(series.key);
    if (discount == report.controls.discounts.end()) continue;
    cells.note = "discounted, since " + discount_in_words(series, discount->second);
  }
  return rows;
}

// The lines that follow the summary: when the worst change shows, and what else differs.
std::string circumstances_of(const ComparisonReport& report, const Quote& quote) {
  std::string text = conditions_in_words(conditions_of(report.rows), quote);
  if (!text.empty()) text += '\n';
  std::vector<std::string> versions;
  for (const auto& [name, before, after] : report.versions) {
    if (name == kReportedCommit || versions.size() == kMostVersions) continue;
    versions.push_back(fmt::format("{} {} → {}", quote(name), quote(before), quote(after)));
  }
  return versions.empty() ? text : text + "Versions that differ: " + join(versions, ", ") + ".\n";
}

std::string failure_in_words(const BenchFailure& failure) {
  const std::string cell = label_of(failure.cell);
  return fmt::format("suite '{}'{} {}: {}", failure.suite, cell.empty() ? "" : " (" + cell + ")",
                     failure.at_build ? "did not build" : "gave no result", failure.reason);
}

}  // namespace

ComparisonReport report_of(const CompareRequest& request, const CompareAnswer& answer,
                           const Config& config) {
  ComparisonReport report{
      label_of(request.before), label_of(request.after), answer.rows,
      answer.warnings,          answer.versions,         controls_of(answer.rows, config)};
  for (const BenchFailure& failure : answer.failures) {
    report.warnings.push_back(failure_in_words(failure));
  }
  return report;
}

std::string comparison_text(const ComparisonReport& report, Colour colour) {
  const std::vector<ComparisonCells> rows = cells_with_discounts(report);
  const IntervalColumn intervals(report.rows);
  Rows cells{intervals.trim({"benchmark", "old:", "new:", "change:", "interval", "verdict"})};
  for (const ComparisonCells& row : rows) {
    cells.push_back(intervals.trim({row.name, row.before, row.after, row.change, row.interval,
                                    verdict_cell(row, head_of(row.note, kLongestNote))}));
  }
  const std::string table = aligned(std::move(cells), kWidestColumn);
  const std::vector<std::string_view> lines = split(table, '\n');
  std::string text = fmt::format("old: {}\nnew: {}\n\n{}\n", printable(report.before),
                                 printable(report.after), lines.front());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string_view paint = colour == Colour::On ? colour_of(*rows[i].row) : "";
    text += fmt::format("{}{}{}\n", paint, lines[i + 1], paint.empty() ? "" : "\x1B[0m");
  }
  return text + "\n" + summary_of(report.rows) + "\n" + circumstances_of(report, printable) +
         profile_text(report.profiles);
}

std::string comparison_markdown(const ComparisonReport& report) {
  std::string text = fmt::format("From {} to {}: {}\n{}\n", markdown::code(report.before),
                                 markdown::code(report.after), summary_of(report.rows),
                                 circumstances_of(report, markdown::code));
  const std::size_t warned = std::min(report.warnings.size(), kMostWarningsInComment);
  for (const std::string& warning : std::span(report.warnings).first(warned)) {
    text += fmt::format("**Warning:** {}\n\n", markdown::text(warning));
  }
  if (warned < report.warnings.size()) {
    text += fmt::format("And {}.\n\n", count_of(report.warnings.size() - warned, "more warning"));
  }
  const IntervalColumn intervals(report.rows);
  text += markdown::heading(
      intervals.trim({"Benchmark", "Old:", "New:", "Change:", "Interval", "Verdict"}));
  constexpr std::size_t kRoomForMore = 1'000;  // The count below, and a caller's own words.
  const std::string profiles = profile_tables(report.profiles, kMostProfileRows);
  std::size_t left = report.rows.size();
  for (const ComparisonCells& row : cells_with_discounts(report)) {
    const std::string verdict =
        verdict_cell(row, markdown::text(markdown::shorten(row.note, kLongestNote)));
    const std::string line = markdown::row(intervals.trim(
        {markdown::code(row.name), markdown::text(row.before), markdown::text(row.after),
         markdown::text(row.change), row.interval,
         is_regression(*row.row) && row.note.empty() ? "**" + verdict + "**" : verdict}));
    if (text.size() + line.size() + profiles.size() + kRoomForMore > markdown::kBodyLimit) break;
    text += line;
    --left;
  }
  if (left > 0)
    text += fmt::format("\nAnd {}; `--json` has them all.\n", count_of(left, "more row"));
  return profiles.empty() ? text : text + '\n' + profiles + '\n';
}

}  // namespace perfsheriff
