#include "bot/analysis/layout.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "bot/analysis/statistics.h"

namespace perfsheriff::analysis {
namespace {

constexpr double kLevelOfOneAnalysis = kLayoutErrorRate / kLayoutAnalyses.size();
// The exceedance test has few possible p-values, so it needs most of the level to reject at all.
constexpr double kShareOfExceedance = 0.9;

// The probability that so many of `low` lie below all of `high` + `shift`, if both come from one
// distribution: that the first values in a random order all belong to `low`.
double exceedance_p_value(std::span<const double> low, std::span<const double> high, double shift) {
  const double bar = std::ranges::min(high) + shift;
  const auto below = std::ranges::count_if(low, [&](double value) { return value < bar; });
  double probability = 1;
  for (std::ptrdiff_t taken = 0; taken < below; ++taken) {
    probability *= static_cast<double>(std::ssize(low) - taken) /
                   static_cast<double>(std::ssize(low) + std::ssize(high) - taken);
  }
  return probability;
}

// Whether `low` lies significantly below `high` + `shift`.
bool lies_below(std::span<const double> low, std::span<const double> high, double shift) {
  if (exceedance_p_value(low, high, shift) <= kShareOfExceedance * kLevelOfOneAnalysis) return true;
  const auto low_count = static_cast<double>(low.size());
  const auto high_count = static_cast<double>(high.size());
  const double low_part = variance_of(low) / low_count;
  const double high_part = variance_of(high) / high_count;
  const double variance = low_part + high_part;
  if (variance <= 0) return false;
  const double degrees =
      variance * variance /
      (low_part * low_part / (low_count - 1) + high_part * high_part / (high_count - 1));
  const double critical = critical_t(degrees, (1 - kShareOfExceedance) * kLevelOfOneAnalysis);
  return mean_of(high) + shift - mean_of(low) > critical * std::sqrt(variance);
}

}  // namespace

double mean_of_best_quarter(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return mean_of(std::span(sorted).first((sorted.size() + 3) / 4));
}

LayoutOutcome test_layouts(std::span<const double> before, std::span<const double> after,
                           double observed, double threshold) {
  const std::span<const double> faster = observed < 0 ? after : before;
  const std::span<const double> slower = observed < 0 ? before : after;
  const double half = std::abs(observed) / 2;
  const double relevant = std::log1p(threshold);
  if (lies_below(slower, faster, half) && mean_of(slower) - mean_of(faster) < half &&
      std::abs(mean_of_best_quarter(slower) - mean_of_best_quarter(faster)) < relevant) {
    return LayoutOutcome::GoesAway;
  }
  // Stopping here by mistake would blame somebody. With few layouts, one side too often draws only
  // slow ones, so the first analysis never stops here.
  const bool may_stop = std::ssize(before) > kLayoutAnalyses.front();
  return may_stop && lies_below(faster, slower, -std::min(half, relevant))
             ? LayoutOutcome::Persists
             : LayoutOutcome::Undecided;
}

}  // namespace perfsheriff::analysis
