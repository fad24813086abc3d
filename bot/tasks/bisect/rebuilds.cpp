#include "bot/tasks/bisect/rebuilds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "bot/tasks/bisect/effects.h"
#include "bot/tasks/bisect/evidence.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/numbers.h"

namespace perfsheriff::bisection {
namespace {

// A rebuild agrees if it differs from the first build by less than this fraction of the step.
constexpr double kAgreement = 0.4;
constexpr int kMaxRoundsPerJob = 6;
// A rebuild that still differs after this many times the runs that should classify it is handed to
// the engine, which costs more runs.
constexpr int kRebuildRunsFactor = 4;
constexpr int kRoundsOfUnknownNoise = 2;

// Rebuilds beyond those that the confidence needs may take this share of the budget.
constexpr double kShareOfBudget = 0.25;

// This many further builds must agree with a rebuild before an outside change is accepted.
constexpr int kConfirmingCopies = 1;
constexpr int kConfirmingCopiesIfCheap = 5;
constexpr Duration kCheapBuild = 1min;
// From this cost on, a likely culprit needs fewer rebuilds at a terminal (see support.h).
constexpr Duration kSlowBuild = 5min;

std::string label_of_rebuilds(const Build& original, const SeriesKey& key) {
  return fmt::format("rebuilds of {} for {} {} {} {}", key_of(original), key.suite,
                     label_of(key.cell), key.name, key.metric);
}

double size_of_step(const Comparison& change) {
  return change_size(is_a_percentage(change) ? change.change : std::nullopt);
}

// For each round that ran both, the difference between the copy and the original (position 0), as a
// fraction of the step. If the step is a failure, the copy must fail or work as the original does.
std::vector<double> relative_offsets(Position copy, const Evidence& evidence,
                                     const Comparison& change, int warm_up) {
  std::vector<double> offsets;
  for (const JobEvidence& job : evidence.jobs()) {
    for (const ObservedRound& round : job.rounds) {
      const auto first = std::ranges::find(round, Position{0}, &ObservedRun::position);
      const auto again = std::ranges::find(round, copy, &ObservedRun::position);
      if (first == round.end() || again == round.end() || again->age < warm_up) continue;
      const Observation& one = first->observations[0];
      const Observation& other = again->observations[0];
      if (!change.before || !change.after) {
        offsets.push_back(one.kind == other.kind ? 0 : 1);
      } else if (one.kind == Observation::Kind::Value && other.kind == Observation::Kind::Value) {
        offsets.push_back((*other.value - *one.value) / (*change.after - *change.before));
      } else {
        offsets.push_back(1);  // A crash does not show that two builds are equally fast.
      }
    }
  }
  return offsets;
}

bool agrees(const RebuildResult& result) { return std::holds_alternative<std::monostate>(result); }

}  // namespace

const BuildLog::Success* Rebuilds::made(const Revision& revision) const {
  const Recipe& recipe = query_.cells[0].recipe;
  return context_.log_of(recipe).made(key_of({recipe, revision}));
}

bool Rebuilds::is_kept(Position position) const {
  const BuildLog::Success* build = made(query_.sequence[position]);
  return build != nullptr && build->first->batch != context_.task_context().batch();
}

bool Rebuilds::are_cheap() const {
  return context_.estimate_costs(query_.cells).build.value_or(0s) < kCheapBuild;
}

Revision Rebuilds::copy_of(const Revision& original, int number) const {
  Revision copy = original;
  copy.copy =
      fmt::format("{} {} rebuild {}", original.copy, context_.task_context().batch(), number);
  return copy;
}

std::vector<SuiteCell> Rebuilds::cells_for(const RebuildTest& test) const {
  return tasks::narrow_to(query_.cells, std::array{SeriesThreshold{test.change.series}});
}

// The rebuilds that make the two sides alternate in time. The side that was built first needs a
// build that is later than the other side's.
BuildCounts Rebuilds::needed_to_alternate(const ChangePoint& step) const {
  const auto made_at = [&](Position position) {
    return made(query_.sequence[position])->first->made_at;
  };
  const auto copies_for = [&](std::span<const Position> side, Position own, Position other) {
    const auto is_later = [&](Position position) {
      return made(query_.sequence[position])->last->made_at > made_at(other);
    };
    if (made_at(own) > made_at(other) || std::ranges::any_of(side, is_later)) return 0;
    // An earlier search may have made its first copies too early to count.
    for (int copies = 1;; ++copies) {
      const BuildLog::Success* copy = made(copy_of(query_.sequence[own], copies));
      if (copy == nullptr || copy->last->made_at >= made_at(other)) return copies;
    }
  };
  return {copies_for(step.at_old_level, step.range.good, step.range.bad),
          copies_for(step.at_new_level, step.range.bad, step.range.good)};
}

// The probability of an outside change, while the sides do not alternate. It is small only if the
// later side has a build from before the change could have happened, since that build is at the
// same level for another reason.
double Rebuilds::outside_change_probability(const ChangePoint& step) const {
  const BuildOutcome& good = *made(query_.sequence[step.range.good])->first;
  const BuildOutcome& bad = *made(query_.sequence[step.range.bad])->first;
  const std::vector<Position>& later_side =
      good.made_at < bad.made_at ? step.at_new_level : step.at_old_level;
  const auto later = std::ranges::count_if(later_side, [&](Position position) {
    return made(query_.sequence[position])->first->made_at >= std::min(good.made_at, bad.made_at);
  });
  const bool suspect = is_kept(step.range.good) || is_kept(step.range.bad) ||
                       !tasks::inputs_that_differ(good, bad).empty() ||
                       later == std::ssize(later_side);
  return suspect ? 1 : matching_outside_change_probability(static_cast<int>(later));
}

RebuildResult Rebuilds::verify(ChangePoint& step) {
  const auto [good, bad] = step.range;
  const Recipe& recipe = query_.cells[0].recipe;
  const int to_classify = std::max(1, static_cast<int>(std::ceil(step.runs_to_classify)));
  const RebuildTest test{step.clearest, std::min(to_classify, kMaxRoundsPerJob),
                         kRebuildRunsFactor * to_classify};
  // A culprit of incremental builds is verified later on clean builds. Those cannot check a cached
  // build, so that is done here.
  if (recipe.incremental) return rebuild_at(good, is_kept(good) ? 1 : 0, test);

  StepSupport support{.size = size_of_step(step.clearest), .history = context_.request().history};
  for (const Position at : step.at_old_level) {
    support.builds.before += made(query_.sequence[at])->times;
  }
  for (const Position at : step.at_new_level) {
    support.builds.after += made(query_.sequence[at])->times;
  }
  for (const Position end : {good, bad}) {
    context_.replay(label_of_rebuilds({recipe, query_.sequence[end]}, step.clearest.series.key));
  }
  const Costs costs = context_.estimate_costs(cells_for(test));
  const Task& task = context_.task_context().task();
  const bool posted = task.owner.kind != Owner::Kind::Terminal;
  const Duration cost = costs.build.value_or(task.budget) + 2 * test.rounds * costs.run;
  std::span<const double> weights;
  if (query_.weights && !posted && costs.build >= kSlowBuild) weights = *query_.weights;
  support.share = share_of_error(weights, query_.sequence.size() - 1, step.range);
  const double max_error = kBuildsShareOfError * (1 - context_.request().confidence);
  const double target_error = error_worth_a_build(max_error, cost, posted);
  // At a terminal, skip a slow rebuild that would hardly lower the error probability.
  const double outside = outside_change_probability(step);
  const bool spared = !posted && !are_cheap() && outside < target_error;
  const BuildCounts needed = plan_rebuilds(
      support, spared ? BuildCounts{} : needed_to_alternate(step), max_error, kMaxRebuilds);
  const double affordable = std::min(kShareOfBudget * task.budget, costs.budget_left / 2) / cost;
  const BuildCounts copies = plan_rebuilds(
      support, needed, target_error, static_cast<int>(std::min<double>(affordable, kMaxRebuilds)));
  if (RebuildResult result = rebuild_at(good, copies.before, test); !agrees(result)) return result;
  if (RebuildResult result = rebuild_at(bad, copies.after, test); !agrees(result)) return result;

  support.builds.before += copies.before;
  support.builds.after += copies.after;
  step.confidence *= (1 - coincidence_probability(support)) * (spared ? 1 - outside : 1);
  if (is_kept(good) && copies.before > 0) step.copy_before = copy_of(query_.sequence[good], 1).copy;
  if (is_kept(bad) && copies.after > 0) step.copy_after = copy_of(query_.sequence[bad], 1).copy;
  return {};
}

RebuildResult Rebuilds::verify_ends(const Comparison& row) {
  const RebuildTest test{row, kRoundsOfUnknownNoise, kRebuildRunsFactor * kRoundsOfUnknownNoise};
  const RebuildResult result = rebuild_at(query_.sequence.size() - 1, 1, test);
  return agrees(result) ? rebuild_at(0, 1, test) : result;
}

// Rebuilds one position. On a mismatch, tells an outside change from chance: an input that changed
// once makes all later builds alike, and also moves rebuilds of older commits.
RebuildResult Rebuilds::rebuild_at(Position position, int copies, const RebuildTest& test) {
  RebuildResult result = rebuild(query_.sequence[position], copies, test);
  auto* mismatch = std::get_if<BuildMismatch>(&result);
  if (mismatch == nullptr) return result;
  mismatch->position = position;
  const bool inputs_differ = !mismatch->difference.inputs.empty();
  const std::optional<BuildHistory>& history = context_.request().history;
  mismatch->by_chance = !inputs_differ && history && history->varies;
  if (mismatch->by_chance) return result;

  const int more = are_cheap() && !inputs_differ ? kConfirmingCopiesIfCheap : kConfirmingCopies;
  const RebuildTest mismatch_test{mismatch->difference.effects[0], test.rounds, test.most_rounds};
  RebuildResult later = rebuild(mismatch->difference.revision, more, mismatch_test);
  if (std::holds_alternative<Unproven>(later)) return later;
  mismatch->by_chance = !agrees(later);
  const bool has_older = position > 0 && made(query_.sequence[0])->first->made_at <=
                                             made(query_.sequence[position])->first->made_at;
  if (!mismatch->by_chance && !inputs_differ && has_older) {
    const RebuildResult oldest = rebuild(query_.sequence[0], 1, mismatch_test);
    const auto* moved = std::get_if<BuildMismatch>(&oldest);
    mismatch->by_chance = moved != nullptr
                              ? moved->difference.effects[0].verdict != mismatch_test.change.verdict
                              : agrees(oldest);
  }
  return result;
}

RebuildResult Rebuilds::rebuild(const Revision& original, int copies, const RebuildTest& test) {
  // Every existing copy counts, even if fewer would now be enough, since it may be the one that
  // disagrees.
  while (made(copy_of(original, copies + 1)) != nullptr) ++copies;
  if (copies == 0) return {};
  const Recipe& recipe = query_.cells[0].recipe;
  const std::vector<SuiteCell> cells = cells_for(test);
  std::vector<Revision> builds{original};
  for (int number = 1; number <= copies; ++number) builds.push_back(copy_of(original, number));
  std::vector<std::string> keys;
  for (const Revision& build : builds) {
    keys.push_back(key_of({recipe, build}));
    const BuildLog::Failure* failure = context_.log_of(recipe).failure(keys.back());
    if (failure == nullptr) continue;
    context_.retry(cells, {build});
    return Unproven{fmt::format("{} no longer builds: {}", label_of(build), failure->reason)};
  }
  const std::string label = label_of_rebuilds({recipe, original}, test.change.series.key);
  const std::array targets{SeriesThreshold{test.change.series}};
  const Evidence evidence(keys, targets, context_.replay(label));

  std::vector<Revision> open{original};
  const int rounds = test.rounds + warm_up_;
  for (Position copy = 1; copy < builds.size(); ++copy) {
    const std::vector<double> offsets = relative_offsets(copy, evidence, test.change, warm_up_);
    if (!offsets.empty() && std::abs(median_of(offsets)) < kAgreement) continue;
    if (std::ssize(offsets) < test.most_rounds) {
      open.push_back(builds[copy]);
    } else if (auto result = compare_closely(original, builds[copy], test); !agrees(result)) {
      return result;
    }
  }
  if (open.size() == 1) return {};

  const Costs costs = context_.estimate_costs(cells);
  if (!costs.build) open.resize(2);  // The first one shows what the others will cost.
  const auto unbuilt = std::ranges::count_if(open, [&](auto& one) { return made(one) == nullptr; });
  if (costs.build.value_or(0s) * unbuilt + costs.run * rounds * open.size() > costs.budget_left) {
    return Unproven{"the budget ended before it could be built again", true};
  }
  context_.submit(
      {label, tasks::job_for(cells, open, rounds),
       fmt::format("building {} again, to see whether its builds agree", label_of(original))});
}

RebuildResult Rebuilds::compare_closely(const Revision& original, const Revision& copy,
                                        const RebuildTest& test) {
  SearchQuery pair{.cells = query_.cells,
                   .sequence = {original, copy},
                   .targets = context_.targets_of({&test.change, 1}),
                   .subject = {"comparing two builds of " + label_of(original)},
                   .confidence = query_.confidence};
  if (const double size = size_of_step(test.change); std::isfinite(size)) {
    pair.targets[0].threshold = -std::expm1(-kAgreement * size);
  }
  const SearchState state = locate(context_, pair);
  if (state.next) context_.submit(*state.next);
  const SearchOutcome& outcome = state.outcome;
  if (outcome.kind == SearchVerdict::Kind::NoChange) return {};
  // Two builds that both fail have no values to compare, and count as agreeing.
  if (outcome.steps.empty() && !outcome.out_of_budget && !test.change.change &&
      outcome.ends.empty()) {
    return {};
  }
  if (outcome.steps.empty()) {
    return Unproven{fmt::format("two builds of {} could not be shown to agree", label_of(original)),
                    outcome.out_of_budget};
  }
  return BuildMismatch{{copy, outcome.steps[0].effects,
                        tasks::inputs_that_differ(*made(original)->first, *made(copy)->last)}};
}

}  // namespace perfsheriff::bisection
