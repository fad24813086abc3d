#include "bot/analysis/trade_off.h"

#include <algorithm>
#include <tuple>

#include "bot/analysis/compare.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

Tally tally_of(std::string metric, std::span<const Comparison* const> rows,
               const Controls& controls) {
  Tally tally{.metric = std::move(metric)};
  std::vector<Comparison> in_mean;
  for (const Comparison* row : rows) {
    if (controls.discounts.contains(row->series.key)) {
      ++tally.discounted;
      continue;
    }
    ++tally.counts[row->verdict];
    if (row->change && *row->change > -1) {
      in_mean.push_back({.series = {.unit = row->series.unit, .better = row->series.better},
                         .change = row->change});
    }
  }
  if (rows.empty()) return tally;
  tally.change = geomean_change(in_mean);
  // Where rows disagree on what is better, the mean rises with those for which lower is.
  const auto lower = std::ranges::find_if(
      in_mean, [](const Comparison& row) { return row.series.better == Better::Lower; });
  tally.unit = lower != in_mean.end() ? lower->series.unit
               : in_mean.empty()      ? rows.front()->series.unit
                                      : in_mean.front().series.unit;
  return tally;
}

}  // namespace

bool is_speed(const Series& series) {
  return series.unit == kSeconds || parse_unit(series.unit).is_rate();
}

bool has_moved(const Comparison& row) {
  return row.verdict == Verdict::Regressed || row.verdict == Verdict::Improved;
}

TradeOff trade_off_of(std::span<const Comparison> rows, const Controls& controls) {
  std::vector<const Comparison*> speeds;
  std::map<std::string, std::vector<const Comparison*>> by_metric;
  for (const Comparison& row : rows) {
    by_metric[row.series.key.metric].push_back(&row);
    if (is_speed(row.series) && !controls.series.contains(row.series.key)) speeds.push_back(&row);
  }
  TradeOff trade_off{.speed = tally_of("", speeds, controls)};
  for (const auto& [metric, its_rows] : by_metric) {
    trade_off.metrics.push_back(tally_of(metric, its_rows, controls));
  }
  std::ranges::stable_sort(trade_off.metrics, {}, [](const Tally& tally) {
    return std::tuple(tally.metric != "time", !is_speed({.unit = tally.unit}),
                      tally.unit != kBytes);
  });
  return trade_off;
}

}  // namespace perfsheriff
