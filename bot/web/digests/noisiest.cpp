#include "bot/web/digests/noisiest.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "bot/analysis/statistics.h"
#include "bot/config/rules.h"
#include "bot/store/survey.h"
#include "bot/web/digests/story.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kPointsRead = 100'000;
constexpr std::size_t kFewestNights = 5;
constexpr std::size_t kCandidates = 200;

struct Unrest {
  Id series = 0;
  std::optional<double> later;  // Its value on the night that was read last.
  double sum = 0;               // Of its jumps.
  double largest = 0;           // That one may well be a real change.
};

std::vector<Unrest> most_restless(Store& store) {
  std::vector<Unrest> all(survey::count_series(store) + 1);
  std::size_t points = 0;
  std::size_t nights = 0;
  for (const Nightly& nightly : survey::measured_builds(store, kRecentPoints)) {
    if (++nights > kFewestNights && points >= kPointsRead) break;
    for (const auto& [series, status, value] : survey::values_at(store, nightly.id)) {
      ++points;
      if (!value) continue;
      Unrest& one = all.at(static_cast<std::size_t>(series));
      const double jump =
          one.later ? std::min(std::abs(relative_move(*value, *one.later)), 1.0) : 0;
      one = {series, value, one.sum + jump, std::max(one.largest, jump)};
    }
  }
  const auto unrest_of = [](const Unrest& one) { return one.sum - one.largest; };
  std::erase_if(all, [&](const Unrest& one) { return unrest_of(one) <= 0; });
  const auto kept = std::min(all.size(), kCandidates);
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(kept), std::greater(),
                            unrest_of);
  all.resize(kept);
  return all;
}

}  // namespace

std::vector<NoisySeries> noisiest_series(const Visit& visit, std::size_t count) {
  std::vector<NoisySeries> found;
  for (const Unrest& candidate : most_restless(visit.store)) {
    const StoredSeries stored = series::numbered(visit.store, candidate.series).value();
    if (policy_for(visit.config, stored.series.key).ignore) continue;
    NoisySeries one{watched_as(visit, stored)};
    one.points = points_of(visit.store, one.watched, {.count = kRecentPoints});
    one.noise = noise_of(one.points, one.watched.stored.watch, one.watched.threshold);
    if (one.noise.usual > 0 || one.noise.too_noisy) found.push_back(std::move(one));
  }
  std::ranges::stable_sort(found, std::greater(), [](const NoisySeries& one) {
    return std::tuple(one.noise.too_noisy, one.noise.usual);
  });
  found.resize(std::min(found.size(), count));
  return found;
}

}  // namespace perfsheriff::web
