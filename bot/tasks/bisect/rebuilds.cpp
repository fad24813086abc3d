#include "bot/tasks/bisect/rebuilds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "bot/tasks/benches.h"
#include "bot/tasks/bisect/evidence.h"
#include "bot/tasks/bisect/shares.h"
#include "core/base/median.h"

namespace perfsheriff::bisection {
namespace {

// A rebuild agrees if it lies within this share of the step from the first build.
constexpr double kAgreement = 0.4;
constexpr int kMostRoundsOfALook = 6;
// One that still does not after this many times the runs that should tell is handed to the engine,
// which costs more runs.
constexpr int kPatience = 4;
constexpr int kRoundsOfUnknownNoise = 2;

constexpr int kMostRebuilds = 24;
// Rebuilds beyond those that the confidence needs may take this share of the budget.
constexpr double kShareOfBudget = 0.25;

// So many further builds must agree with a rebuild before an outside change is believed.
constexpr int kConfirmingCopies = 1;
constexpr int kConfirmingCopiesIfCheap = 5;
constexpr Duration kCheapBuild = 1min;

std::string label_of_rebuilds(const Build& original, const SeriesKey& key) {
  return fmt::format("rebuilds of {} for {} {} {} {}", key_of(original), key.suite,
                     label_of(key.cell), key.name, key.metric);
}

double size_of_step(const Comparison& change) {
  if (!is_a_percentage(change) || *change.change <= -1) {
    return std::numeric_limits<double>::infinity();
  }
  return std::abs(std::log1p(*change.change));
}

// For each round of both, how far the copy lies from the original at position 0, as a share of the
// step. If the step is a failure, the copy must fail or work as the original does.
std::vector<double> strays_of(Position copy, const Evidence& evidence, const Comparison& change,
                              int warm_up) {
  std::vector<double> strays;
  for (const JobEvidence& job : evidence.jobs()) {
    for (const Round& round : job.rounds) {
      const auto first = std::ranges::find(round, Position{0}, &Run::position);
      const auto again = std::ranges::find(round, copy, &Run::position);
      if (first == round.end() || again == round.end() || again->age < warm_up) continue;
      const Reading& one = first->readings[0];
      const Reading& other = again->readings[0];
      if (!change.before || !change.after) {
        strays.push_back(one.kind == other.kind ? 0 : 1);
      } else if (one.kind == Reading::Kind::Value && other.kind == Reading::Kind::Value) {
        strays.push_back((*other.value - *one.value) / (*change.after - *change.before));
      } else {
        strays.push_back(1);  // A crash does not show that two builds are equally fast.
      }
    }
  }
  return strays;
}

bool agrees(const RebuildResult& result) { return std::holds_alternative<std::monostate>(result); }

}  // namespace

const BuildLog::Made* Rebuilds::made(const Revision& revision) const {
  const Recipe& recipe = query_.benches[0].recipe;
  return searcher_.log_of(recipe).made(key_of({recipe, revision}));
}

bool Rebuilds::is_kept(Position position) const {
  const BuildLog::Made* build = made(query_.line[position]);
  return build != nullptr && build->first->batch != searcher_.desk().batch();
}

bool Rebuilds::are_cheap() const {
  return searcher_.costs_of(query_.benches).build.value_or(0s) < kCheapBuild;
}

Revision Rebuilds::copy_of(const Revision& original, int number) const {
  Revision copy = original;
  copy.copy = fmt::format("{} {} rebuild {}", original.copy, searcher_.desk().batch(), number);
  return copy;
}

std::vector<Bench> Rebuilds::benches_of(const Test& test) const {
  return narrow_to(query_.benches, std::array{Target{test.change.series}});
}

// The side whose end was made first needs a build that was made after the other side's end.
BuildCounts Rebuilds::needed_to_alternate(const Step& step) const {
  const auto made_at = [&](Position position) {
    return made(query_.line[position])->first->made_at;
  };
  const auto copies_for = [&](std::span<const Position> side, Position own, Position other) {
    const auto is_later = [&](Position position) {
      return made(query_.line[position])->last->made_at > made_at(other);
    };
    if (made_at(own) > made_at(other) || std::ranges::any_of(side, is_later)) return 0;
    // An earlier search may have made its first copies too early to count.
    for (int copies = 1;; ++copies) {
      const BuildLog::Made* copy = made(copy_of(query_.line[own], copies));
      if (copy == nullptr || copy->last->made_at >= made_at(other)) return copies;
    }
  };
  return {copies_for(step.at_old_level, step.range.good, step.range.bad),
          copies_for(step.at_new_level, step.range.bad, step.range.good)};
}

// While the sides do not alternate. It is small only if the later side has a build from before the
// change could have come, since that build is then at the same level for another reason.
double Rebuilds::chance_of_outside_change(const Step& step) const {
  const BuildOutcome& good = *made(query_.line[step.range.good])->first;
  const BuildOutcome& bad = *made(query_.line[step.range.bad])->first;
  const std::vector<Position>& later_side =
      good.made_at < bad.made_at ? step.at_new_level : step.at_old_level;
  const auto later = std::ranges::count_if(later_side, [&](Position position) {
    return made(query_.line[position])->first->made_at >= std::min(good.made_at, bad.made_at);
  });
  const bool suspect = is_kept(step.range.good) || is_kept(step.range.bad) ||
                       !inputs_that_differ(good, bad).empty() || later == std::ssize(later_side);
  return suspect ? 1 : chance_of_matching_outside_change(static_cast<int>(later));
}

RebuildResult Rebuilds::verify(Step& step) {
  const auto [good, bad] = step.range;
  const Recipe& recipe = query_.benches[0].recipe;
  const int to_tell = std::max(1, static_cast<int>(std::ceil(step.runs_to_tell)));
  const Test test{step.clearest, std::min(to_tell, kMostRoundsOfALook), kPatience * to_tell};
  // The culprit of incremental builds is verified on clean ones, which know of no kept build.
  if (recipe.incremental) return rebuild_at(good, is_kept(good) ? 1 : 0, test);

  StepSupport support{.share = static_cast<double>(step.range.candidates()) /
                               static_cast<double>(query_.line.size() - 1),
                      .size = size_of_step(step.clearest),
                      .history = searcher_.request().history};
  for (const Position at : step.at_old_level) support.builds.before += made(query_.line[at])->times;
  for (const Position at : step.at_new_level) support.builds.after += made(query_.line[at])->times;
  for (const Position end : {good, bad}) {
    searcher_.replay(label_of_rebuilds({recipe, query_.line[end]}, step.clearest.series.key));
  }
  const Costs costs = searcher_.costs_of(benches_of(test));
  const Task& task = searcher_.desk().task();
  const bool posted = task.owner.kind != Owner::Kind::Terminal;
  const Duration cost = costs.build.value_or(task.budget) + 2 * test.rounds * costs.run;
  const double most_doubt = kBuildsShareOfDoubt * (1 - searcher_.request().confidence);
  const double doubt = doubt_worth_a_build(most_doubt, cost, posted);
  // A person at a terminal is spared a slow build that would remove next to no doubt.
  const double outside = chance_of_outside_change(step);
  const bool spared = !posted && !are_cheap() && outside < doubt;
  const BuildCounts needed = plan_rebuilds(
      support, spared ? BuildCounts{} : needed_to_alternate(step), most_doubt, kMostRebuilds);
  const double affordable = std::min(kShareOfBudget * task.budget, costs.budget_left / 2) / cost;
  const BuildCounts copies = plan_rebuilds(
      support, needed, doubt, static_cast<int>(std::min<double>(affordable, kMostRebuilds)));
  if (RebuildResult result = rebuild_at(good, copies.before, test); !agrees(result)) return result;
  if (RebuildResult result = rebuild_at(bad, copies.after, test); !agrees(result)) return result;

  support.builds.before += copies.before;
  support.builds.after += copies.after;
  step.confidence *= (1 - chance_of_coincidence(support)) * (spared ? 1 - outside : 1);
  if (is_kept(good) && copies.before > 0) step.copy_before = copy_of(query_.line[good], 1).copy;
  if (is_kept(bad) && copies.after > 0) step.copy_after = copy_of(query_.line[bad], 1).copy;
  return {};
}

RebuildResult Rebuilds::verify_ends(const Comparison& row) {
  const Test test{row, kRoundsOfUnknownNoise, kPatience * kRoundsOfUnknownNoise};
  const RebuildResult result = rebuild_at(query_.line.size() - 1, 1, test);
  return agrees(result) ? rebuild_at(0, 1, test) : result;
}

// An outside input that changed once leaves all later builds alike, and moves older ones too.
RebuildResult Rebuilds::rebuild_at(Position position, int copies, const Test& test) {
  RebuildResult result = rebuild(query_.line[position], copies, test);
  auto* dispute = std::get_if<Dispute>(&result);
  if (dispute == nullptr) return result;
  dispute->position = position;
  const bool inputs_differ = !dispute->difference.inputs.empty();
  const std::optional<BuildHistory>& history = searcher_.request().history;
  dispute->by_chance = !inputs_differ && history && history->varies;
  if (dispute->by_chance) return result;

  const int more = are_cheap() && !inputs_differ ? kConfirmingCopiesIfCheap : kConfirmingCopies;
  const Test of_the_dispute{dispute->difference.effects[0], test.rounds, test.most_rounds};
  RebuildResult later = rebuild(dispute->difference.revision, more, of_the_dispute);
  if (std::holds_alternative<Unproven>(later)) return later;
  dispute->by_chance = !agrees(later);
  const bool has_older = position > 0 && made(query_.line[0])->first->made_at <=
                                             made(query_.line[position])->first->made_at;
  if (!dispute->by_chance && !inputs_differ && has_older) {
    const RebuildResult oldest = rebuild(query_.line[0], 1, of_the_dispute);
    const auto* moved = std::get_if<Dispute>(&oldest);
    dispute->by_chance = moved != nullptr
                             ? moved->difference.effects[0].verdict != of_the_dispute.change.verdict
                             : agrees(oldest);
  }
  return result;
}

RebuildResult Rebuilds::rebuild(const Revision& original, int copies, const Test& test) {
  // One that was made counts, even if fewer would do by now: it may be the one that disagrees.
  while (made(copy_of(original, copies + 1)) != nullptr) ++copies;
  if (copies == 0) return {};
  const Recipe& recipe = query_.benches[0].recipe;
  const std::vector<Bench> benches = benches_of(test);
  std::vector<Revision> builds{original};
  for (int number = 1; number <= copies; ++number) builds.push_back(copy_of(original, number));
  std::vector<std::string> keys;
  for (const Revision& build : builds) {
    keys.push_back(key_of({recipe, build}));
    const BuildLog::Failure* failure = searcher_.log_of(recipe).failure(keys.back());
    if (failure == nullptr) continue;
    searcher_.retry(benches, {build});
    return Unproven{fmt::format("{} no longer builds: {}", label_of(build), failure->reason)};
  }
  const std::string label = label_of_rebuilds({recipe, original}, test.change.series.key);
  const std::array targets{Target{test.change.series}};
  const Evidence evidence(keys, targets, searcher_.replay(label));

  std::vector<Revision> open{original};
  const int rounds = test.rounds + warm_up_;
  for (Position copy = 1; copy < builds.size(); ++copy) {
    const std::vector<double> strays = strays_of(copy, evidence, test.change, warm_up_);
    if (!strays.empty() && std::abs(median_of(strays)) < kAgreement) continue;
    if (std::ssize(strays) < test.most_rounds) {
      open.push_back(builds[copy]);
    } else if (auto result = compare_closely(original, builds[copy], test); !agrees(result)) {
      return result;
    }
  }
  if (open.size() == 1) return {};

  const Costs costs = searcher_.costs_of(benches);
  if (!costs.build) open.resize(2);  // The first one shows what the others will cost.
  const auto unbuilt = std::ranges::count_if(open, [&](auto& one) { return made(one) == nullptr; });
  if (costs.build.value_or(0s) * unbuilt + costs.run * rounds * open.size() > costs.budget_left) {
    return Unproven{"the budget ended before it could be built again", true};
  }
  searcher_.submit(
      {label, job_for(benches, open, rounds),
       fmt::format("building {} again, to see whether its builds agree", label_of(original))});
}

RebuildResult Rebuilds::compare_closely(const Revision& original, const Revision& copy,
                                        const Test& test) {
  Query pair{.benches = query_.benches,
             .line = {original, copy},
             .targets = searcher_.targets_of({&test.change, 1}),
             .subject = {"comparing two builds of " + label_of(original)},
             .confidence = query_.confidence};
  if (const double size = size_of_step(test.change); std::isfinite(size)) {
    pair.targets[0].threshold = -std::expm1(-kAgreement * size);
  }
  const Standing standing = searcher_.locate(pair);
  if (standing.next) searcher_.submit(*standing.next);
  const Outcome& outcome = standing.outcome;
  if (outcome.kind == Verdict::Kind::NoChange) return {};
  // Two builds that both fail have no values to agree in.
  if (outcome.steps.empty() && !outcome.out_of_budget && !test.change.change &&
      outcome.ends.empty()) {
    return {};
  }
  if (outcome.steps.empty()) {
    return Unproven{fmt::format("two builds of {} could not be shown to agree", label_of(original)),
                    outcome.out_of_budget};
  }
  return Dispute{{copy, outcome.steps[0].effects,
                  inputs_that_differ(*made(original)->first, *made(copy)->last)}};
}

}  // namespace perfsheriff::bisection
