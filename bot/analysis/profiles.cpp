#include "bot/analysis/profiles.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "bot/analysis/statistics.h"
#include "core/base/names.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// The chance that one comparison of profiles names anything by luck.
constexpr double kFalseNamingRate = 0.0025;
// Where the number of calls differs in every run, the time has only to agree.
constexpr double kTailWithCalls = 0.05;
// Two builds lay their code out differently, which alone moves a function by a few percent.
constexpr double kLeastOfItself = 0.04;
// A smaller part of the run, or of the largest change, is nobody's answer.
constexpr double kLeastOfTheRun = 0.002;
constexpr double kLeastOfTheLargest = 0.03;
// A sampler's counts are whole numbers, so equal ones do not mean that there is no noise.
constexpr double kSamplePeriod = 1.0 / 2999;
// Under a fixed time, start-up looks just like a function that slowed as its benchmark did. Only
// one that holds this much of the run is taken for the latter.
constexpr double kMoreThanStartUp = 0.4;
constexpr std::size_t kMostChanges = 20;

// The formats of harnesses that choose their own number of iterations.
constexpr auto kCalibrating =
    names("google-benchmark", "go-bench", "criterion", "cargo-bench", "catch2", "pytest-benchmark",
          "pyperf", "asv", "jmh", "hyperfine", "nvbench");

template <class T>
using Sides = std::array<std::vector<T>, 2>;  // Before and after, with an item for each run.
using Runs = std::array<std::span<const Run* const>, 2>;

// One function or operator.
struct Track {
  Sides<double> seconds;
  Sides<double> calls;
  bool counted = false;

  double level(std::size_t side) const { return median_of(seconds.at(side)); }
  double added() const { return level(1) - level(0); }
};

using Key = std::pair<std::string_view, std::string_view>;  // A name, and its shapes.
using Tracks = std::map<Key, Track>;

// An entry adds to the track that `key_of` gives it.
template <class KeyOf>
Tracks tracks_of(const Runs& runs, KeyOf key_of) {
  const Sides<double> zeros{std::vector<double>(runs[0].size()),
                            std::vector<double>(runs[1].size())};
  Tracks tracks;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < runs[side].size(); ++run) {
      for (const ProfileEntry& entry : runs[side][run]->profile.entries) {
        Track& track = tracks[key_of(entry)];
        if (track.seconds[0].empty()) track.seconds = track.calls = zeros;
        track.seconds[side][run] += entry.self_seconds;
        track.calls[side][run] += static_cast<double>(entry.calls.value_or(0));
        track.counted |= entry.calls.has_value();
      }
    }
  }
  return tracks;
}

bool calls_differ(const Track& track) {
  const auto& [before, after] = track.calls;
  return std::ranges::max(before) < std::ranges::min(after) ||
         std::ranges::max(after) < std::ranges::min(before);
}

bool stands_out(const Track& track, double tail) {
  std::array<double, 2> means{};
  std::array<double, 2> variances{};  // Of the means.
  double spread_of_spread = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<double> values = track.seconds[side];
    if (std::ssize(values) < kFewestProfiles) return false;
    std::ranges::sort(values);
    const std::size_t kept = values.size() - values.size() / 4;
    std::ranges::fill(std::span(values).subspan(kept), values[kept - 1]);
    const double floor = track.counted ? 0 : kSamplePeriod * kSamplePeriod;
    const double squares =
        std::max(variance_of(values), floor) * static_cast<double>(values.size() - 1);
    means[side] = mean_of(std::span(values).first(kept));
    variances[side] = squares / static_cast<double>(kept * (kept - 1));
    spread_of_spread += variances[side] * variances[side] / static_cast<double>(kept - 1);
  }
  const double variance = variances[0] + variances[1];
  const double move = std::abs(means[1] - means[0]);
  if (spread_of_spread == 0) return move > 0;
  if (calls_differ(track)) tail = kTailWithCalls;
  return move > critical_t(variance * variance / spread_of_spread, tail) * std::sqrt(variance);
}

std::set<Key> changed_among(const Tracks& tracks, double whole) {
  const auto matters = [&](const Tracks::value_type& one) {
    const auto& [key, track] = one;
    return !key.first.empty() && std::max(track.level(0), track.level(1)) > kLeastOfTheRun * whole;
  };
  const auto tests = static_cast<double>(std::ranges::count_if(tracks, matters));
  std::set<Key> changed;
  for (const auto& one : tracks) {
    const auto& [key, track] = one;
    const double least = std::max(kLeastOfItself * track.level(0), kLeastOfTheRun * whole);
    if (matters(one) && std::abs(track.added()) > least &&
        stands_out(track, kFalseNamingRate / 2 / tests)) {
      changed.insert(key);
    }
  }
  return changed;
}

// For each run, the geometric mean of the times that all runs report. Unset if there is none.
std::optional<Sides<double>> paces_of(const Runs& runs) {
  std::map<Key, Sides<double>> logarithms;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Run* run : runs[side]) {
      for (const Measurement& one : run->results.measurements) {
        const bool is_time = one.unit == kSeconds;
        if (one.value.value_or(0) <= 0 || !(is_time || parse_unit(one.unit).is_rate())) continue;
        logarithms[{one.name, one.metric}][side].push_back((is_time ? 1 : -1) *
                                                           std::log(*one.value));
      }
    }
  }
  std::erase_if(logarithms, [&](const auto& one) {
    return one.second[0].size() != runs[0].size() || one.second[1].size() != runs[1].size();
  });
  if (logarithms.empty()) return std::nullopt;
  Sides<double> paces;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < runs[side].size(); ++run) {
      double sum = 0;
      for (const auto& [key, values] : logarithms) sum += values[side][run];
      paces[side].push_back(std::exp(sum / static_cast<double>(logarithms.size())));
    }
  }
  return paces;
}

// Had the work been fixed, what moved would have grown, all told, as the benchmark did.
bool looks_fixed_in_time(const Tracks& tracks, const std::set<Key>& moved, const Track& pace) {
  const double growth = pace.added() / pace.level(0);
  if (moved.empty() || std::abs(growth) < kLeastOfItself || !stands_out(pace, kFalseNamingRate)) {
    return false;
  }
  double before = 0;
  double added = 0;
  for (const Key& key : moved) {
    before += tracks.at(key).level(0);
    added += tracks.at(key).added();
  }
  return added / growth < before / 4;
}

void scale(Track& track, const Sides<double>& factors) {
  for (std::size_t side = 0; side < 2; ++side) {
    std::ranges::transform(track.seconds[side], factors[side], track.seconds[side].begin(),
                           std::multiplies());
  }
}

// Scales the tracks so that `whole` grows as the pace does, and returns those that have changed.
std::set<Key> changed_at_equal_work(Tracks& tracks, Track& whole, const Track& pace,
                                    const std::set<Key>& moved) {
  Sides<double> factors = pace.seconds;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < factors[side].size(); ++run) {
      factors[side][run] *= whole.level(0) / pace.level(0) / whole.seconds[side][run];
    }
  }
  scale(whole, factors);
  for (auto& [key, track] : tracks) scale(track, factors);
  std::set<Key> changed = changed_among(tracks, whole.level(0));
  // The scale is that of all the run's benchmarks together, so the slowed one's helpers seem to
  // gain.
  std::erase_if(changed, [&](const Key& key) { return tracks[key].added() * pace.added() <= 0; });
  const bool any_certain =
      std::ranges::any_of(changed, [&](auto& key) { return moved.contains(key); });
  std::erase_if(changed, [&](const Key& key) {
    const bool dominates = tracks[key].level(0) > kMoreThanStartUp * whole.level(0);
    return !moved.contains(key) && (any_certain || !dominates);
  });
  return changed;
}

ProfileChange change_of(const Key& key, const Track& track) {
  ProfileChange change{.name = std::string(key.first), .shapes = std::string(key.second)};
  if (track.counted) {
    change.calls_before = std::llround(median_of(track.calls[0]));
    change.calls_after = std::llround(median_of(track.calls[1]));
  }
  if (track.level(0) > 0) change.before = track.level(0);
  if (track.level(1) > 0) change.after = track.level(1);
  return change;
}

// Time that is spread over many shapes may stand out only in their sum.
void add_sums_over_shapes(const Runs& runs, double whole, Tracks& tracks, std::set<Key>& changed) {
  Tracks sums = tracks_of(runs, [](const ProfileEntry& entry) { return Key{entry.name, ""}; });
  for (const Key& key : changed_among(sums, whole)) {
    double named = 0;
    for (const Key& one : changed) named += one.first == key.first ? tracks[one].added() : 0;
    if (named / sums[key].added() > 0.5) continue;
    std::erase_if(changed, [&](const Key& one) { return one.first == key.first; });
    tracks[key] = sums[key];
    changed.insert(key);
  }
}

// Largest first: those in the direction of the whole, and then those against it.
std::vector<ProfileChange> ranked(const Tracks& tracks, const std::set<Key>& changed) {
  const auto added = [&](const Key& key) { return tracks.at(key).added(); };
  const auto size = [&](const Key& key) { return std::abs(added(key)); };
  std::vector<Key> keys(changed.begin(), changed.end());
  std::ranges::stable_sort(keys, std::greater(), size);
  keys.resize(std::min(keys.size(), kMostChanges));
  while (!keys.empty() && size(keys.back()) < kLeastOfTheLargest * size(keys[0])) keys.pop_back();
  const double net = std::transform_reduce(keys.begin(), keys.end(), 0.0, std::plus(), added);
  std::ranges::stable_partition(keys,
                                [&](const Key& key) { return (added(key) < 0) == (net < 0); });
  std::vector<ProfileChange> changes;
  changes.reserve(keys.size());
  for (const Key& key : keys) changes.push_back(change_of(key, tracks.at(key)));
  return changes;
}

}  // namespace

ProfileDifference compare_profiles(std::span<const Run* const> before,
                                   std::span<const Run* const> after) {
  const Runs runs{before, after};
  Tracks tracks =
      tracks_of(runs, [](const ProfileEntry& one) { return Key{one.name, one.shapes}; });
  Track whole = tracks_of(runs, [](const ProfileEntry&) { return Key{}; }).at({});
  std::set<Key> changed = changed_among(tracks, whole.level(0));

  ProfileDifference difference{.rounds = static_cast<int>(std::min(before.size(), after.size()))};
  if (const std::optional<Sides<double>> paces = paces_of(runs); paces && !whole.counted) {
    const Track pace{.seconds = *paces, .calls = whole.calls, .counted = true};
    difference.scaled = std::ranges::count(kCalibrating, before.front()->results.format) > 0 ||
                        looks_fixed_in_time(tracks, changed, pace);
    if (difference.scaled) changed = changed_at_equal_work(tracks, whole, pace, changed);
  }
  if (whole.counted) add_sums_over_shapes(runs, whole.level(0), tracks, changed);
  difference.changes = ranked(tracks, changed);
  difference.total_before = whole.level(0);
  difference.total_after = whole.level(1);
  return difference;
}

}  // namespace perfsheriff
