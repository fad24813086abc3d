// Summarises the impact of a change from its comparison rows: its regressions beside its
// improvements (TradeOff), and the cells in which it shows (Conditions).
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/model/comparison.h"

namespace perfsheriff::analysis {

// Whether the series is a time or a rate.
bool is_speed(const Series& series);
// Whether the row regressed or improved.
bool has_moved(const Comparison& row);

// Marks a row whose control benchmark moved the same way, so that part of its change has another
// cause.
struct Discount {
  Comparison control;
  // The row's change with the control's divided out, if that still passes its threshold.
  std::optional<double> beyond;
};

struct Controls {
  std::map<SeriesKey, Discount> discounts;
  std::set<SeriesKey> series;     // The series that serve as a control.
  std::set<std::string> unknown;  // The controls that rules name, but that no row has.
};

// The rows of one metric, summed up.
struct MetricSummary {
  std::string metric;  // Empty for all times and rates together.
  // The geometric mean of after / before, minus one. Its sign is that of a change in `unit`.
  std::optional<double> change;
  std::string unit;
  std::map<Verdict, std::size_t> counts;
  std::size_t discounted = 0;

  std::size_t count(Verdict verdict) const {
    return counts.contains(verdict) ? counts.at(verdict) : 0;
  }
};

struct TradeOff {
  MetricSummary speed;                 // Without the controls, which would only dilute it.
  std::vector<MetricSummary> metrics;  // Times and rates first, then sizes, then the rest.
};

// Discounted rows are counted separately, and left out of the means.
TradeOff summarize_trade_off(std::span<const Comparison> rows, const Controls& controls);

// A condition holds in a cell that has one of these values on each of these axes.
using Condition = std::map<std::string, std::set<std::string>>;

struct Conditions {
  Condition only_when;  // Empty if no axis separates any unchanged cell from the affected ones.
  Condition rival;      // An equally short condition that fits the measured cells equally well.
  std::vector<Cell> affected;
  std::vector<Cell> exceptions;  // Cells that meet the condition, but are unchanged.
  std::vector<Cell> unclear;     // Cells whose runs gave no answer.
};

// Finds the cells of a matrix in which a change shows, and the shortest true condition that
// describes them. Only changes like `lead` count: those of its kind of metric, and in its
// direction.
//
// "Only when" must hold in every affected cell, so the search starts from all the values that those
// cells have on each axis (their bounding box). It keeps the fewest axes that still exclude every
// unchanged cell that the box excludes. An axis is thus named only if a measurement shows that it
// matters. A pattern that is not a box, such as "either of two", gets a list of exceptions.
Conditions conditions_of(std::span<const Comparison> rows, const Comparison& lead);

}  // namespace perfsheriff::analysis
