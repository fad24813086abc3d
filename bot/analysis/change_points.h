// Change-point detection over a whole series, from its history alone. `perfsheriff detect` and the
// dashboard use it. The nightly detector is in detector.h.
//
// Tests that compare the means of two segments mistake a spike for two steps, and locate a step
// only roughly. Here a hidden Markov model with heavy-tailed noise (level_hmm.h) gives the
// posterior probability of a jump at each index. The series is read in windows of a fixed length,
// so the cost is linear, and the noise may change over the years.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/detector.h"

namespace perfsheriff::analysis {

struct DetectedChange {
  std::size_t index = 0;                   // The index of the first point at the new level.
  std::optional<std::size_t> detected_at;  // In a replay, the point that raised the alert.
  double before = 0;
  double after = 0;
  bool gradual = false;  // A creep: no single point carries the change.
};

// Finds the changes with all points known (offline detection). The values must be finite.
std::vector<DetectedChange> find_changes(std::span<const double> values, double threshold);

// Finds them as if the points arrived one at a time (online detection), so that an alert never
// depends on a later point.
std::vector<DetectedChange> replay_changes(std::span<const double> values, double threshold);

// The input of `analyze_history`.
struct SeriesHistory {
  std::string name;
  std::optional<SeriesKey> key;  // Set if the series comes from the store.
  std::string unit;
  Better better = Better::Lower;
  double threshold = 0;
  std::vector<std::string> commits;           // One for each point. They may be empty.
  std::vector<std::optional<double>> values;  // Unset for a point that has none.
};

struct HistoryAnalysis {
  SeriesHistory history;
  std::vector<DetectedChange> changes;  // Their indexes also count the points without a value.
  SeriesNoise noise;                    // Of its latest points.
};

// `Whole` uses `find_changes`, and `Replay` uses `replay_changes`.
enum class DetectionMode { Whole, Replay };

// Finds a series' changes, and estimates its noise apart from them.
HistoryAnalysis analyze_history(SeriesHistory history, DetectionMode mode);

}  // namespace perfsheriff::analysis
