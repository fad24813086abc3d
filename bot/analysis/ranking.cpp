#include "bot/analysis/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "bot/analysis/compare.h"
#include "bot/analysis/statistics.h"
#include "bot/config/rules.h"

namespace perfsheriff::analysis {
namespace {

// A benchmark that fails in both builds is not a change, so it ranks last.
std::ptrdiff_t verdict_rank(const Comparison& row) {
  if (row.verdict == Verdict::Failed && !is_regression(row)) return std::ssize(kWorstFirst);
  return std::ranges::find(kWorstFirst, row.verdict) - kWorstFirst.begin();
}

// How much worse the row became, as a log ratio, so that a doubled time and a halved rate are
// equal. A change from or to zero ranks above any ratio.
double log_loss(const Comparison& row) {
  if (!row.before || !row.after || row.before == row.after) return 0;
  const double rise =
      row.change && *row.change > -1
          ? std::log1p(*row.change)
          : std::copysign(std::numeric_limits<double>::max(), *row.after - *row.before);
  return row.series.better == Better::Lower ? rise : -rise;
}

// Whether the control measures the same kind of thing as the series. A rule without a `metric` also
// selects a benchmark's memory, for which a time is no control. A series without a unit may be a
// speed-up ratio, so a time or a rate can control it.
bool can_control(const Series& control, const Series& series) {
  return is_speed(control) ? is_speed(series) || series.unit.empty() : control.unit == series.unit;
}

// The row's change with the control's change divided out. Unset if what is left does not pass the
// threshold in the same direction.
std::optional<double> change_beyond_control(const Comparison& row, const Comparison& control,
                                            double threshold) {
  if (!row.change || !control.change || *control.change <= -1) return std::nullopt;
  const double shared = 1 + *control.change;
  const bool same_sense = row.series.better == control.series.better;
  const double excess = (1 + *row.change) * (same_sense ? 1 / shared : shared) - 1;
  const bool remains =
      passes(excess, threshold) && verdict_for_move(row.series.better, excess) == row.verdict;
  return remains ? std::optional(excess) : std::nullopt;
}

}  // namespace

bool is_regression(const Comparison& row) {
  return row.verdict == Verdict::Regressed ||
         (row.verdict == Verdict::Failed && row.status_before == Status::Ok);
}

std::vector<const Comparison*> worst_first(const std::vector<Comparison>& rows) {
  // Sorting by address as the last key keeps equal rows in their original order.
  std::vector<std::tuple<std::ptrdiff_t, double, const Comparison*>> ranked;
  ranked.reserve(rows.size());
  for (const Comparison& row : rows) ranked.emplace_back(verdict_rank(row), -log_loss(row), &row);
  std::ranges::sort(ranked);
  std::vector<const Comparison*> sorted;
  sorted.reserve(rows.size());
  for (const auto& [rank, gain, row] : ranked) sorted.push_back(row);
  return sorted;
}

std::vector<const Comparison*> changed_rows(const std::vector<Comparison>& rows) {
  std::vector<const Comparison*> changed = worst_first(rows);
  std::erase_if(changed, [](const auto* row) { return !has_moved(*row) && !is_regression(*row); });
  return changed;
}

std::vector<std::vector<const Comparison*>> group_by_benchmark(
    std::span<const Comparison* const> rows) {
  using Benchmark = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<Benchmark, std::size_t> places;
  std::vector<std::vector<const Comparison*>> groups;
  for (const Comparison* row : rows) {
    const SeriesKey& key = row->series.key;
    const std::string_view metric = is_speed(row->series) ? std::string_view() : key.metric;
    const auto [place, is_new] = places.try_emplace({key.suite, key.name, metric}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(row);
  }
  return groups;
}

std::size_t count_benchmarks(std::span<const Comparison* const> rows) {
  std::set<std::pair<std::string_view, std::string_view>> benchmarks;
  for (const Comparison* row : rows)
    benchmarks.emplace(row->series.key.suite, row->series.key.name);
  return benchmarks.size();
}

bool spans_testbeds(std::span<const Comparison> rows) {
  return std::ranges::any_of(rows, [&](const Comparison& row) {
    return row.series.key.testbed != rows.front().series.key.testbed;
  });
}

Cell cell_with_testbed(const SeriesKey& key) {
  Cell cell = key.cell;
  cell[kTestbedAxis] = key.testbed;
  return cell;
}

Conditions conditions_across_testbeds(const std::vector<Comparison>& rows, const Comparison& lead) {
  if (!spans_testbeds(rows)) return conditions_of(rows, lead);
  std::vector<Comparison> copy = rows;
  for (Comparison& row : copy) row.series.key.cell = cell_with_testbed(row.series.key);
  return conditions_of(copy, lead);
}

Conditions worst_change_conditions(const std::vector<Comparison>& rows) {
  const std::vector<const Comparison*> changed = changed_rows(rows);
  if (changed.empty()) return {};
  return conditions_across_testbeds(rows, *std::ranges::min(changed, {}, [](const Comparison* row) {
                                      return std::tuple(!is_regression(*row), !has_moved(*row),
                                                        !is_speed(row->series));
                                    }));
}

Controls find_controls(std::span<const Comparison> rows, const Config& config) {
  Controls controls;
  const auto has_control = [](const Rule& rule) { return rule.control.has_value(); };
  if (std::ranges::none_of(config.rules, has_control)) return controls;
  std::map<SeriesKey, const Comparison*> by_key;
  for (const Comparison& row : rows) by_key[row.series.key] = &row;

  std::set<std::string> found;
  for (const Comparison& row : rows) {
    const SeriesPolicy policy = policy_for(config, row.series.key);
    if (!policy.control) continue;
    const std::vector<SeriesKey> candidates = control_candidates(*policy.control, row.series.key);
    const auto key = std::ranges::find_if(
        candidates, [&](const SeriesKey& candidate) { return by_key.contains(candidate); });
    (key == candidates.end() ? controls.unknown : found).insert(*policy.control);
    if (key == candidates.end() || *key == row.series.key) continue;
    const Comparison& control = *by_key.at(*key);
    if (!can_control(control.series, row.series)) continue;
    controls.series.insert(*key);
    if (has_moved(row) && control.verdict == row.verdict) {
      controls.discounts[row.series.key] = {control,
                                            change_beyond_control(row, control, policy.threshold)};
    }
  }
  for (const std::string& name : found) controls.unknown.erase(name);
  return controls;
}

}  // namespace perfsheriff::analysis
