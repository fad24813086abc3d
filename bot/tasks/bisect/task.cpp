// The bisect task: an inquiry for each recipe, whose findings make one answer.

#include <algorithm>
#include <array>

#include "bot/tasks/benches.h"
#include "bot/tasks/bisect/inquiry.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

using bisection::Findings;
using bisection::Inquiry;
using bisection::Searcher;

void require_a_range(const BisectRequest& request, const Fork& fork) {
  const std::string good = label_of(request.good);
  const std::string bad = label_of(request.bad);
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
  if (bisection::companion_moves(request.good, request.bad).empty()) {
    throw bad_input("both ends are the same commit, {}. Give an older one as the good end", good);
  }
}

// Empty for all that turn up. Unset if these benches have nothing that is asked for.
std::optional<std::vector<Target>> targets_for(Searcher& searcher, const Focus& focus,
                                               std::span<const Bench> benches) {
  std::vector<Target> targets;
  if (!focus.targets.empty()) {
    std::ranges::copy_if(focus.targets, std::back_inserter(targets), [&](const Target& target) {
      return !narrow_to(benches, {&target, 1}).empty();
    });
  } else {
    // A round to learn their names saves running all other benchmarks in every job.
    const auto discovered = focus.tests == "*" ? std::nullopt : searcher.discover(benches);
    if (!discovered) return targets;
    targets = *discovered;
  }
  return targets.empty() ? std::nullopt : std::optional(targets);
}

bool holds_on(Searcher& searcher, std::span<const Bench> clean, const Culprit& culprit) {
  const auto outcome = searcher.search(
      clean, std::array{culprit.before, culprit.after}, searcher.targets_of(culprit.effects),
      {"confirming " + short_sha(culprit.commits.back().sha) + " on clean builds"});
  return std::ranges::all_of(culprit.effects, [&](const Comparison& effect) {
    return bisection::echo_of(effect, outcome.steps) != nullptr;
  });
}

// What an incremental build holds depends on what was built there before. If that has misled the
// search once, none of it can be trusted.
Findings inquire(Searcher& searcher, const BisectRequest& request, const Fork& fork,
                 std::vector<Bench> benches, const std::vector<Target>& targets) {
  Findings findings = Inquiry(searcher, benches, targets).run(fork, request.good, request.bad);
  if (!benches[0].recipe.incremental) return findings;
  for (Bench& bench : benches) bench.recipe.incremental = false;
  const auto holds = [&](const Culprit& culprit) { return holds_on(searcher, benches, culprit); };
  if (std::ranges::all_of(findings.culprits(), holds)) return findings;

  findings = Inquiry(searcher, benches, targets).run(fork, request.good, request.bad);
  findings.note("What incremental builds showed was not confirmed, so clean builds were searched");
  return findings;
}

Bisection bisect(Desk& desk, const BisectRequest& request) {
  Searcher searcher(desk, request);
  const Fork fork = searcher.ask(ForkQuestion{{}, request.good.commit, request.bad.commit});
  require_a_range(request, fork);

  Findings findings;
  bool searched = false;
  for (const std::vector<Bench>& benches : by_recipe(desk.task().benches)) {
    if (const auto targets = targets_for(searcher, request.focus, benches)) {
      findings.add(inquire(searcher, request, fork, benches, *targets));
      searched = true;
    }
  }
  if (!searched) {
    throw bad_input("no benchmark matches '{}' at either end. `*` also stands for `/`",
                    printable(request.focus.tests));
  }
  Bisection result = findings.result();
  result.commits = fork.to_good.size() + fork.to_bad.size() - 2;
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
