// What a change does to everything that was measured: its losses beside its wins.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/domain/comparison.h"

namespace perfsheriff {

// Whether it is a time or a rate.
bool is_speed(const Series& series);
// Whether it regressed or improved.
bool has_moved(const Comparison& row);

// A row whose control moved the same way, so that its change is not all its own.
struct Discount {
  Comparison control;
  // The row's change with the control's divided out, if that still passes its threshold.
  std::optional<double> beyond;
};

struct Controls {
  std::map<SeriesKey, Discount> discounts;
  std::set<SeriesKey> series;     // Those that serve as a control.
  std::set<std::string> unknown;  // What rules name as a control, and no row has.
};

struct Tally {
  std::string metric;  // Empty for all times and rates together.
  // The geometric mean of after / before, less one, as a change of something in `unit`.
  std::optional<double> change;
  std::string unit;
  std::map<Verdict, std::size_t> counts;
  std::size_t discounted = 0;

  std::size_t count(Verdict verdict) const {
    return counts.contains(verdict) ? counts.at(verdict) : 0;
  }
};

struct TradeOff {
  Tally speed;                 // Without the controls, which would only dilute it.
  std::vector<Tally> metrics;  // Times and rates first, then sizes, then the rest.
};

// Discounted rows are counted apart, and are in no mean.
TradeOff trade_off_of(std::span<const Comparison> rows, const Controls& controls);

}  // namespace perfsheriff
