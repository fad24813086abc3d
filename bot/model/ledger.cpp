#include "bot/model/ledger.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace perfsheriff {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
// Two measurements of one change may differ by this share of it, or by the threshold if that is
// more.
constexpr double kSizeTolerance = 0.12;

}  // namespace

double harm_factor(Better better, double before, double after) {
  if (before == after) return 1;
  const bool higher = better == Better::Higher;
  if (before > 0 && after > 0) return higher ? before / after : after / before;
  return (after < before) == higher ? kUnbounded : 0;
}

double harm_factor(const Comparison& row) {
  if (row.status_after != Status::Ok || !row.after) return kUnbounded;
  if (row.status_before != Status::Ok || !row.before) return 0;
  // `change` comes from paired rounds, so it is more precise than the ratio of the two levels.
  if (row.change) return harm_factor(row.series.better, 1, 1 + *row.change);
  return harm_factor(row.series.better, *row.before, *row.after);
}

bool is_ratio(double factor) { return factor > 0 && std::isfinite(factor); }

double change_for(Better better, double factor) {
  return (better == Better::Higher ? 1 / factor : factor) - 1;
}

bool is_same_size(double one, double other, double threshold) {
  if (!is_ratio(one) || !is_ratio(other)) return one == other;
  return std::abs(std::log(one / other)) <
         std::max(std::log1p(threshold), kSizeTolerance * std::abs(std::log(one)));
}

}  // namespace perfsheriff
