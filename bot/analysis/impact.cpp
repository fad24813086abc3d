#include "bot/analysis/impact.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>

#include "bot/analysis/compare.h"
#include "bot/model/derived_series.h"
#include "core/model/units.h"

namespace perfsheriff::analysis {
namespace {

MetricSummary summarize_metric(std::string metric, std::span<const Comparison* const> rows,
                               const Controls& controls) {
  MetricSummary summary{.metric = std::move(metric)};
  std::vector<Comparison> in_mean;
  for (const Comparison* row : rows) {
    if (controls.discounts.contains(row->series.key)) {
      ++summary.discounted;
      continue;
    }
    ++summary.counts[row->verdict];
    if (row->change && *row->change > -1) {
      in_mean.push_back({.series = {.unit = row->series.unit, .better = row->series.better},
                         .change = row->change});
    }
  }
  if (rows.empty()) return summary;
  summary.change = geomean_change(in_mean);
  // If the rows disagree on which direction is better, the mean follows those for which lower is
  // better.
  const auto lower = std::ranges::find_if(
      in_mean, [](const Comparison& row) { return row.series.better == Better::Lower; });
  summary.unit = lower != in_mean.end() ? lower->series.unit
                 : in_mean.empty()      ? rows.front()->series.unit
                                        : in_mean.front().series.unit;
  return summary;
}

// Every subset of the axes is tried, hence the limit. Leaving an axis out makes a condition wider,
// but never false.
constexpr std::size_t kMaxAxes = 12;

// Whether a change shows in a row. A cell takes the highest value among its rows.
enum class Presence { Absent, Unclear, Likely, Present };

bool is_lost(const Comparison& row) {
  return row.status_before == Status::Ok &&
         (row.verdict == Verdict::Failed || row.verdict == Verdict::Removed);
}

bool is_alike(const Series& one, const Comparison& lead) {
  if (is_lost(lead)) return true;
  return is_speed(lead.series) ? is_speed(one) : one.key.metric == lead.series.key.metric;
}

double signed_regression(const Comparison& row) {
  return row.change.value_or(0) * (row.series.better == Better::Lower ? 1 : -1);
}

Presence presence_in(const Comparison& row, const Comparison& lead) {
  if (is_lost(lead)) {
    if (is_lost(row)) return Presence::Present;
    return row.before && row.after ? Presence::Absent : Presence::Unclear;
  }
  // A timeout counts as "at least this slow".
  const bool too_slow = is_lost(row) && row.status_after == Status::Timeout;
  if (row.verdict == lead.verdict || (too_slow && lead.verdict == Verdict::Regressed)) {
    return Presence::Present;
  }
  if (has_moved(row) || row.verdict == Verdict::Unchanged) return Presence::Absent;
  const bool likely =
      signed_regression(lead) != 0 && signed_regression(row) / signed_regression(lead) > 0.5;
  return likely ? Presence::Likely : Presence::Unclear;
}

// Only the benchmarks that show the change somewhere can say where it is absent.
std::map<Cell, Presence> presence_by_cell(std::span<const Comparison> rows,
                                          const Comparison& lead) {
  const auto benchmark_of = [](const Comparison& row) {
    const SeriesKey& key = row.series.key;
    return std::tie(key.suite, key.name, key.metric);
  };
  std::set<decltype(benchmark_of(lead))> affected_benchmarks;
  for (const Comparison& row : rows) {
    if (is_alike(row.series, lead) && presence_in(row, lead) == Presence::Present) {
      affected_benchmarks.insert(benchmark_of(row));
    }
  }
  std::map<Cell, Presence> cells;
  for (const Comparison& row : rows) {
    if (!affected_benchmarks.contains(benchmark_of(row))) continue;
    Presence& presence = cells[row.series.key.cell];
    presence = std::max(presence, presence_in(row, lead));
  }
  return cells;
}

// The narrowest condition that holds wherever the change is, or is likely to be.
Condition bounding_box(const std::map<Cell, Presence>& cells) {
  std::optional<Condition> box;
  for (const auto& [cell, presence] : cells) {
    if (presence < Presence::Likely) continue;
    if (!box) {
      box.emplace();
      for (const auto& pair : cell) (*box)[pair.first];
    }
    const Cell& own = cell;
    std::erase_if(*box, [&](const auto& axis) { return !own.contains(axis.first); });
    for (auto& [axis, values] : *box) values.insert(cell.at(axis));
  }
  return box.value_or(Condition());
}

bool excludes(const Condition::value_type& axis, const Cell& cell) {
  const auto value = cell.find(axis.first);
  return value == cell.end() || !axis.second.contains(value->second);
}

// A set of a box's axes, as a bit mask in their order.
using Axes = std::uint32_t;

Axes excluding_axes(const Condition& box, const Cell& cell) {
  Axes axes = 0;
  Axes bit = 1;
  for (const auto& axis : box) {
    if (excludes(axis, cell)) axes |= bit;
    bit <<= 1U;
  }
  return axes;
}

Condition part_of(const Condition& box, Axes axes) {
  Condition part;
  for (const auto& axis : box) {
    if ((axes & 1U) != 0) part.insert(axis);
    axes >>= 1U;
  }
  return part;
}

// Among equally short conditions, prefers the one that excludes the fewest cells without an answer.
void shorten(const Condition& box, const std::set<Axes>& unchanged, std::span<const Axes> unclear,
             Conditions& found) {
  std::optional<std::pair<std::size_t, std::ptrdiff_t>> least;
  for (Axes axes = 0; axes < (Axes{1} << box.size()); ++axes) {
    const auto is_excluded = [axes](Axes against) { return (against & axes) != 0; };
    if (!std::ranges::all_of(unchanged, is_excluded)) continue;
    Condition condition = part_of(box, axes);
    std::pair cost(std::size_t{0}, std::ranges::count_if(unclear, is_excluded));
    for (const auto& axis : condition) cost.first += axis.second.size();
    if (!least || cost < *least) {
      least = cost;
      found.only_when = std::move(condition);
      found.rival.clear();
    } else if (cost == *least && found.rival.empty()) {
      found.rival = std::move(condition);
    }
  }
}

}  // namespace

bool is_speed(const Series& series) {
  return series.unit == kSeconds || parse_unit(series.unit).is_rate();
}

bool has_moved(const Comparison& row) {
  return row.verdict == Verdict::Regressed || row.verdict == Verdict::Improved;
}

TradeOff summarize_trade_off(std::span<const Comparison> rows, const Controls& controls) {
  std::vector<const Comparison*> speeds;
  std::map<std::string, std::vector<const Comparison*>> by_metric;
  for (const Comparison& row : rows) {
    const SeriesKey& key = row.series.key;
    if (series_kind(key) != SeriesKind::Geomean) by_metric[key.metric].push_back(&row);
    if (is_speed(row.series) && !is_derived(key) && !controls.series.contains(key)) {
      speeds.push_back(&row);
    }
  }
  TradeOff trade_off{.speed = summarize_metric("", speeds, controls)};
  for (const auto& [metric, its_rows] : by_metric) {
    trade_off.metrics.push_back(summarize_metric(metric, its_rows, controls));
  }
  std::ranges::stable_sort(trade_off.metrics, {}, [](const MetricSummary& summary) {
    return std::tuple(summary.metric != "time", !is_speed({.unit = summary.unit}),
                      summary.unit != kBytes);
  });
  return trade_off;
}

Conditions conditions_of(std::span<const Comparison> rows, const Comparison& lead) {
  if (!has_moved(lead) && !is_lost(lead)) return {};
  const std::map<Cell, Presence> cells = presence_by_cell(rows, lead);
  Condition box = bounding_box(cells);
  std::erase_if(box, [&](const auto& axis) {
    return std::ranges::none_of(cells, [&](const auto& cell) {
      return cell.second == Presence::Absent && excludes(axis, cell.first);
    });
  });
  while (box.size() > kMaxAxes) box.erase(std::prev(box.end()));

  Conditions found;
  std::set<Axes> unchanged;
  std::vector<Axes> unclear;
  for (const auto& [cell, presence] : cells) {
    const Axes against = excluding_axes(box, cell);
    if (presence == Presence::Present) {
      found.affected.push_back(cell);
    } else if (presence != Presence::Absent) {
      found.unclear.push_back(cell);
      unclear.push_back(against);
    } else if (against == 0) {
      found.exceptions.push_back(cell);
    } else {
      unchanged.insert(against);
    }
  }
  shorten(box, unchanged, unclear, found);
  return found;
}

}  // namespace perfsheriff::analysis
