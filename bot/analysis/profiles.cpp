#include "bot/analysis/profiles.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "bot/analysis/call_trees.h"
#include "bot/analysis/kernel_matching.h"
#include "bot/analysis/statistics.h"
#include "core/base/names.h"
#include "core/model/profile.h"
#include "core/model/units.h"

namespace perfsheriff::analysis {
namespace {

// The probability that one comparison of profiles reports any function by chance.
constexpr double kProfileErrorRate = 0.0025;
// A looser level for a function whose call counts differ in every run, since its time only has to
// agree with them.
constexpr double kTailWithCalls = 0.05;
// Two builds lay their code out differently, which alone moves a function by a few percent.
constexpr double kMinRelativeChange = 0.04;
// A change is not worth reporting below these fractions of the run, and of the largest change.
constexpr double kMinShareOfRun = 0.002;
constexpr double kMinShareOfLargest = 0.03;
// A sampler's counts are whole numbers, so equal ones do not mean that there is no noise.
constexpr double kSamplePeriod = 1.0 / 2999;
constexpr double kPythonSamplePeriod = 1.0 / 499;
// With a fixed run time, start-up code looks just like a function that slowed down along with its
// benchmark. Only a function that takes this fraction of the run is taken for the latter.
constexpr double kMoreThanStartUp = 0.4;
constexpr std::size_t kMaxChanges = 20;

// The formats of harnesses that choose their own number of iterations.
constexpr auto kCalibrating =
    names("google-benchmark", "go-bench", "criterion", "cargo-bench", "catch2", "pytest-benchmark",
          "pyperf", "asv", "jmh", "hyperfine", "nvbench");

template <class T>
using Sides = std::array<std::vector<T>, 2>;  // Before and after, with an item for each run.
using Runs = Sides<Run>;

// One function or operator.
struct FunctionTimes {
  Sides<double> seconds;
  Sides<double> calls;
  bool counted = false;
  std::array<std::optional<ProfileEntry>, 2> merged;  // Each side's entries, for all but the times.

  double sample_period() const {
    if (counted) return 0;
    return merged[1] && merged[1]->activity == Activity::Python ? kPythonSamplePeriod
                                                                : kSamplePeriod;
  }
  double level(std::size_t side) const { return median_of(seconds.at(side)); }
  double added() const { return level(1) - level(0); }
};

using Key = std::pair<std::string_view, std::string_view>;  // A name, and its shapes.
using FunctionTable = std::map<Key, FunctionTimes>;

// Sums the profiles' entries, grouped by the key that `key_of` gives each.
template <class KeyOf>
FunctionTable sum_entries(const Runs& runs, KeyOf key_of) {
  const Sides<double> zeros{std::vector<double>(runs[0].size()),
                            std::vector<double>(runs[1].size())};
  FunctionTable functions;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < runs[side].size(); ++run) {
      for (const ProfileEntry& entry : runs[side][run].profile.entries) {
        FunctionTimes& function = functions[key_of(entry)];
        if (function.seconds[0].empty()) function.seconds = function.calls = zeros;
        function.seconds[side][run] += entry.self_seconds;
        function.calls[side][run] += static_cast<double>(entry.calls.value_or(0));
        function.counted |= entry.calls.has_value();
        if (std::optional<ProfileEntry>& merged = function.merged[side]) {
          merge_into(*merged, entry);
        } else {
          merged = entry;
        }
      }
    }
  }
  return functions;
}

bool calls_differ(const FunctionTimes& function) {
  const auto& [before, after] = function.calls;
  return std::ranges::max(before) < std::ranges::min(after) ||
         std::ranges::max(after) < std::ranges::min(before);
}

// Yuen's test, at the one-sided level `tail`.
bool is_significant(const FunctionTimes& function, double tail) {
  std::array<double, 2> means{};
  std::array<double, 2> variances{};  // Of the means.
  double welch_denominator = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<double> values = function.seconds[side];
    if (std::ssize(values) < kFewestProfiles) return false;
    std::ranges::sort(values);
    const std::size_t kept = values.size() - values.size() / 4;
    std::ranges::fill(std::span(values).subspan(kept), values[kept - 1]);
    const double floor = function.sample_period() * function.sample_period();
    const double squares =
        std::max(variance_of(values), floor) * static_cast<double>(values.size() - 1);
    means[side] = mean_of(std::span(values).first(kept));
    variances[side] = squares / static_cast<double>(kept * (kept - 1));
    welch_denominator += variances[side] * variances[side] / static_cast<double>(kept - 1);
  }
  const double variance = variances[0] + variances[1];
  const double move = std::abs(means[1] - means[0]);
  if (welch_denominator == 0) return move > 0;
  if (calls_differ(function)) tail = kTailWithCalls;
  return move > critical_t(variance * variance / welch_denominator, tail) * std::sqrt(variance);
}

std::set<Key> changed_among(const FunctionTable& functions, double whole) {
  const auto matters = [&](const FunctionTable::value_type& one) {
    const auto& [key, function] = one;
    return !key.first.empty() &&
           std::max(function.level(0), function.level(1)) > kMinShareOfRun * whole;
  };
  const auto tests = static_cast<double>(std::ranges::count_if(functions, matters));
  std::set<Key> changed;
  for (const auto& one : functions) {
    const auto& [key, function] = one;
    const double least = std::max(kMinRelativeChange * function.level(0), kMinShareOfRun * whole);
    if (matters(one) && std::abs(function.added()) > least &&
        is_significant(function, kProfileErrorRate / 2 / tests)) {
      changed.insert(key);
    }
  }
  return changed;
}

// Each run's pace: the geometric mean of the benchmark times that all runs report. Unset if there
// are none.
std::optional<Sides<double>> paces_of(const Runs& runs) {
  std::map<Key, Sides<double>> logarithms;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Run& run : runs[side]) {
      for (const Measurement& one : run.results.measurements) {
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

// Whether the harness seems to run for a fixed time. With fixed work, the changed functions
// together would have grown as the benchmark did.
bool looks_fixed_in_time(const FunctionTable& functions, const std::set<Key>& moved,
                         const FunctionTimes& pace) {
  const double growth = pace.added() / pace.level(0);
  if (moved.empty() || std::abs(growth) < kMinRelativeChange ||
      !is_significant(pace, kProfileErrorRate)) {
    return false;
  }
  double before = 0;
  double added = 0;
  for (const Key& key : moved) {
    before += functions.at(key).level(0);
    added += functions.at(key).added();
  }
  return added / growth < before / 4;
}

// Adds the counted functions whose time for each call has changed. In a fixed time, their total may
// well stay the same.
void add_slower_calls(FunctionTable functions, double whole, std::set<Key>& moved) {
  std::erase_if(functions, [](const auto& one) { return !one.second.counted; });
  for (auto& [key, function] : functions) {
    const double usual_calls = median_of(function.calls[0]);
    for (std::size_t side = 0; side < 2; ++side) {
      for (std::size_t run = 0; run < function.calls[side].size(); ++run) {
        double& calls = function.calls[side][run];
        if (calls > 0) function.seconds[side][run] *= usual_calls / calls;
        calls = usual_calls;
      }
    }
  }
  moved.merge(changed_among(functions, whole));
}

// Whether counted calls rule out a fixed time: the slower build made as many, or made more and
// took longer for them.
bool calls_show_fixed_work(const FunctionTimes& whole, const FunctionTimes& pace) {
  if (!whole.counted) return false;
  const double more_calls = median_of(whole.calls[1]) - median_of(whole.calls[0]);
  return !calls_differ(whole) || (more_calls * pace.added() > 0 &&
                                  std::abs(whole.added()) > kMinRelativeChange * whole.level(0));
}

// Scales each run so that `whole` grows as the pace does.
void scale_to_equal_work(Runs& runs, const FunctionTimes& whole, const FunctionTimes& pace) {
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < runs[side].size(); ++run) {
      const double factor =
          pace.seconds[side][run] * whole.level(0) / pace.level(0) / whole.seconds[side][run];
      if (!std::isfinite(factor)) continue;
      Profile& profile = runs[side][run].profile;
      for (ProfileEntry& entry : profile.entries) {
        entry.self_seconds *= factor;
        if (entry.calls) entry.calls = std::llround(static_cast<double>(*entry.calls) * factor);
      }
      for (CallNode& node : profile.call_tree) node.seconds *= factor;
    }
  }
}

// The functions that have changed, in profiles that were scaled to equal work.
std::set<Key> changed_at_equal_work(FunctionTable& functions, const FunctionTimes& whole,
                                    const FunctionTimes& pace, const std::set<Key>& moved) {
  std::set<Key> changed = changed_among(functions, whole.level(0));
  // The scale is an average over the run's benchmarks, so the helpers of the slower benchmark seem
  // to get faster. Drop such changes.
  std::erase_if(changed,
                [&](const Key& key) { return functions[key].added() * pace.added() <= 0; });
  const bool any_certain =
      std::ranges::any_of(changed, [&](auto& key) { return moved.contains(key); });
  std::erase_if(changed, [&](const Key& key) {
    const bool dominates = functions[key].level(0) > kMoreThanStartUp * whole.level(0);
    return !moved.contains(key) && (any_certain || !dominates);
  });
  return changed;
}

ProfileChange change_of(const Key& key, const FunctionTimes& function) {
  ProfileChange change{.name = std::string(key.first), .shapes = std::string(key.second)};
  if (function.counted) {
    change.calls_before = std::llround(median_of(function.calls[0]));
    change.calls_after = std::llround(median_of(function.calls[1]));
  }
  if (function.level(0) > 0) change.before = function.level(0);
  if (function.level(1) > 0) change.after = function.level(1);
  const auto& [before, after] = function.merged;
  if (before) change.launch_before = before->launch;
  if (after) change.launch_after = after->launch;
  ProfileEntry either = after.value_or(before.value_or(ProfileEntry()));
  if (before) merge_into(either, *before);
  change.activity = either.activity;
  change.binary = either.binary;
  change.source = either.source;
  return change;
}

// Time that is spread over many shapes may stand out only in their sum.
void add_sums_over_shapes(const Runs& runs, double whole, FunctionTable& functions,
                          std::set<Key>& changed) {
  FunctionTable sums =
      sum_entries(runs, [](const ProfileEntry& entry) { return Key{entry.name, ""}; });
  for (const Key& key : changed_among(sums, whole)) {
    double named = 0;
    for (const Key& one : changed) named += one.first == key.first ? functions[one].added() : 0;
    if (named / sums[key].added() > 0.5) continue;
    std::erase_if(changed, [&](const Key& one) { return one.first == key.first; });
    functions[key] = sums[key];
    changed.insert(key);
  }
}

// Largest first: those in the direction of the whole, and then those against it.
std::vector<ProfileChange> ranked(const FunctionTable& functions, const std::set<Key>& changed) {
  const auto added = [&](const Key& key) { return functions.at(key).added(); };
  const auto size = [&](const Key& key) { return std::abs(added(key)); };
  std::vector<Key> keys(changed.begin(), changed.end());
  std::ranges::stable_sort(keys, std::greater(), size);
  keys.resize(std::min(keys.size(), kMaxChanges));
  while (!keys.empty() && size(keys.back()) < kMinShareOfLargest * size(keys[0])) keys.pop_back();
  const double net = std::transform_reduce(keys.begin(), keys.end(), 0.0, std::plus(), added);
  std::ranges::stable_partition(keys,
                                [&](const Key& key) { return (added(key) < 0) == (net < 0); });
  std::vector<ProfileChange> changes;
  changes.reserve(keys.size());
  for (const Key& key : keys) changes.push_back(change_of(key, functions.at(key)));
  return changes;
}

FunctionTable by_name_and_shapes(const Runs& runs) {
  return sum_entries(runs, [](const ProfileEntry& one) { return Key{one.name, one.shapes}; });
}

// The sum of the entries for which `selects` holds.
template <class Selects>
FunctionTimes sum_where(const Runs& runs, Selects selects) {
  FunctionTable sums = sum_entries(
      runs, [&](const ProfileEntry& one) { return Key{selects(one) ? "" : "other", ""}; });
  return std::move(sums[{}]);
}

FunctionTimes sum_of_all(const Runs& runs) {
  return sum_where(runs, [](const ProfileEntry&) { return true; });
}

void add_gpu_times(const Runs& runs, ProfileDifference& difference) {
  std::map<Activity, FunctionTimes> sums;
  for (const Activity activity : {Activity::Kernel, Activity::Copy, Activity::GpuIdle}) {
    sums[activity] =
        sum_where(runs, [&](const ProfileEntry& one) { return one.activity == activity; });
  }
  // Only Nsight Systems gives idle time.
  if (sums[Activity::GpuIdle].seconds[0].empty()) return;
  const auto time_on = [&](std::size_t side) {
    const auto level = [&](Activity activity) {
      return sums[activity].seconds[side].empty() ? 0 : sums[activity].level(side);
    };
    return GpuTime{level(Activity::Kernel), level(Activity::Copy), level(Activity::GpuIdle)};
  };
  difference.gpu_before = time_on(0);
  difference.gpu_after = time_on(1);
}

void add_call_tree(const Runs& runs, const FunctionTable& functions,
                   ProfileDifference& difference) {
  CallTrees trees;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Run& run : runs[side]) {
      if (!run.profile.call_tree.empty()) trees[side].push_back(run.profile.call_tree);
    }
  }
  difference.call_tree = merge_call_trees(trees);
  const auto described = [&](std::string_view name) {
    const auto function = functions.find({name, ""});
    return function == functions.end() ? ProfileChange()
                                       : change_of(function->first, function->second);
  };
  const auto is_ours = [&](std::string_view name) {
    const ProfileChange function = described(name);
    return !function.binary.empty() || !function.source.empty();
  };
  for (ProfileChange& change : difference.changes) {
    change.caller = find_caller(trees, change.name, is_ours);
    if (!change.caller) continue;
    change.caller->binary = described(change.caller->name).binary;
    change.caller->source = described(change.caller->name).source;
  }
}

// Compares profiles in which no time is counted twice.
ProfileDifference compare_view(Runs runs) {
  FunctionTable functions = by_name_and_shapes(runs);
  FunctionTimes whole = sum_of_all(runs);
  std::set<Key> changed = changed_among(functions, whole.level(0));

  ProfileDifference difference{.rounds =
                                   static_cast<int>(std::min(runs[0].size(), runs[1].size()))};
  if (const std::optional<Sides<double>> paces = paces_of(runs)) {
    const FunctionTimes pace{.seconds = *paces, .calls = {{{0}, {0}}}, .counted = true};
    std::set<Key> moved = changed;
    add_slower_calls(functions, whole.level(0), moved);
    difference.scaled = !calls_show_fixed_work(whole, pace) &&
                        (std::ranges::count(kCalibrating, runs[0][0].results.format) > 0 ||
                         looks_fixed_in_time(functions, moved, pace));
    if (difference.scaled) {
      scale_to_equal_work(runs, whole, pace);
      functions = by_name_and_shapes(runs);
      whole = sum_of_all(runs);
      changed = changed_at_equal_work(functions, whole, pace, moved);
    }
  }
  if (whole.counted && !difference.scaled) {
    add_sums_over_shapes(runs, whole.level(0), functions, changed);
  }
  difference.changes = ranked(functions, changed);
  difference.total_before = whole.level(0);
  difference.total_after = whole.level(1);
  add_gpu_times(runs, difference);
  add_call_tree(runs, functions, difference);
  return difference;
}

// The runs with only their Python functions, or with only the others. Drops runs that have none.
std::vector<Run> view_of(std::span<const Run* const> runs, bool python) {
  std::vector<Run> view;
  for (const Run* run : runs) {
    Profile profile{run->profile.entries};
    std::erase_if(profile.entries, [&](const ProfileEntry& entry) {
      return (entry.activity == Activity::Python) != python;
    });
    if (profile.entries.empty()) continue;
    profile.call_tree = python ? run->profile.python_call_tree : run->profile.call_tree;
    view.push_back({.results = run->results, .profile = std::move(profile)});
  }
  return view;
}

// Whether most of the change is in the build's own machine code, and not in an interpreter or a
// library that the build only calls.
bool is_in_build(const ProfileDifference& difference) {
  double inside = 0;
  double outside = 0;
  for (const ProfileChange& change : difference.changes) {
    (change.binary.empty() ? outside : inside) +=
        std::abs(change.after.value_or(0) - change.before.value_or(0));
  }
  return inside > outside;
}

}  // namespace

ProfileDifference compare_profiles(std::span<const Run* const> before,
                                   std::span<const Run* const> after) {
  Runs native{view_of(before, false), view_of(after, false)};
  const std::map<std::string, std::string> old_names = match_kernels(native[0], native[1]);
  ProfileDifference difference = compare_view(std::move(native));
  for (ProfileChange& change : difference.changes) {
    const auto old_name = old_names.find(change.name);
    if (old_name != old_names.end()) change.name_before = old_name->second;
  }
  Runs python{view_of(before, true), view_of(after, true)};
  if (std::min(std::ssize(python[0]), std::ssize(python[1])) < kFewestProfiles) {
    difference.remark = after.back()->profile.remark;
  } else if (!is_in_build(difference)) {
    ProfileDifference in_python = compare_view(std::move(python));
    if (!in_python.changes.empty()) difference = std::move(in_python);
  }
  return difference;
}

}  // namespace perfsheriff::analysis
