// What `perfsheriff detect` makes of one series.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/analysis/changes.h"
#include "bot/analysis/suspect.h"

namespace perfsheriff {

struct SeriesHistory {
  std::string name;
  std::optional<SeriesKey> key;  // If it comes from the store.
  std::string unit;
  Better better = Better::Lower;
  double threshold = 0;
  std::vector<std::string> commits;           // One for each point. They may be empty.
  std::vector<std::optional<double>> values;  // Unset for a point that has none.
};

struct Review {
  SeriesHistory history;
  std::vector<Change> changes;  // Their indexes count the points without a value too.
  Noise noise;                  // Of its latest points.
};

enum class Hindsight { Whole, Replay };

Review review(SeriesHistory history, Hindsight hindsight);

}  // namespace perfsheriff
