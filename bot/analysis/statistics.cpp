#include "bot/analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/distributions/students_t.hpp>

namespace perfsheriff::analysis {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double quantile_of(std::vector<double> values, double share) {
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  const auto place = values.begin() + std::min(rank, std::ssize(values) - 1);
  std::ranges::nth_element(values, place);
  return *place;
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(values.size() - 1);
}

double absolute_error(std::span<const double> values) {
  const double level = median_of(values);
  double sum = 0;
  for (const double value : values) sum += std::abs(value - level);
  return sum;
}

double critical_t(double degrees_of_freedom, double tail) {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, Policy> distribution(degrees_of_freedom);
  return -boost::math::quantile(distribution, tail);
}

double relative_move(double before, double after) {
  // Beyond any sensible threshold, yet finite, so that it can be ranked and stored.
  constexpr double kFromZero = 100;
  if (before == after) return 0;
  if (before == 0) return std::copysign(kFromZero, after);
  return (after - before) / std::abs(before);
}

bool passes(double move, double threshold) {
  constexpr double kRounding = 1e-12;
  return std::abs(move) > threshold + kRounding;
}

}  // namespace perfsheriff::analysis
