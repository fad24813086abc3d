// One metric's values, on a scale where equal ratios are equal distances.
#pragma once

#include <cstddef>
#include <vector>

#include "bot/analysis/bisect/timeline.h"

namespace perfsheriff::bisection {

// The logarithm, for a metric that is always positive. For any other the inverse hyperbolic sine,
// which is a logarithm of either sign far from zero, and a straight line through it.
class Scale {
 public:
  Scale() = default;
  explicit Scale(double knee) : knee_(knee) {}

  double to_level(double value) const;
  double to_value(double level) const;

 private:
  double knee_ = 0;  // Where the line bends into the logarithm. Zero for the plain logarithm.
};

struct Sample {
  std::size_t index = 0;  // Of its build, in `Samples::builds`.
  double level = 0;
  Moment moment;
};

struct SampledBuild {
  Position position = 0;
  int runs = 0;
  double median = 0;  // In the metric's own unit.
};

struct Samples {
  std::vector<SampledBuild> builds;  // Those with a value, ascending.
  std::vector<Sample> runs;          // In order of time.
  Scale scale;
  double rise = 0;  // The threshold as a distance between levels, upwards and downwards.
  double fall = 0;
  bool exact = false;      // Builds were run again, and never read differently.
  double least_noise = 0;  // No fit may claim a smaller deviation.

  double threshold_for(double change) const { return change < 0 ? fall : rise; }
};

Samples samples_of(const Timeline& timeline, std::size_t metric, double threshold);

}  // namespace perfsheriff::bisection
