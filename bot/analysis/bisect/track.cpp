#include "bot/analysis/bisect/track.h"

#include <algorithm>

#include "bot/analysis/bisect/failures.h"
#include "bot/analysis/bisect/levels.h"

namespace perfsheriff::bisection {
namespace {

// A machine's speed seldom shifts by this much between two jobs.
constexpr double kObviousSize = 0.25;
constexpr double kObviousRunsToTell = 0.4;

std::optional<Change> unattributed(const Track& track) {
  const auto gap = std::ranges::find_if(
      track.gaps, [](const Gap& one) { return one.change && !one.attributed; });
  return gap == track.gaps.end() ? std::nullopt : gap->change;
}

}  // namespace

bool Gap::is_obvious() const {
  return change && size > kObviousSize && runs_to_tell < kObviousRunsToTell;
}

double Track::standing_harm(std::size_t gap) const {
  double sum = gaps[gap].harm;
  double least = sum;
  for (std::size_t later = gap + 1; later < gaps.size(); ++later) {
    sum += gaps[later].harm;
    least = std::min(least, sum);
  }
  return std::max(least, 0.0);
}

double Track::open_guilt() const {
  double sum = 0;
  for (const Gap& gap : gaps) sum += gap.role == Gap::Role::Suspect ? gap.guilt : 0;
  return sum;
}

std::vector<Track> assess(const Search& search) {
  const Timeline timeline = timeline_of(search);
  Court court(search);
  std::vector<Track> tracks;
  std::vector<Levels> levels;
  levels.reserve(search.thresholds.size());
  for (std::size_t metric = 0; metric < search.thresholds.size(); ++metric) {
    const Failures failures(timeline, metric);
    if (failures.any()) court.hear(tracks.emplace_back(failures.track(court)));
    levels.emplace_back(search, timeline, metric, failures.unreadable());
  }
  const std::size_t failing = tracks.size();
  std::ranges::stable_sort(levels, std::greater{}, &Levels::clarity);
  for (Levels& level : levels) court.hear(tracks.emplace_back(level.track(court)));
  court.sentence(tracks);
  for (std::size_t index = 0; index < tracks.size(); ++index) {
    Track& track = tracks[index];
    track.remainder =
        index < failing ? unattributed(track) : levels[index - failing].remainder(track);
  }
  return tracks;
}

}  // namespace perfsheriff::bisection
