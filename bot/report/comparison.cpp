#include "bot/report/comparison.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "bot/report/comparison_rows.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// A longer name is shown whole, and pushes only its own row out of line.
constexpr std::size_t kWidestColumn = 100;
constexpr std::size_t kLongestNote = 200;

using Line = std::array<std::string, 6>;
constexpr std::array kAlignsRight = {false, true, true, true, false, false};

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
}

std::string_view colour_of(const Comparison& row) {
  if (is_regression(row)) return "\x1B[31m";
  if (row.verdict == Verdict::Improved) return "\x1B[32m";
  return row.verdict == Verdict::Unchanged ? "" : "\x1B[33m";
}

std::string verdict_cell(const ComparisonCells& cells, std::string_view note) {
  return fmt::format("{}{}{}", name_of(cells.row->verdict), note.empty() ? "" : ": ", note);
}

std::string aligned(const Line& line, const std::array<std::size_t, 6>& widths) {
  std::string text;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (widths[i] == 0) continue;
    const std::string padding(widths[i] - std::min(widths[i], width_of(line[i])), ' ');
    text += (kAlignsRight[i] ? padding + line[i] : line[i] + padding) + "  ";
  }
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

bool has_intervals(const ComparisonReport& report) {
  return std::ranges::any_of(report.rows, [](const auto& row) { return row.interval.has_value(); });
}

}  // namespace

std::string comparison_text(const ComparisonReport& report, Colour colour) {
  const std::vector<ComparisonCells> rows = cells_of(report.rows);
  std::vector<Line> lines{
      {"benchmark", "old", "new", "change", has_intervals(report) ? "interval" : "", "verdict"}};
  for (const ComparisonCells& row : rows) {
    lines.push_back({printable(row.name), printable(row.before), printable(row.after),
                     printable(row.change), row.interval,
                     verdict_cell(row, printable(head_of(row.note, kLongestNote)))});
  }
  std::array<std::size_t, 6> widths{};
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(width_of(line[i]), kWidestColumn));
    }
  }
  std::string text = fmt::format("old: {}\nnew: {}\n\n{}\n", printable(report.before),
                                 printable(report.after), aligned(lines.front(), widths));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string_view paint = colour == Colour::On ? colour_of(*rows[i].row) : "";
    text += fmt::format("{}{}{}\n", paint, aligned(lines[i + 1], widths),
                        paint.empty() ? "" : "\x1B[0m");
  }
  return text + "\n" + summary_of(report.rows) + "\n";
}

std::string comparison_markdown(const ComparisonReport& report) {
  std::string text = fmt::format("From {} to {}: {}\n\n", markdown::code(report.before),
                                 markdown::code(report.after), summary_of(report.rows));
  for (const std::string& warning : report.warnings) {
    text += fmt::format("**Warning:** {}\n\n", markdown::text(warning));
  }
  const bool intervals = has_intervals(report);
  const auto less_intervals = [&](std::vector<std::string> cells) {
    if (!intervals) cells.erase(cells.end() - 2);
    return cells;
  };
  text += markdown::heading(
      less_intervals({"Benchmark", "Old:", "New:", "Change:", "Interval", "Verdict"}));
  constexpr std::size_t kRoomForMore = 1'000;  // The count below, and a caller's own words.
  std::size_t left = report.rows.size();
  for (const ComparisonCells& row : cells_of(report.rows)) {
    const std::string verdict =
        verdict_cell(row, markdown::text(markdown::shorten(row.note, kLongestNote)));
    const std::string line = markdown::row(less_intervals(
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
