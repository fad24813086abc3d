#include "bot/analysis/conditions.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>

#include "bot/analysis/trade_off.h"

namespace perfsheriff {
namespace {

// Every subset of them is tried. An axis that is left out makes a condition wider, never false.
constexpr std::size_t kMostAxes = 12;

// A cell takes the highest of its rows.
enum class Showing { Absent, Unclear, Likely, Present };

bool is_lost(const Comparison& row) {
  return row.status_before == Status::Ok &&
         (row.verdict == Verdict::Failed || row.verdict == Verdict::Removed);
}

bool is_alike(const Series& one, const Comparison& lead) {
  if (is_lost(lead)) return true;
  return is_speed(lead.series) ? is_speed(one) : one.key.metric == lead.series.key.metric;
}

double loss_of(const Comparison& row) {
  return row.change.value_or(0) * (row.series.better == Better::Lower ? 1 : -1);
}

Showing showing_of(const Comparison& row, const Comparison& lead) {
  if (is_lost(lead)) {
    if (is_lost(row)) return Showing::Present;
    return row.before && row.after ? Showing::Absent : Showing::Unclear;
  }
  // A timeout counts as "at least this slow".
  const bool too_slow = is_lost(row) && row.status_after == Status::Timeout;
  if (row.verdict == lead.verdict || (too_slow && lead.verdict == Verdict::Regressed)) {
    return Showing::Present;
  }
  if (has_moved(row) || row.verdict == Verdict::Unchanged) return Showing::Absent;
  const bool likely = loss_of(lead) != 0 && loss_of(row) / loss_of(lead) > 0.5;
  return likely ? Showing::Likely : Showing::Unclear;
}

// Only the benchmarks that show the change somewhere can say where it is absent.
std::map<Cell, Showing> showings_of(std::span<const Comparison> rows, const Comparison& lead) {
  const auto benchmark_of = [](const Comparison& row) {
    const SeriesKey& key = row.series.key;
    return std::tie(key.suite, key.name, key.metric);
  };
  std::set<decltype(benchmark_of(lead))> witnesses;
  for (const Comparison& row : rows) {
    if (is_alike(row.series, lead) && showing_of(row, lead) == Showing::Present) {
      witnesses.insert(benchmark_of(row));
    }
  }
  std::map<Cell, Showing> cells;
  for (const Comparison& row : rows) {
    if (!witnesses.contains(benchmark_of(row))) continue;
    Showing& showing = cells[row.series.key.cell];
    showing = std::max(showing, showing_of(row, lead));
  }
  return cells;
}

// The narrowest condition that holds wherever the change is, or is likely to be.
Condition box_around(const std::map<Cell, Showing>& cells) {
  std::optional<Condition> box;
  for (const auto& [cell, showing] : cells) {
    if (showing < Showing::Likely) continue;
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

bool shuts_out(const Condition::value_type& axis, const Cell& cell) {
  const auto value = cell.find(axis.first);
  return value == cell.end() || !axis.second.contains(value->second);
}

// A box's axes are numbered in their order, and a set of them is a mask.
using Axes = std::uint32_t;

Axes axes_against(const Condition& box, const Cell& cell) {
  Axes axes = 0;
  Axes bit = 1;
  for (const auto& axis : box) {
    if (shuts_out(axis, cell)) axes |= bit;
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

// Of equally short conditions, the best says the least about cells that gave no answer.
void shorten(const Condition& box, const std::set<Axes>& unchanged, std::span<const Axes> unclear,
             Conditions& found) {
  std::optional<std::pair<std::size_t, std::ptrdiff_t>> least;
  for (Axes axes = 0; axes < (Axes{1} << box.size()); ++axes) {
    const auto is_shut_out = [axes](Axes against) { return (against & axes) != 0; };
    if (!std::ranges::all_of(unchanged, is_shut_out)) continue;
    Condition condition = part_of(box, axes);
    std::pair cost(std::size_t{0}, std::ranges::count_if(unclear, is_shut_out));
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

Conditions conditions_of(std::span<const Comparison> rows, const Comparison& lead) {
  if (!has_moved(lead) && !is_lost(lead)) return {};
  const std::map<Cell, Showing> cells = showings_of(rows, lead);
  Condition box = box_around(cells);
  std::erase_if(box, [&](const auto& axis) {
    return std::ranges::none_of(cells, [&](const auto& cell) {
      return cell.second == Showing::Absent && shuts_out(axis, cell.first);
    });
  });
  while (box.size() > kMostAxes) box.erase(std::prev(box.end()));

  Conditions found;
  std::set<Axes> unchanged;
  std::vector<Axes> unclear;
  for (const auto& [cell, showing] : cells) {
    const Axes against = axes_against(box, cell);
    if (showing == Showing::Present) {
      found.affected.push_back(cell);
    } else if (showing != Showing::Absent) {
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

}  // namespace perfsheriff
