// The compare task: interleaved rounds of two builds, until each verdict is clear or the budget is
// spent. Each job runs only the benchmarks that are still open.

#include "bot/analysis/compare.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/tasks/benches.h"
#include "bot/tasks/like_for_like.h"
#include "bot/tasks/same_code.h"
#include "bot/tasks/tasks.h"
#include "bot/tasks/testimony.h"
#include "bot/tasks/trials.h"
#include "core/base/error.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

// Of many targets, this many are settled first, before the others are run at all.
constexpr std::size_t kClearestFew = 5;
// Once one of those is real, the others only need checking: the question has its answer.
constexpr int kRoundsToCheck = kLooks[3];
constexpr int kRoundsToConvict = kLooks[1];
constexpr int kRoundsWithNoSuspicion = kLooks[2];

struct Plan {
  std::vector<Bench> benches;  // Of one recipe.
  int rounds_so_far = 0;
  int last_round = kLooks.back();
};

bool is_real(const Trial& trial) {
  return trial.row.verdict == Verdict::Regressed || trial.row.verdict == Verdict::Improved;
}

bool is_same_bench(const Workload& one, const Workload& other) {
  return one.suite == other.suite && one.cell == other.cell;
}

// A focus without targets learns its series from a first job on each bench.
std::vector<Bench> unseen_benches(const Desk& desk) {
  std::vector<Bench> unseen = desk.task().benches;
  for (const FinishedJob& finished : desk.jobs()) {
    for (const Workload& workload : finished.job.workloads) {
      std::erase_if(unseen,
                    [&](const Bench& one) { return is_same_bench(one.workload, workload); });
    }
  }
  return unseen;
}

std::optional<Plan> plan_discovery(const Desk& desk, std::size_t most) {
  const std::vector<Bench> unseen = unseen_benches(desk);
  if (unseen.empty() || most == 0) return std::nullopt;
  Plan plan{by_recipe(unseen).front()};
  plan.benches.resize(std::min(most, plan.benches.size()));
  return plan;
}

// The open trials that have had the fewest rounds, so that all of them reach each look together.
std::optional<Plan> plan_rounds(const Desk& desk, std::span<const Trial> trials, int last_round) {
  std::map<int, std::vector<Target>> open_by_rounds;
  for (const Trial& trial : trials) {
    if (trial.settled || trial.row.rounds >= last_round) continue;
    open_by_rounds[trial.row.rounds].push_back(trial.target);
  }
  for (const auto& [rounds, targets] : open_by_rounds) {
    const std::vector<Bench> benches = narrow_to(desk.task().benches, targets);
    if (!benches.empty()) return Plan{by_recipe(benches).front(), rounds, last_round};
  }
  return std::nullopt;
}

bool machine_keeps_builds(const Desk& desk) {
  return desk.jobs().empty() || !desk.jobs().back().result.kept_builds.empty();
}

// How many more rounds of one bench the budget pays for, at the price of the latest ones.
double affordable_rounds(const Desk& desk) {
  constexpr double kPlenty = 1e6;
  if (desk.jobs().empty()) return kPlenty;
  const Duration left = desk.task().budget - desk.effort().time;
  if (left <= 0s) return 0;
  const FinishedJob& latest = desk.jobs().back();
  Duration spent{0};
  for (const Run& run : latest.result.runs) spent += run.duration * run.started;
  if (spent <= 0s) return kPlenty;
  const auto bought = latest.job.rounds * static_cast<double>(latest.job.workloads.size());
  return std::min(kPlenty, left / spent * bought);
}

// An explanation learns its prices from the first bench. It then takes on as many others as it can
// bring to a verdict, since a few cells with an answer say more than many without.
std::optional<Plan> plan_explanation(const Desk& desk, std::span<const Trial> trials) {
  if (desk.jobs().empty()) return plan_discovery(desk, 1);
  if (auto plan = plan_rounds(desk, trials, kRoundsToConvict)) return plan;
  const auto benches = static_cast<std::size_t>(affordable_rounds(desk) / kRoundsToConvict);
  if (auto plan = plan_discovery(desk, benches)) return plan;
  return plan_rounds(desk, trials, kLooks.back());
}

std::optional<Plan> plan_next(const Desk& desk, const CompareRequest& request,
                              std::span<const Trial> trials) {
  if (request.focus.targets.empty()) {
    if (request.explains) return plan_explanation(desk, trials);
    if (auto plan = plan_discovery(desk, desk.task().benches.size())) return plan;
    return plan_rounds(desk, trials, kLooks.back());
  }
  // Nothing speaks against these series, so one that stays unclear is not worth many rounds.
  const auto& levels = request.nightly_levels;
  if (!levels.empty() &&
      std::ranges::count(levels, std::optional<double>()) == std::ssize(levels)) {
    return plan_rounds(desk, trials, kRoundsWithNoSuspicion);
  }
  const std::span<const Trial> clearest = trials.first(std::min(trials.size(), kClearestFew));
  if (machine_keeps_builds(desk)) {
    if (auto plan = plan_rounds(desk, clearest, kLooks.back())) return plan;
  }
  const bool answered = std::ranges::any_of(clearest, is_real);
  return plan_rounds(desk, trials, answered ? kRoundsToCheck : kLooks.back());
}

int rounds_for(const Desk& desk, const Plan& plan) {
  int look = *std::ranges::upper_bound(kLooks, plan.rounds_so_far);
  // Where each job builds again, jobs are few and large.
  if (!machine_keeps_builds(desk)) look = look <= kRoundsToCheck ? kRoundsToCheck : plan.last_round;
  const double affordable = affordable_rounds(desk) / static_cast<double>(plan.benches.size());
  return std::min(look - plan.rounds_so_far, static_cast<int>(affordable));
}

CompareAnswer answer_from(const Desk& desk, const CompareRequest& request, const Trials& trials,
                          bool out_of_budget) {
  auto [versions, warnings] = identities_of(desk.jobs(), request.before, request.after);
  CompareAnswer answer{.failures = trials.failures(),
                       .effort = desk.effort(),
                       .versions = std::move(versions),
                       .warnings = std::move(warnings)};
  const std::string spent =
      fmt::format("the budget of {} is spent", format_duration(desk.task().budget));
  for (const Trial& trial : trials.all()) {
    Comparison& row = answer.rows.emplace_back(trial.row);
    if (out_of_budget && !trial.settled) row.reason += "; " + spent;
  }
  if (request.focus.targets.empty()) {
    for (const Bench& bench : unseen_benches(desk)) {
      answer.failures.push_back(
          {bench.workload.suite, bench.workload.cell, false, Status::Skipped, spent});
    }
  }
  if (!desk.jobs().empty()) answer.fingerprint = desk.jobs().front().result.fingerprint;
  return answer;
}

std::optional<CompareAnswer> compare_builds(Desk& whole_desk, const CompareRequest& request,
                                            const LikeForLike& builds) {
  if (builds.catch_up(whole_desk)) return std::nullopt;
  const Desk desk = whole_desk.showing(builds.counted_jobs());
  const Trials trials(desk, request);
  const std::optional<Plan> plan = plan_next(desk, request, trials.all());
  int rounds = plan ? rounds_for(desk, *plan) : 0;
  // Whoever asks for all benches gets a figure for each.
  if (request.focus.targets.empty() && !request.explains && !unseen_benches(desk).empty()) {
    rounds = std::max(rounds, 1);
  }
  if (rounds == 0) {
    CompareAnswer answer = answer_from(desk, request, trials, plan.has_value());
    std::ranges::copy(builds.warnings(), std::back_inserter(answer.warnings));
    return answer;
  }

  const auto settled = std::ranges::count(trials.all(), true, &Trial::settled);
  std::string progress =
      fmt::format("rounds {} to {}", plan->rounds_so_far + 1, plan->rounds_so_far + rounds);
  if (settled > 0)
    progress += fmt::format("; {} of {} series settled", settled, trials.all().size());
  whole_desk.report(std::move(progress));
  builds.run(whole_desk, plan->benches, rounds);
  return std::nullopt;
}

// The first row in which the builds agree, but not at the level that the old one once had.
std::optional<std::size_t> first_that_both_moved(const CompareRequest& request,
                                                 const CompareAnswer& answer) {
  for (std::size_t index = 0; index < answer.rows.size(); ++index) {
    const Comparison& row = answer.rows[index];
    const std::optional<double> once = request.nightly_levels.at(index);
    if (row.verdict == Verdict::Unchanged && once && row.before &&
        passes(relative_move(*once, *row.before), request.focus.targets[index].threshold)) {
      return index;
    }
  }
  return std::nullopt;
}

// Two builds that have both moved look like a change in the machine. Before that is believed, the
// two other causes are ruled out: a shared installation, and the old checkout's longer history.
std::optional<CompareAnswer> test_an_alarm(Desk& desk, const CompareRequest& request) {
  const LikeForLike kept(desk, request, "compare", LikeForLike::Rule::OnlyNotice);
  std::optional<CompareAnswer> answer = compare_builds(desk, request, kept);
  const auto moved = answer ? first_that_both_moved(request, *answer) : std::nullopt;
  if (!moved || is_ephemeral(desk.config(), desk.task().testbed)) return answer;
  const std::optional<bool> shared =
      share_an_installation(desk, request, answer->rows[*moved], *request.nightly_levels[*moved]);
  if (!shared) return std::nullopt;
  answer->same_code = *shared;
  if (*shared || !kept.ages_differ()) return answer;
  return compare_builds(desk, request,
                        LikeForLike(desk, request, "like for like", LikeForLike::Rule::Enforce));
}

}  // namespace

std::optional<CompareAnswer> advance_task(Desk& desk, const CompareRequest& request) {
  if (is_published(request.before) != is_published(request.after)) {
    throw bad_input(
        "a published build is never compared with a compiled one, as {} would be with {}. Give two "
        "versions, or two commits",
        label_of(request.before), label_of(request.after));
  }
  if (!request.nightly_levels.empty()) return test_an_alarm(desk, request);
  return compare_builds(desk, request,
                        LikeForLike(desk, request, "compare", LikeForLike::Rule::Enforce));
}

}  // namespace perfsheriff
