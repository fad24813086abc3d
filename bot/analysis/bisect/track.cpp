#include "bot/analysis/bisect/track.h"

#include <algorithm>
#include <numeric>

#include "bot/analysis/bisect/failures.h"
#include "bot/analysis/bisect/levels.h"

namespace perfsheriff::bisection {

double Track::open_guilt() const {
  double sum = 0;
  for (const Gap& gap : gaps) sum += gap.role == Gap::Role::Suspect ? gap.guilt : 0;
  return sum;
}

std::vector<Track> assess(const Search& search) {
  const Timeline timeline = timeline_of(search);
  const std::size_t metrics = search.thresholds.size();
  Court court(search);
  std::vector<Track> tracks;
  std::vector<Levels> levels;
  levels.reserve(metrics);
  for (std::size_t metric = 0; metric < metrics; ++metric) {
    const Failures failures(timeline, metric);
    if (failures.any()) tracks.push_back(failures.track(court));
    levels.emplace_back(search, timeline, metric, failures.unreadable());
  }
  std::vector<std::size_t> order(metrics);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::size_t metric) { return levels[metric].clarity(); });
  for (const std::size_t metric : order) tracks.push_back(levels[metric].track(court));
  return tracks;
}

}  // namespace perfsheriff::bisection
