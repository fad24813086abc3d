#include "bot/tasks/like_for_like.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "bot/analysis/bisect/warm_up.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {
namespace {

constexpr const char* kCatchUp = ", catching up";
// Past this many runs, two new checkouts cost less than catching up, if there is nothing to build.
constexpr int kLongCatchUp = 10;
constexpr std::size_t kMaxInputsNamed = 5;

// The ages of the two builds' checkouts, in one workload.
struct Ages {
  std::array<int, 2> first{};  // At their first run in the job.
  std::array<int, 2> next{};   // After the job.
};

Ages ages_in(const FinishedJob& finished, std::size_t workload) {
  Ages ages;
  for (const Run& run : finished.result.runs) {
    if (run.workload != workload) continue;
    if (run.round == 0) ages.first.at(run.build) = run.earlier_runs;
    ages.next.at(run.build) = run.earlier_runs + run.started;
  }
  return ages;
}

}  // namespace

LikeForLike::LikeForLike(const TaskContext& context, const CompareRequest& request,
                         std::string label, Rule rule)
    : request_(request), batch_(context.batch()), label_(std::move(label)), rule_(rule) {
  for (const FinishedJob& finished : context.jobs()) {
    if (finished.label == label_ && counts(finished)) counted_.push_back(finished);
    if (finished.label == label_ + kCatchUp && !catch_ups_.empty()) catch_ups_.pop_front();
  }
}

LikeForLike::Pair& LikeForLike::pair_of(const Recipe& recipe) {
  const auto known = std::ranges::find(pairs_, recipe, &Pair::recipe);
  if (known != pairs_.end()) return *known;
  return pairs_.emplace_back(Pair{recipe, {request_.before, request_.after}});
}

bool LikeForLike::counts(const FinishedJob& finished) {
  const auto& [label, job, result] = finished;
  Pair& pair = pair_of(job.builds.at(0).recipe);
  if (std::ranges::count(result.builds, Status::Ok, &BuildOutcome::status) < 2) {
    return std::exchange(pair.retried, true);  // A failed build counts only on its second try.
  }
  warn_of_changed_inputs(pair, finished);

  std::vector<std::pair<const Workload*, Ages>> unseen;
  int age_gap = 0;
  for (std::size_t index = 0; index < job.workloads.size(); ++index) {
    const Workload& workload = job.workloads[index];
    if (!seen_.insert({workload.suite, workload.cell}).second) continue;
    const auto [one, other] = unseen.emplace_back(&workload, ages_in(finished, index)).second.first;
    if (!bisection::have_similar_ages(one, other)) {
      age_gap = std::max(age_gap, std::abs(one - other));
    }
  }
  ages_differ_ |= age_gap > 0;
  if (rule_ == Rule::OnlyNotice) return true;
  const std::array<bool, 2> renewed = renew_builds(pair, finished, age_gap);
  if (age_gap == 0 && !renewed[0] && !renewed[1]) return true;

  for (const auto& [workload, ages] : unseen) {
    const int lead = (renewed[0] ? 0 : ages.next[0]) - (renewed[1] ? 0 : ages.next[1]);
    if (lead == 0) continue;
    plan_catch_up({pair.recipe, pair.revisions.at(lead > 0 ? 1 : 0)}, *workload, std::abs(lead));
  }
  return false;
}

// Returns which of the two are to be made again.
std::array<bool, 2> LikeForLike::renew_builds(Pair& pair, const FinishedJob& finished,
                                              int age_gap) const {
  const Build& build = finished.job.builds[0];
  if (pair.renewed || is_published(build.revision)) return {};
  const std::vector<BuildOutcome>& outcomes = finished.result.builds;
  const bool made_together = outcomes[0].batch == outcomes[1].batch && !outcomes[0].batch.empty();
  if (can_vary(build) ? made_together : age_gap <= kLongCatchUp) return {};
  std::array<bool, 2> renewed{};
  for (const BuildOutcome& outcome : outcomes) {
    if (outcome.batch == batch_) continue;
    pair.renewed = renewed.at(outcome.build) = true;
    pair.revisions.at(outcome.build).copy = batch_;
    pair.replaced.at(outcome.build) = &outcome;
  }
  return renewed;
}

void LikeForLike::warn_of_changed_inputs(Pair& pair, const FinishedJob& finished) {
  for (const BuildOutcome& fresh : finished.result.builds) {
    const BuildOutcome* kept = std::exchange(pair.replaced.at(fresh.build), nullptr);
    if (kept == nullptr) continue;
    std::vector<std::string> changes;
    for (const auto& [name, before, after] : inputs_that_differ(*kept, fresh)) {
      if (changes.size() == kMaxInputsNamed) break;
      changes.push_back(fmt::format("{} was {}, and is {}", name, before, after));
    }
    if (changes.empty()) continue;
    warnings_.push_back(fmt::format("{} was built again, with other inputs than its kept build: {}",
                                    label_of(pair.revisions.at(fresh.build)), join(changes, "; ")));
  }
}

void LikeForLike::plan_catch_up(const Build& build, const Workload& workload, int runs) {
  auto same = std::ranges::find_if(
      catch_ups_, [&](const Job& job) { return job.builds[0] == build && job.rounds == runs; });
  if (same == catch_ups_.end()) {
    same = catch_ups_.insert(same, {.builds = {build}, .rounds = runs, .never_repeats = true});
  }
  same->workloads.push_back(workload);
}

void LikeForLike::catch_up(TaskContext& context) const {
  if (catch_ups_.empty()) return;
  const Job& job = catch_ups_.front();
  context.report(fmt::format("running {} as often as the other build has run",
                             label_of(job.builds[0].revision)));
  context.run(label_ + kCatchUp, job);
}

void LikeForLike::run(TaskContext& context, std::span<const SuiteCell> cells, int rounds) const {
  const auto pair = std::ranges::find(pairs_, cells[0].recipe, &Pair::recipe);
  const std::array asked{request_.before, request_.after};
  Job job = job_for(cells, pair == pairs_.end() ? asked : pair->revisions, rounds);
  job.counts_instructions = request_.explains;
  context.run(label_, std::move(job));
}

}  // namespace perfsheriff::tasks
