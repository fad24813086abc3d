#include "bot/tasks/bisect/outages.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/base/error.h"

namespace perfsheriff::bisection {
namespace {

// Broken commits come in stretches, so fewer consecutive failures than this do not suggest an
// outage.
constexpr std::size_t kSuspectStreak = 4;
// A flaky benchmark seldom fails this many times in a row.
constexpr int kFailuresOfWorkingBuilds = 6;

constexpr std::array<Duration, 3> kShortWaits{0s, 1s, 3s};
constexpr Duration kLongWait = 1h;
constexpr std::size_t kMaxTries = 60;

bool gave_nothing(const Run& run) {
  return run.status != Status::Ok &&
         std::ranges::none_of(run.results.measurements, [](auto& one) { return !!one.value; });
}

bool only_failed_to_build(const tasks::FinishedJob* finished) {
  const auto failed = [](const BuildOutcome& build) { return build.status != Status::Ok; };
  return finished->result.runs.empty() && std::ranges::any_of(finished->result.builds, failed);
}

}  // namespace

BuildLog::BuildLog(std::span<const tasks::FinishedJob> jobs, Recipe recipe,
                   std::optional<Revision> control)
    : recipe_(std::move(recipe)), control_(std::move(control)) {
  for (const auto& [label, job, result] : jobs) {
    if (job.builds.empty() || job.builds[0].recipe != recipe_) continue;
    for (const BuildOutcome& outcome : result.builds) {
      const Build& build = job.builds.at(outcome.build);
      if (outcome.status == Status::Ok) {
        add_success(build, outcome, label == kControlLabel);
      } else if (label == kControlLabel) {
        control_failures_.push_back(outcome.reason);
      } else {
        add_failure(build, outcome);
      }
    }
  }
}

void BuildLog::add_success(const Build& build, const BuildOutcome& outcome, bool is_control) {
  const std::string key = key_of(build);
  failures_.erase(key);
  Success& made = made_[key];
  if (made.last == nullptr) made.first = &outcome;
  if (made.last == nullptr || made.last->made_at != outcome.made_at) ++made.times;
  made.last = &outcome;

  const bool built_now = outcome.started > 0 || is_control;
  // Prefer a control that was just built. Among cached builds, the last is the newest.
  if (can_vary(build) && (built_now || !any_built_)) control_ = build.revision;
  if (!built_now) return;
  any_built_ = true;
  if (!control_failures_.empty()) {
    for (const std::string& failed : streak_) failures_.erase(failed);
  }
  control_failures_.clear();
  streak_.clear();
  for (auto& [failed, failure] : failures_) failure.another_built_since = true;
}

void BuildLog::add_failure(const Build& build, const BuildOutcome& outcome) {
  const auto [entry, is_first] = failures_.try_emplace(key_of(build));
  Failure& failure = entry->second;
  failure.reason = outcome.reason;
  if (is_first && can_vary(build)) streak_.push_back(entry->first);
  failure.confirmed = !is_first && (failure.another_built_since || !control_ || !can_vary(build));
}

const BuildLog::Success* BuildLog::made(const std::string& key) const {
  const auto found = made_.find(key);
  return found == made_.end() ? nullptr : &found->second;
}

const BuildLog::Failure* BuildLog::failure(const std::string& key) const {
  const auto found = failures_.find(key);
  return found == failures_.end() ? nullptr : &found->second;
}

bool BuildLog::suspects_an_outage() const {
  return control_ && (!control_failures_.empty() || streak_.size() >= kSuspectStreak);
}

std::optional<RunOutage> drop_outages(std::vector<const tasks::FinishedJob*>& jobs) {
  std::erase_if(jobs, only_failed_to_build);
  const auto has_failures = [](const tasks::FinishedJob* one) {
    return std::ranges::any_of(one->result.runs, gave_nothing);
  };
  if (std::ranges::none_of(jobs, has_failures)) return std::nullopt;

  std::vector<const tasks::FinishedJob*> kept;
  std::size_t streak_start = 0;
  int working_failures = 0;
  std::set<std::string> working;
  std::optional<RunOutage> outage;
  for (const tasks::FinishedJob* finished : jobs) {
    const std::vector<Run>& runs = finished->result.runs;
    kept.push_back(finished);
    if (!std::ranges::all_of(runs, gave_nothing) || runs.empty()) {
      for (const Run& run : runs) {
        if (!gave_nothing(run)) working.insert(key_of(finished->job.builds.at(run.build)));
      }
      streak_start = kept.size();
      working_failures = 0;
      outage.reset();
      continue;
    }
    if (outage) ++outage->tries;
    for (const Run& run : runs) {
      const Build& build = finished->job.builds.at(run.build);
      if (!working.contains(key_of(build)) || ++working_failures != kFailuresOfWorkingBuilds) {
        continue;
      }
      outage = {.control = build.revision, .reason = run.reason};
    }
    if (outage) kept.resize(streak_start);
  }
  jobs = std::move(kept);
  return outage;
}

tasks::TaskContext::Delay delay_after(std::size_t tries, const std::string& reason) {
  if (tries >= kMaxTries) throw give_up("after {} tries, {}", tries, reason);
  return {tries < kShortWaits.size() ? kShortWaits.at(tries) : kLongWait, reason};
}

}  // namespace perfsheriff::bisection
