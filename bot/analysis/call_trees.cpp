#include "bot/analysis/call_trees.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "bot/analysis/statistics.h"
#include "core/model/profile.h"

namespace perfsheriff::analysis {
namespace {

constexpr std::size_t kMostMergedNodes = 400;
// A caller is followed only if it has this share of the function's change.
constexpr double kMostOfChange = 0.7;
// The other callers show that the function is as fast as before only if they had this share of its
// time, and changed by at most this fraction of what a slower function would have caused.
constexpr double kEnoughOtherCalls = 0.1;
constexpr double kOthersUnchanged = 1.0 / 3;
constexpr double kCallerTail = 0.005;
constexpr std::size_t kFewestTrees = 3;
// A run counts as truncated if stacks without their callers hold more than this share of all its
// time, or of the time of the function whose caller is sought.
constexpr double kMostTruncatedOfRun = 0.05;
constexpr double kMostTruncatedOfFunction = 0.5;

using CallStack = std::vector<std::string_view>;

// Calls `visit` with each node's stack, outermost first, and its self time.
template <class Visit>
void for_each_stack(const std::vector<CallNode>& tree, Visit visit) {
  CallStack stack;
  std::vector<double> self_times;
  const auto return_to = [&](int depth) {
    for (; std::ssize(stack) > std::max(depth, 0); stack.pop_back(), self_times.pop_back()) {
      visit(stack, std::max(self_times.back(), 0.0));
    }
  };
  for (const CallNode& node : tree) {
    return_to(node.depth);
    if (!self_times.empty()) self_times.back() -= node.seconds;
    stack.push_back(node.name);
    self_times.push_back(node.seconds);
  }
  return_to(0);
}

// The functions that have a caller in any tree. The kernel's are left out, since they also run
// with no program above them.
std::set<std::string_view> called_functions(const CallTrees& trees) {
  std::set<std::string_view> called;
  for (const auto& side : trees) {
    for (const std::vector<CallNode>& tree : side) {
      for (const CallNode& node : tree) {
        if (node.depth > 0 && !node.name.ends_with(" [kernel]")) called.insert(node.name);
      }
    }
  }
  return called;
}

// Keeps the runs whose stacks are complete or, if a build has none, those that are truncated alike.
// It judges by the stacks that end in `function`, or else by all. Empty if neither kind of run is
// on both sides.
//
// perf 6.1 cannot unwind through libc if the process had it at a lower address before an `exec`,
// which is a matter of chance. In such a run, `malloc` has no caller.
CallTrees comparable_runs(const CallTrees& trees, std::optional<std::string_view> function) {
  const std::set<std::string_view> called = called_functions(trees);
  const double most_truncated = function ? kMostTruncatedOfFunction : kMostTruncatedOfRun;
  CallTrees complete;
  CallTrees truncated;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const std::vector<CallNode>& tree : trees[side]) {
      double all = 0;
      double without_callers = 0;
      for_each_stack(tree, [&](const CallStack& stack, double seconds) {
        if (function && stack.back() != *function) return;
        all += seconds;
        if (called.contains(stack.front())) without_callers += seconds;
      });
      (without_callers > most_truncated * all ? truncated : complete)[side].push_back(tree);
    }
  }
  if (!complete[0].empty() && !complete[1].empty()) return complete;
  if (!truncated[0].empty() && !truncated[1].empty()) return truncated;
  return {};
}

// A function's self time under one stack, in one run.
struct CalledTime {
  CallStack callers;  // Nearest first.
  std::size_t side = 0;
  std::size_t run = 0;
  double seconds = 0;
};

// Before and after, a time for each run.
struct RunTimes {
  std::array<std::vector<double>, 2> seconds;

  explicit RunTimes(const CallTrees& trees)
      : seconds{std::vector<double>(trees[0].size()), std::vector<double>(trees[1].size())} {}
  void add(const CalledTime& time) { seconds.at(time.side)[time.run] += time.seconds; }
  double before() const { return mean_of(seconds[0]); }
  double added() const { return mean_of(seconds[1]) - before(); }
};

// Whether only the `part` of a function's time under one caller has changed. The test is on that
// part's share of each run, which a burst of noise leaves alone.
bool changed_alone(const RunTimes& part, const RunTimes& all) {
  const double others = all.before() - part.before();
  if (others <= kEnoughOtherCalls * all.before()) return false;
  const double if_slower = all.added() * others / all.before();
  if (std::abs(all.added() - part.added()) > kOthersUnchanged * std::abs(if_slower)) return false;
  std::array<std::vector<double>, 2> shares;
  double variance = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < all.seconds[side].size(); ++run) {
      const double whole = all.seconds[side][run];
      if (whole > 0) shares[side].push_back(part.seconds[side][run] / whole);
    }
    if (shares[side].size() < kFewestTrees) return false;
    variance += variance_of(shares[side]) / static_cast<double>(shares[side].size());
  }
  const auto freedom = static_cast<double>(shares[0].size() + shares[1].size() - 2);
  return std::abs(mean_of(shares[1]) - mean_of(shares[0])) >
         critical_t(freedom, kCallerTail) * std::sqrt(variance);
}

}  // namespace

std::vector<CallNodeChange> merge_call_trees(const CallTrees& all_runs) {
  CallTrees trees = comparable_runs(all_runs, std::nullopt);
  // The builds may really differ so, for example if only one has stacks too deep to record.
  if (trees[0].empty()) trees = all_runs;
  if (trees[0].empty() || trees[1].empty()) return {};
  CallTreeBuilder both;
  std::array<std::map<CallStack, double>, 2> self_times;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const std::vector<CallNode>& tree : trees[side]) {
      for_each_stack(tree, [&](const CallStack& stack, double seconds) {
        const double mean = seconds / static_cast<double>(trees[side].size());
        both.add(stack, mean);
        self_times[side][stack] += mean;
      });
    }
  }
  // In the map, a stack is followed by all that start with it.
  const auto total = [&](std::size_t side, const CallStack& stack) {
    double seconds = 0;
    for (auto one = self_times[side].lower_bound(stack);
         one != self_times[side].end() &&
         std::ranges::mismatch(stack, one->first).in1 == stack.end();
         ++one) {
      seconds += one->second;
    }
    return seconds;
  };
  const std::vector<CallNode> largest = both.tree(kMostMergedNodes);
  std::vector<CallNodeChange> merged;
  CallStack stack;
  for (const CallNode& node : largest) {
    stack.resize(static_cast<std::size_t>(node.depth));
    stack.push_back(node.name);
    merged.push_back({node.name, node.depth, total(0, stack), total(1, stack)});
  }
  return merged;
}

std::optional<Caller> find_caller(const CallTrees& all_runs, std::string_view function,
                                  const std::function<bool(std::string_view)>& is_ours) {
  const CallTrees trees = comparable_runs(all_runs, function);
  if (trees[0].empty()) return std::nullopt;
  std::vector<CalledTime> times;
  RunTimes all(trees);
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t run = 0; run < trees[side].size(); ++run) {
      for_each_stack(trees[side][run], [&](const CallStack& stack, double seconds) {
        if (stack.back() != function) return;
        times.push_back({CallStack(stack.rbegin(), stack.rend()), side, run, seconds});
        std::erase(times.back().callers, function);
        all.add(times.back());
      });
    }
  }
  if (all.added() == 0) return std::nullopt;
  std::optional<Caller> nearest;
  for (std::size_t level = 0;; ++level) {
    std::map<std::string_view, RunTimes> by_caller;
    std::erase_if(times, [&](const CalledTime& time) { return time.callers.size() <= level; });
    for (const CalledTime& time : times) {
      by_caller.try_emplace(time.callers[level], trees).first->second.add(time);
    }
    const auto share = [&](const auto& one) { return one.second.added() / all.added(); };
    const auto largest = std::ranges::max_element(by_caller, {}, share);
    if (largest == by_caller.end() || share(*largest) < kMostOfChange) return nearest;
    const std::string_view name = largest->first;
    if (is_ours(name)) {
      if (changed_alone(largest->second, all))
        return Caller{.name = std::string(name), .alone = true};
      if (!nearest) nearest = Caller{.name = std::string(name)};
    }
    std::erase_if(times, [&](const CalledTime& time) { return time.callers[level] != name; });
  }
}

}  // namespace perfsheriff::analysis
