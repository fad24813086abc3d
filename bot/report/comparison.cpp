#include "bot/report/comparison.h"

#include <algorithm>
#include <set>
#include <span>

#include <fmt/core.h>

#include "bot/model/case.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "core/base/text.h"

namespace perfsheriff::report {
namespace {

constexpr std::size_t kWidestColumn = 200;  // TorchBench's benchmark names are nearly this long.
constexpr std::size_t kLongestNote = 200;
constexpr std::size_t kMostProfileRows = 10;
constexpr std::size_t kMostVersions = 20;
constexpr std::size_t kMostWarningsListed = 8;
constexpr std::size_t kWarningsInView = 2;
constexpr std::size_t kMostFoldedRows = 50;
// Where nothing changed, the values are worth showing only if somebody asked for a few.
constexpr std::size_t kMostUnchangedRows = 10;
// A row takes at least 30 bytes, so more than this many never fit in a comment.
constexpr std::size_t kMostRowsInComment = markdown::kBodyLimit / 30;
constexpr std::size_t kBytesForCaller = 1'000;

std::string_view colour_code(const Comparison& row) {
  if (analysis::is_regression(row)) return "\x1B[31m";
  if (row.verdict == Verdict::Improved) return "\x1B[32m";
  return row.verdict == Verdict::Unchanged ? "" : "\x1B[33m";
}

std::string verdict_cell(const ComparisonCells& cells, std::string_view note) {
  return fmt::format("{}{}{}", name_of(cells.row->verdict), note.empty() ? "" : ": ", note);
}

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
  std::string text = conditions_in_words(analysis::worst_change_conditions(report.rows), quote);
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

std::string rows_table(std::span<const ComparisonCells> rows) {
  std::vector<MarkdownRow> table;
  table.reserve(rows.size());
  for (const ComparisonCells& row : rows) {
    const std::string verdict =
        verdict_cell(row, markdown::text(markdown::shorten(row.note, kLongestNote)));
    const bool bold = analysis::is_regression(*row.row) && row.note.empty();
    table.push_back({row.row,
                     markdown::code(row.name),
                     markdown::text(row.change),
                     {row.interval, bold ? "**" + verdict + "**" : verdict}});
  }
  return markdown_table("Benchmark", table, {"Interval", "Verdict"});
}

// The first of the rows, at most `most` of them in at most `bytes`, and a count of the others.
std::string bounded_table(const std::vector<ComparisonCells>& rows, std::size_t most,
                          std::size_t bytes, std::string_view hint = "") {
  for (most = std::min(most, rows.size());; most = most * 7 / 8) {
    std::string table = rows_table(first_of(rows, most));
    if (most < rows.size())
      table += fmt::format("\nAnd {} more series{}.", rows.size() - most, hint);
    if (table.size() <= bytes || most == 0) return table;
  }
}

// A paragraph for each warning, up to `most`, and a count of the others.
std::string warning_paragraphs(std::span<const std::string> warnings, std::size_t most) {
  std::vector<std::string> parts;
  for (const std::string& warning : warnings.first(std::min(most, warnings.size()))) {
    parts.push_back("**Warning:** " + markdown::text(warning));
  }
  if (warnings.size() > most) {
    parts.push_back(fmt::format("And {}.", pluralize(warnings.size() - most, "more warning")));
  }
  return markdown::paragraphs(parts);
}

// Whether a reviewer needs to see the row.
bool is_notable(const Comparison& row) {
  return analysis::is_regression(row) || analysis::has_moved(row) ||
         row.verdict == Verdict::Removed || row.verdict == Verdict::Inconclusive;
}

std::string verdict_sentence(const ComparisonReport& report) {
  std::vector<const Comparison*> regressions = analysis::worst_first(report.rows);
  std::erase_if(regressions, [](const Comparison* row) { return !analysis::is_regression(*row); });
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(report.rows, verdict, &Comparison::verdict);
  };
  if (const std::size_t benchmarks = analysis::count_benchmarks(regressions); benchmarks > 1) {
    return fmt::format("**{} regressed.**", pluralize(benchmarks, "benchmark"));
  }
  if (!regressions.empty()) return fmt::format("**{}.**", change_headline(*regressions.front()));
  if (count(Verdict::Inconclusive) > 0)
    return "**No regression was proven, but not all is clear.**";
  if (count(Verdict::Improved) + count(Verdict::Unchanged) == 0) return "**No verdict.**";
  return "**No regression was found.**";
}

// Moves up to `room` notable rows out of `rows`, and returns them. Every benchmark gets a row
// before any gets a second, so that one with many cells does not hide the others. Improvements get
// the room that is left.
std::vector<ComparisonCells> take_rows_in_view(std::vector<ComparisonCells>& rows,
                                               std::size_t room) {
  std::vector<const Comparison*> notable;
  for (const ComparisonCells& cells : rows) {
    if (is_notable(*cells.row)) notable.push_back(cells.row);
  }
  std::set<const Comparison*> firsts;
  for (const auto& group : analysis::group_by_benchmark(notable)) firsts.insert(group.front());
  std::ranges::stable_sort(notable, {}, [&](const Comparison* row) {
    return std::pair(row->verdict == Verdict::Improved, !firsts.contains(row));
  });
  const auto first = first_of(notable, room);
  const std::set<const Comparison*> chosen(first.begin(), first.end());
  const auto rest = std::ranges::stable_partition(
      rows, [&](const ComparisonCells& cells) { return chosen.contains(cells.row); });
  std::vector<ComparisonCells> taken(rows.begin(), rest.begin());
  rows.erase(rows.begin(), rest.begin());
  // The changes that found no room come first in the fold.
  std::ranges::stable_partition(
      rows, [](const ComparisonCells& cells) { return is_notable(*cells.row); });
  return taken;
}

}  // namespace

ComparisonReport make_comparison_report(const CompareRequest& request, const CompareAnswer& answer,
                                        const Config& config) {
  ComparisonReport report{label_of(request.before),
                          label_of(request.after),
                          answer.rows,
                          answer.warnings,
                          answer.versions,
                          analysis::find_controls(answer.rows, config)};
  for (const CellFailure& failure : answer.failures) {
    report.warnings.push_back(failure_in_words(failure));
  }
  return report;
}

std::string comparison_text(const ComparisonReport& report, Colour colour) {
  const std::vector<ComparisonCells> rows = cells_with_discounts(report);
  TextTable cells{{"benchmark", "old:", "new:", "change:", "interval", "verdict"}};
  for (const ComparisonCells& row : rows) {
    cells.push_back({row.name, row.before, row.after, row.change, row.interval,
                     verdict_cell(row, first_bytes(row.note, kLongestNote))});
  }
  if (std::ranges::all_of(rows, [](const ComparisonCells& row) { return row.interval.empty(); })) {
    for (std::vector<std::string>& line : cells) line.erase(line.end() - 2);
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
  const std::string head = markdown::paragraphs(
      {fmt::format("From {} to {}: {}\n{}", markdown::code(report.before),
                   markdown::code(report.after), comparison_summary(report.rows),
                   conditions_and_versions(report, markdown::code)),
       warning_paragraphs(report.warnings, kMostWarningsListed)});
  const std::string profiles = profile_tables(report.profiles, kMostProfileRows);
  const std::size_t used = head.size() + profiles.size() + kBytesForCaller;
  const std::string table = bounded_table(
      cells_with_discounts(report), kMostRowsInComment,
      markdown::kBodyLimit - std::min(markdown::kBodyLimit, used), "; `--json` has them all");
  return markdown::paragraphs({head, table, profiles}) + '\n';
}

std::string comparison_comment(const ComparisonReport& report, const CommentLayout& layout) {
  const std::string summary = comparison_summary(report.rows);
  const std::string head = fmt::format(
      "{}\nFrom {} to {}{}: {}\n{}{}",
      layout.verdict.empty() ? verdict_sentence(report) : layout.verdict,
      markdown::code(report.before), markdown::code(report.after),
      report.rows.empty() ? "" : fmt::format(", in {} series", report.rows.size()), summary,
      conditions_and_versions(report, markdown::code), profile_summary(report.profiles));
  const auto in_view = first_of(report.warnings, kWarningsInView);
  const std::string warnings = warning_paragraphs(in_view, in_view.size());

  constexpr std::size_t kTableFrame = 3;  // Its heading, and the count of its other rows.
  const std::size_t used = markdown::count_lines(head) + in_view.size() + kTableFrame;
  std::vector<ComparisonCells> rest = cells_with_discounts(report);
  const std::vector<ComparisonCells> shown =
      take_rows_in_view(rest, layout.lines - std::min(layout.lines, used));
  std::vector<const Comparison*> hidden;
  for (const ComparisonCells& cells : rest) {
    if (is_notable(*cells.row)) hidden.push_back(cells.row);
  }
  if (shown.empty() && hidden.empty() && rest.size() > kMostUnchangedRows) {
    std::erase_if(rest, [](const auto& cells) { return cells.row->verdict == Verdict::Unchanged; });
  }
  return markdown::paragraphs(
             {head, rows_table(shown),
              hidden.empty() ? ""
                             : fmt::format("Also changed or unclear: {}.", count_in_words(hidden)),
              warnings,
              markdown::details(
                  "More warnings",
                  warning_paragraphs(std::span(report.warnings).subspan(in_view.size()),
                                     kMostWarningsListed)),
              markdown::details(shown.empty() ? "Rows" : "Other rows",
                                bounded_table(rest, kMostFoldedRows, markdown::kBodyLimit / 4)),
              markdown::details("Where the time went",
                                profile_tables(report.profiles, kMostProfileRows))}) +
         '\n';
}

}  // namespace perfsheriff::report
