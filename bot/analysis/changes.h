// Changes in a whole series, from history alone.
//
// Tests that compare the means of two stretches take a spike for two steps, and place a step only
// roughly. Here each point is weighed by a heavy-tailed model of the series' own noise
// (level_model.h), which gives the chance of a jump at each index. The series is read in windows of
// a fixed length, so the cost is linear, and the noise may change over the years.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace perfsheriff {

struct Change {
  std::size_t index = 0;                   // Of the first point at the new level.
  std::optional<std::size_t> detected_at;  // In a replay, the point that raised the alert.
  double before = 0;
  double after = 0;
  bool gradual = false;  // A creep: no one point carries the change.
};

// The values must be finite.
std::vector<Change> find_changes(std::span<const double> values, double threshold);

// As if the points arrived one at a time: an alert never depends on a later point.
std::vector<Change> replay_changes(std::span<const double> values, double threshold);

}  // namespace perfsheriff
