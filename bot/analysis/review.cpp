#include "bot/analysis/review.h"

#include <utility>

namespace perfsheriff {

Review review(SeriesHistory history, Hindsight hindsight) {
  std::vector<double> values;
  std::vector<Point> points;
  for (std::size_t i = 0; i < history.values.size(); ++i) {
    if (!history.values[i]) continue;
    values.push_back(*history.values[i]);
    points.push_back({.position = static_cast<std::int64_t>(i), .value = values.back()});
  }
  std::vector<Change> changes = hindsight == Hindsight::Replay
                                    ? replay_changes(values, history.threshold)
                                    : find_changes(values, history.threshold);
  const auto in_history = [&](std::size_t index) {
    return static_cast<std::size_t>(points[index].position);
  };
  Watch watch;
  for (Change& change : changes) {
    watch.explained.push_back(points[change.index].position);
    change.index = in_history(change.index);
    if (change.detected_at) change.detected_at = in_history(*change.detected_at);
  }
  const Noise noise = noise_of(points, watch, history.threshold);
  return {std::move(history), std::move(changes), noise};
}

}  // namespace perfsheriff
