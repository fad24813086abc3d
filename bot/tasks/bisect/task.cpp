// The bisect task: an inquiry for each recipe, whose findings make one answer.

#include <algorithm>
#include <array>
#include <set>

#include "bot/tasks/benches.h"
#include "bot/tasks/bisect/inquiry.h"
#include "bot/tasks/bisect/versions.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

using bisection::CommitRange;
using bisection::Findings;
using bisection::Searcher;

void require_a_range(const CommitRange& range) {
  const Fork& fork = range.fork;
  const std::string good = label_of(range.good);
  const std::string bad = label_of(range.bad);
  if (fork.to_bad.empty()) {
    throw bad_input("{} and {} have no common ancestor. {}", good, bad,
                    fork.shallow ? "The clone is shallow: deepen it with `git fetch --unshallow`"
                                 : "Give two commits of one history");
  }
  if (fork.to_bad.size() > 1) return;
  if (fork.to_good.size() > 1) {
    throw bad_input(
        "the ends are in the wrong order: the bad commit {} is an ancestor of the good commit {}. "
        "Swap them: the good one is the older, also when an improvement is sought",
        bad, good);
  }
  if (bisection::companion_moves(range.good, range.bad).empty()) {
    throw bad_input("both ends are the same commit, {}. Give an older one as the good end", good);
  }
}

// Empty for all that turn up. Unset if these benches have nothing that is asked for.
std::optional<std::vector<Target>> targets_for(Searcher& searcher, const Focus& focus,
                                               std::span<const Bench> benches,
                                               std::span<const Revision> ends) {
  std::vector<Target> targets;
  if (!focus.targets.empty()) {
    std::ranges::copy_if(focus.targets, std::back_inserter(targets), [&](const Target& target) {
      return !narrow_to(benches, {&target, 1}).empty();
    });
  } else {
    // A round to learn their names saves running all other benchmarks in every job.
    const auto discovered = focus.tests == "*" ? std::nullopt : searcher.discover(benches, ends);
    if (!discovered) return targets;
    targets = *discovered;
  }
  return targets.empty() ? std::nullopt : std::optional(targets);
}

// One search for each recipe that has something in focus.
template <class Search>
Bisection search_each_recipe(Searcher& searcher, const Task& task, const Focus& focus,
                             std::span<const Revision> ends, Search search) {
  Findings findings;
  bool searched = false;
  for (const std::vector<Bench>& benches : by_recipe(task.benches)) {
    if (const auto targets = targets_for(searcher, focus, benches, ends)) {
      findings.add(search(benches, *targets));
      searched = true;
    }
  }
  if (!searched) {
    throw bad_input("no benchmark matches '{}' at either end. `*` also stands for `/`",
                    printable(focus.tests));
  }
  return findings.result();
}

Bisection bisect_commits(Searcher& searcher, const Task& task, const BisectRequest& request) {
  CommitRange range{request.good, request.bad};
  for (Revision* end : {&range.good, &range.bad}) {
    if (is_published(*end)) *end = compiled_instead(searcher, by_recipe(task.benches).at(0), *end);
  }
  range.fork = searcher.ask(ForkQuestion{{}, range.good.commit, range.bad.commit});
  require_a_range(range);
  Bisection result =
      search_each_recipe(searcher, task, request.focus, std::array{range.good, range.bad},
                         [&](const auto& benches, const auto& targets) {
                           return search_commits(searcher, benches, targets, range);
                         });
  result.commits = range.fork.to_good.size() + range.fork.to_bad.size() - 2;
  return result;
}

Bisection bisect_versions(Searcher& searcher, const Task& task, const BisectRequest& request) {
  const bisection::Line line = version_line(searcher, request.good, request.bad);
  Bisection result =
      search_each_recipe(searcher, task, request.focus, std::array{request.good, request.bad},
                         [&](const auto& benches, const auto& targets) {
                           return search_versions(searcher, benches, targets, line);
                         });
  result.versions = line.revisions.size() - 1;
  std::set<std::string> counted;
  for (const VersionStep& step : result.version_steps) {
    if (counted.insert(step.after.version).second) result.commits += step.commits.size();
  }
  return result;
}

Bisection bisect(Desk& desk, const BisectRequest& request) {
  Searcher searcher(desk, request);
  Bisection result = is_published(request.good) && is_published(request.bad)
                         ? bisect_versions(searcher, desk.task(), request)
                         : bisect_commits(searcher, desk.task(), request);
  // The largest step turned out to be nobody's fault, so a lesser one is the largest regression.
  if (result.stopped_early && result.culprits.empty() && result.version_steps.empty()) {
    BisectRequest whole = request;
    whole.first = false;
    return bisect(desk, whole);
  }
  result.effort = desk.effort();
  searcher.add_probes(result);
  return result;
}

}  // namespace

std::optional<Bisection> advance_task(Desk& desk, const BisectRequest& request) {
  try {
    return bisect(desk, request);
  } catch (const bisection::Waiting&) {
    return std::nullopt;
  }
}

}  // namespace perfsheriff
