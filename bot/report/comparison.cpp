#include "bot/report/comparison.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/report/columns.h"
#include "bot/report/comparison_rows.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kWidestColumn = 200;  // TorchBench's keys come near it.
constexpr std::size_t kLongestNote = 200;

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

}  // namespace

std::string comparison_text(const ComparisonReport& report, Colour colour) {
  const std::vector<ComparisonCells> rows = cells_of(report.rows);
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
  return text + "\n" + summary_of(report.rows) + "\n";
}

std::string comparison_markdown(const ComparisonReport& report) {
  std::string text = fmt::format("From {} to {}: {}\n\n", markdown::code(report.before),
                                 markdown::code(report.after), summary_of(report.rows));
  for (const std::string& warning : report.warnings) {
    text += fmt::format("**Warning:** {}\n\n", markdown::text(warning));
  }
  const IntervalColumn intervals(report.rows);
  text += markdown::heading(
      intervals.trim({"Benchmark", "Old:", "New:", "Change:", "Interval", "Verdict"}));
  constexpr std::size_t kRoomForMore = 1'000;  // The count below, and a caller's own words.
  std::size_t left = report.rows.size();
  for (const ComparisonCells& row : cells_of(report.rows)) {
    const std::string verdict =
        verdict_cell(row, markdown::text(markdown::shorten(row.note, kLongestNote)));
    const std::string line = markdown::row(intervals.trim(
        {markdown::code(row.name), markdown::text(row.before), markdown::text(row.after),
         markdown::text(row.change), row.interval,
         is_regression(*row.row) && row.note.empty() ? "**" + verdict + "**" : verdict}));
    if (text.size() + line.size() + kRoomForMore > markdown::kBodyLimit) break;
    text += line;
    --left;
  }
  if (left > 0)
    text += fmt::format("\nAnd {}; `--json` has them all.\n", count_of(left, "more row"));
  return text;
}

}  // namespace perfsheriff
