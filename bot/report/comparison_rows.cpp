#include "bot/report/comparison_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

constexpr std::array kWorstFirst = {Verdict::Failed,   Verdict::Regressed, Verdict::Inconclusive,
                                    Verdict::Improved, Verdict::Unchanged, Verdict::Incomparable,
                                    Verdict::Removed,  Verdict::Added};

// What fails in both builds is no news, and goes last.
std::ptrdiff_t rank_of(const Comparison& row) {
  if (row.verdict == Verdict::Failed && !is_regression(row)) return std::ssize(kWorstFirst);
  return std::ranges::find(kWorstFirst, row.verdict) - kWorstFirst.begin();
}

// Twice as slow and half as fast are one loss, and a move from zero outranks both.
double loss_of(const Comparison& row) {
  if (!row.before || !row.after || row.before == row.after) return 0;
  const double rise =
      row.change && *row.change > -1
          ? std::log1p(*row.change)
          : std::copysign(std::numeric_limits<double>::max(), *row.after - *row.before);
  return row.series.better == Better::Lower ? rise : -rise;
}

std::string value_cell(const Comparison& row, std::optional<double> value, Status status) {
  if (!value)
    return std::string(status == Status::Failed || status == Status::Timeout ? name_of(status)
                                                                             : "-");
  // The series has only one of the two units.
  return format_value(*value,
                      row.verdict == Verdict::Incomparable && !row.change ? "" : row.series.unit);
}

std::string name_cell(const SeriesKey& key, bool with_suite) {
  std::vector<std::string> details{with_suite ? key.suite : "", label_of(key.cell),
                                   key.metric == "time" ? "" : key.metric};
  std::erase(details, "");
  return details.empty() ? key.name : fmt::format("{} [{}]", key.name, join(details, ", "));
}

ComparisonCells cells_of(const Comparison& row, bool with_suite) {
  ComparisonCells cells{.row = &row,
                        .name = name_cell(row.series.key, with_suite),
                        .before = value_cell(row, row.before, row.status_before),
                        .after = value_cell(row, row.after, row.status_after)};
  if (row.change) {
    cells.change = describe_change(100 * *row.change, row.series.unit);
  } else if (row.before && row.after && row.verdict != Verdict::Incomparable) {
    cells.change = describe_change(*row.before, *row.after, row.series.unit);
  }
  if (row.interval) {
    cells.interval =
        fmt::format("{:+.1f}% to {:+.1f}%", 100 * row.interval->low, 100 * row.interval->high);
  }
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
  std::string words = describe_change(100 * change, first->unit);
  if (alike || words == describe_change(0, first->unit)) return words;
  return fmt::format("{:.1f}% {}", 100 * std::abs(change),
                     (change > 0) == all_higher ? "better" : "worse");
}

}  // namespace

bool is_regression(const Comparison& row) {
  return row.verdict == Verdict::Regressed ||
         (row.verdict == Verdict::Failed && row.status_before == Status::Ok);
}

std::vector<const Comparison*> worst_first(const std::vector<Comparison>& rows) {
  // The address keeps equal rows in their order.
  std::vector<std::tuple<std::ptrdiff_t, double, const Comparison*>> ranked;
  ranked.reserve(rows.size());
  for (const Comparison& row : rows) ranked.emplace_back(rank_of(row), -loss_of(row), &row);
  std::ranges::sort(ranked);
  std::vector<const Comparison*> sorted;
  sorted.reserve(rows.size());
  for (const auto& [rank, gain, row] : ranked) sorted.push_back(row);
  return sorted;
}

std::vector<ComparisonCells> cells_of(const std::vector<Comparison>& rows) {
  const bool several_suites = std::ranges::any_of(rows, [&](const Comparison& row) {
    return row.series.key.suite != rows.front().series.key.suite;
  });
  std::vector<ComparisonCells> cells;
  cells.reserve(rows.size());
  for (const Comparison* row : worst_first(rows)) cells.push_back(cells_of(*row, several_suites));
  return cells;
}

Conditions conditions_of(const std::vector<Comparison>& rows) {
  std::vector<const Comparison*> news = worst_first(rows);
  std::erase_if(news, [](const auto* row) { return !has_moved(*row) && !is_regression(*row); });
  if (news.empty()) return {};
  return conditions_of(rows, *std::ranges::min(news, {}, [](const Comparison* row) {
                         return std::tuple(!is_regression(*row), !has_moved(*row),
                                           !is_speed(row->series));
                       }));
}

std::string summary_of(const std::vector<Comparison>& rows) {
  std::vector<std::string> counts;
  for (const Verdict verdict : kWorstFirst) {
    const auto count = std::ranges::count(rows, verdict, &Comparison::verdict);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  }
  std::string summary = counts.empty() ? "Nothing was compared." : join(counts, ", ") + ".";
  if (const std::optional<double> mean = geomean_change(rows)) {
    summary += fmt::format(" Geometric mean: {}.", geomean_in_words(rows, *mean));
  }
  return summary;
}

std::string geomean_in_words(const std::vector<Comparison>& rows) {
  const std::optional<double> mean = geomean_change(rows);
  return mean ? geomean_in_words(rows, *mean) : "";
}

}  // namespace perfsheriff
