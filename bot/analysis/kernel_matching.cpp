#include "bot/analysis/kernel_matching.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/base/numbers.h"
#include "core/model/profile.h"

namespace perfsheriff::analysis {
namespace {

// The costs of an alignment. A pair always costs less than leaving both of its kernels out.
constexpr double kUnpairedCost = 1;
constexpr double kMostTimeCost = 1;
constexpr double kSettingCost = 0.2;
// Between equal alignments, prefer the one that renames less.
constexpr double kRenameCost = 0.001;

struct NumberedKernel {
  std::string name;
  int number = 0;
  LaunchSettings launch;
  std::set<std::string> shapes;  // Without the kernel's own name.
  double seconds = 0;            // Medians over the runs.
  double calls = 0;
};
using Kernels = std::vector<NumberedKernel>;
using KernelPairs = std::vector<std::pair<std::string, std::string>>;

// PyTorch labels a kernel with the operator that launched it, and Inductor gives that operator the
// kernel's name.
std::string_view launcher_in(std::string_view shapes) { return shapes.substr(0, shapes.find(' ')); }

// Each stem's kernels, in the order of their numbers.
std::map<std::string, Kernels> kernels_by_stem(std::span<const Run> runs) {
  struct Sums {
    ProfileEntry merged;
    std::set<std::string> shapes;
    std::vector<double> seconds, calls;
  };
  std::map<std::string, Sums> by_name;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const ProfileEntry& entry : runs[run].profile.entries) {
      if (entry.activity != Activity::Kernel && !is_generated_kernel(entry.name)) continue;
      if (!split_number(entry.name).number) continue;
      const std::vector<double> zeros(runs.size());
      Sums& sums = by_name.try_emplace(entry.name, Sums{entry, {}, zeros, zeros}).first->second;
      merge_into(sums.merged, entry);
      const bool own_name = launcher_in(entry.shapes) == entry.name;
      sums.shapes.insert(entry.shapes.substr(own_name ? entry.name.size() : 0));
      sums.seconds[run] += entry.self_seconds;
      sums.calls[run] += static_cast<double>(entry.calls.value_or(0));
    }
  }
  std::map<std::string, Kernels> by_stem;
  for (const auto& [name, sums] : by_name) {
    const NumberedName parts = split_number(name);
    by_stem[std::string(parts.stem)].push_back({name, parts.number.value_or(0), sums.merged.launch,
                                                sums.shapes, median_of(sums.seconds),
                                                median_of(sums.calls)});
  }
  for (auto& [stem, kernels] : by_stem) {
    std::ranges::stable_sort(kernels, {}, &NumberedKernel::number);
  }
  return by_stem;
}

// Counts the differences that tell kernels apart. Registers are left out, since they often change
// when a kernel gets slower.
int launch_differences(const NumberedKernel& one, const NumberedKernel& other) {
  return static_cast<int>(std::ranges::count(
      std::array{one.calls == other.calls, one.launch.grid == other.launch.grid,
                 one.launch.block == other.launch.block, one.shapes == other.shapes},
      false));
}

double pair_cost(const NumberedKernel& one, const NumberedKernel& other) {
  const double time = one.seconds > 0 && other.seconds > 0
                          ? std::abs(std::log(one.seconds / other.seconds))
                          : kMostTimeCost;
  return std::min(time, kMostTimeCost) + kSettingCost * launch_differences(one, other) +
         (one.name == other.name ? 0 : kRenameCost);
}

// Moves each pair for which `same` holds, and holds for no other kernel, from the lists to `pairs`.
template <class Same>
void take_unique_pairs(Kernels& before, Kernels& after, KernelPairs& pairs, Same same) {
  std::set<std::string> old_names;
  std::set<std::string> new_names;
  for (const NumberedKernel& one : before) {
    const auto like_it = [&](const NumberedKernel& other) { return same(one, other); };
    if (std::ranges::count_if(before, like_it) != 1 || std::ranges::count_if(after, like_it) != 1) {
      continue;
    }
    pairs.emplace_back(one.name, std::ranges::find_if(after, like_it)->name);
    old_names.insert(one.name);
    new_names.insert(pairs.back().second);
  }
  std::erase_if(before, [&](const NumberedKernel& one) { return old_names.contains(one.name); });
  std::erase_if(after, [&](const NumberedKernel& one) { return new_names.contains(one.name); });
}

// The cheapest pairing that keeps the order of both lists (Needleman-Wunsch).
void align_in_order(const Kernels& before, const Kernels& after, KernelPairs& pairs) {
  // cost[i][j] is for the first i and the first j kernels.
  std::vector cost(before.size() + 1, std::vector<double>(after.size() + 1));
  const auto paired = [&](std::size_t i, std::size_t j) {
    return cost[i - 1][j - 1] + pair_cost(before[i - 1], after[j - 1]);
  };
  for (std::size_t i = 0; i <= before.size(); ++i) {
    for (std::size_t j = 0; j <= after.size(); ++j) {
      cost[i][j] =
          i == 0 || j == 0
              ? kUnpairedCost * static_cast<double>(i + j)
              : std::min(paired(i, j), std::min(cost[i - 1][j], cost[i][j - 1]) + kUnpairedCost);
    }
  }
  for (std::size_t i = before.size(), j = after.size(); i > 0 && j > 0;) {
    if (paired(i, j) <= std::min(cost[i - 1][j], cost[i][j - 1]) + kUnpairedCost) {
      pairs.emplace_back(before[--i].name, after[--j].name);
    } else if (cost[i - 1][j] < cost[i][j - 1]) {
      --i;
    } else {
      --j;
    }
  }
}

KernelPairs pair_kernels(Kernels before, Kernels after) {
  KernelPairs pairs;
  // In a name that a person chose, such as "stage_2", the number is part of the name.
  if (!is_generated_kernel(before.front().name)) {
    take_unique_pairs(before, after, pairs,
                      [](const auto& one, const auto& other) { return one.name == other.name; });
  }
  take_unique_pairs(before, after, pairs, [](const auto& one, const auto& other) {
    return launch_differences(one, other) == 0;
  });
  align_in_order(before, after, pairs);
  return pairs;
}

}  // namespace

std::map<std::string, std::string> match_kernels(std::span<Run> before,
                                                 std::span<const Run> after) {
  std::map<std::string, Kernels> later = kernels_by_stem(after);
  std::map<std::string, std::string, std::less<>> new_names;
  std::map<std::string, std::string> old_names;
  for (const auto& [stem, kernels] : kernels_by_stem(before)) {
    // Another kernel may have taken the name of one that is gone.
    for (const NumberedKernel& one : kernels) {
      if (std::ranges::count(later[stem], one.name, &NumberedKernel::name) > 0) {
        new_names[one.name] = one.name + " (removed)";
      }
    }
    for (const auto& [old_name, new_name] : pair_kernels(kernels, later[stem])) {
      new_names[old_name] = new_name;
      if (old_name != new_name) old_names[new_name] = old_name;
    }
  }
  for (Run& run : before) {
    for (ProfileEntry& entry : run.profile.entries) {
      if (const auto name = new_names.find(entry.name); name != new_names.end()) {
        entry.name = name->second;
      }
      if (const auto name = new_names.find(launcher_in(entry.shapes)); name != new_names.end()) {
        entry.shapes.replace(0, name->first.size(), name->second);
      }
    }
  }
  return old_names;
}

}  // namespace perfsheriff::analysis
