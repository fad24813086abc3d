// The dispatcher of one testbed. It chooses the next queued job, submits it to the testbed's
// executor, polls the jobs in flight, and stores their results. It also cancels jobs that are no
// longer wanted, and retries those that failed for a reason other than the measured code.

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "bot/daemon/workers.h"
#include "bot/executors/executor.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"

namespace perfsheriff::daemon {
namespace {

// A job's polling interval is a twentieth of its age. So a short job's result is seen promptly, and
// a long job is rarely disturbed.
constexpr double kPollFractionOfAge = 0.05;
constexpr Duration kShortestPause = 3ms;

// Keeps nightlies from starving cases. Nightlies have the higher priority, and on a busy branch one
// is always waiting. So after each nightly, cases get the machine for as long as that nightly took,
// and for at least one job.
class FairShare {
 public:
  void note_start(const store::jobs::QueueEntry& entry, Time now) {
    case_job_is_due_ = entry.of_nightly;
    if (!entry.of_nightly || entry.task == nightly_task_) return;
    nightly_task_ = entry.task;
    nightly_start_ = nightly_end_ = now;
  }

  void note_end(const store::jobs::QueueEntry& entry, Time now) {
    if (entry.task == nightly_task_) nightly_end_ = now;
  }

  bool must_wait(const store::jobs::QueueEntry& entry, Time now) const {
    if (!entry.of_nightly || entry.task == nightly_task_) return false;
    return case_job_is_due_ ||
           (now >= nightly_end_ && now - nightly_end_ < nightly_end_ - nightly_start_);
  }

 private:
  Id nightly_task_ = 0;  // The task of the nightly that was started last.
  Time nightly_start_;
  Time nightly_end_;
  bool case_job_is_due_ = false;
};

class Dispatcher {
 public:
  Dispatcher(const Config& config, const Services& services, const TestbedConfig& testbed,
             LoopScope scope)
      : config_(config),
        testbed_(testbed),
        scope_(scope),
        clock_(services.clock),
        source_(services.source),
        executor_(*services.executors.at(testbed.name)),
        store_(config.state_dir) {}

  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  // A daemon leaves its running jobs for the next daemon. A subcommand that was interrupted may
  // have no successor, so it cancels the jobs that are no longer wanted.
  ~Dispatcher() {
    try {
      if (!scope_.task) return;
      for (const store::jobs::QueueEntry& entry : unfinished_jobs()) {
        if (entry.state == store::jobs::State::Running && !entry.wanted) cancel(entry);
      }
    } catch (const std::exception& failure) {
      log::write(log::Level::Warning, failure.what());
    }
  }

  // Checks all jobs in flight before it submits one new job, because fetching the sources of a new
  // job may take long.
  Duration work() {
    const std::vector<store::jobs::QueueEntry> entries = unfinished_jobs();
    int free_slots = testbed_.slots;
    bool progressed = false;
    std::erase_if(wait_reasons_, [&](const auto& one) { return !in_flight_.contains(one.first); });
    for (const store::jobs::QueueEntry& entry : entries) {
      if (entry.state != store::jobs::State::Running) continue;
      --free_slots;
      progressed |=
          entry.wanted ? run_guarded(entry, &Dispatcher::poll_or_resubmit) : cancel(entry);
    }
    if (progressed) return 0s;
    const Time now = clock_.now();
    if (const store::jobs::QueueEntry* next = choose_next(entries, free_slots, now)) {
      store::jobs::mark_running(store_, next->id, now);
      fair_share_.note_start(*next, now);
      run_guarded(*next, &Dispatcher::submit);
      return 0s;
    }
    Duration pause = kIdlePause;
    for (const auto& [id, since] : in_flight_) {
      pause = std::min(pause, std::chrono::abs(now - since) * kPollFractionOfAge);
    }
    return std::max(pause, kShortestPause);
  }

 private:
  // Whether a job failed while the bot prepared, submitted or polled it, or on its machine.
  enum class FailureSite { Dispatch, Machine };

  struct CancelRetry {
    int failures = 0;
    Time not_before;
  };

  std::vector<store::jobs::QueueEntry> unfinished_jobs() {
    std::vector<store::jobs::QueueEntry> entries = store::jobs::unfinished(store_);
    std::erase_if(entries, [&](const store::jobs::QueueEntry& entry) {
      return entry.testbed != testbed_.name || entry.task != scope_.task.value_or(entry.task);
    });
    return entries;
  }

  // Returns the job to start now, or null. One slot is kept free for each more urgent task that is
  // between two of its jobs.
  const store::jobs::QueueEntry* choose_next(const std::vector<store::jobs::QueueEntry>& entries,
                                             int free_slots, Time now) {
    const auto is_ready = [&](const store::jobs::QueueEntry& entry) {
      return entry.state == store::jobs::State::Queued && entry.wanted && entry.not_before <= now;
    };
    const auto next = std::ranges::find_if(entries, is_ready);
    if (free_slots <= 0 || next == entries.end()) return nullptr;
    if (fair_share_.must_wait(*next, now)) {
      const auto other =
          std::find_if(next, entries.end(), [&](const store::jobs::QueueEntry& entry) {
            return is_ready(entry) && !entry.of_nightly;
          });
      if (other != entries.end()) return &*other;
      if (store::jobs::case_is_between_jobs(store_, testbed_.name)) return nullptr;
    }
    return scope_.task || store::jobs::tasks_ahead_of(store_, *next) < free_slots ? &*next
                                                                                  : nullptr;
  }

  // Runs `action`, and treats an exception as a failure of the job. This function and the actions
  // below return whether they made progress.
  bool run_guarded(const store::jobs::QueueEntry& entry,
                   bool (Dispatcher::*action)(const store::jobs::QueueEntry&)) {
    try {
      return (this->*action)(entry);
    } catch (const std::exception& failure) {
      retry_or_fail(entry, failure, FailureSite::Dispatch);
      return true;
    }
  }

  bool poll_or_resubmit(const store::jobs::QueueEntry& entry) {
    if (in_flight_.contains(entry.id)) return collect(entry);
    log::info("job {} was in flight; it goes on where it stopped", entry.name);
    return submit(entry);
  }

  // The job keeps its slot until the cancellation succeeds or is given up.
  bool cancel(const store::jobs::QueueEntry& entry) {
    in_flight_.erase(entry.id);
    CancelRetry& cancel_retry = cancel_retries_[entry.id];
    if (cancel_retry.not_before > clock_.now()) return false;
    try {
      executor_.cancel(entry.name);
    } catch (const std::exception& failure) {
      log::warning("job {} could not be cancelled: {}", entry.name, failure.what());
      if (const std::optional<store::Retry> retry =
              next_retry(kCancelRetries, failure, ++cancel_retry.failures, clock_.now())) {
        cancel_retry.not_before = retry->not_before;
        return false;
      }
    }
    store::jobs::withdraw(store_, entry.id);
    cancel_retries_.erase(entry.id);
    return true;
  }

  bool submit(const store::jobs::QueueEntry& entry) {
    if (!executor_.adopt(entry.name)) executor_.submit(prepare_job(entry));
    in_flight_[entry.id] = clock_.now();
    return true;
  }

  // Loads the job, adds the testbed's settings, and fetches its sources if the machine reads them
  // from our disk.
  Job prepare_job(const store::jobs::QueueEntry& entry) {
    Job job = store::jobs::content(store_, entry.id);
    job.testbed = testbed_.name;
    job.machine = testbed_.machine;
    job.pass_env = config_.project.pass_env;
    job.assets = executors::find_assets(config_);
    job.foreign = store::tasks::get(store_, entry.task).foreign;
    // Code from a fork gets no shared workspace. The runner then makes one for this job alone.
    if (!job.foreign) job.workspace = config_.state_dir / "workspace";
    job.config_dir = config_.directory;
    job.cache_size = config_.project.cache_size;
    job.keep_builds = config_.keep.builds;
    job.needed_builds = store::jobs::needed_builds(store_);
    if (executor_.shares_file_system()) source_.supply(job);
    log::debug("job {} of task {} goes to {}", job.id, entry.task, testbed_.name);
    return job;
  }

  void record_wait_reason(const store::jobs::QueueEntry& entry, const std::string& reason) {
    const auto [shown, is_new] = wait_reasons_.try_emplace(entry.id, reason);
    if (!is_new && std::exchange(shown->second, reason) == reason) return;
    if (!reason.empty()) log::info("job {} is waiting: {}", entry.name, reason);
    store::tasks::set_wait(store_, entry.task, reason, clock_.now());
  }

  bool collect(const store::jobs::QueueEntry& entry) {
    const std::optional<JobResult> result = executor_.poll(entry.name);
    record_wait_reason(entry, result ? "" : executor_.wait_reason(entry.name));
    if (!result) return false;
    if (result->fault) {
      retry_or_fail(entry, result->fault.to_error(), FailureSite::Machine);
      return true;
    }
    store::Transaction transaction(store_);
    store::jobs::finish(store_, entry, *result);
    for (const BuildOutcome& build : result->builds) {
      // A build that has just succeeded shows that an outage is over.
      if (build.status == Status::Ok && build.started > 0)
        store::jobs::end_delays(store_, testbed_.name);
      if (build.status != Status::Ok || build.reason.empty()) continue;
      store::alerts::record(store_,
                            {store::Alert::Kind::Repair, clock_.now(),
                             fmt::format("a build on {}: {}", testbed_.name, build.reason)},
                            1);
    }
    transaction.commit();
    in_flight_.erase(entry.id);
    fair_share_.note_end(entry, clock_.now());
    return true;
  }

  static const RetryLimits& retry_limits(const Task& task, FailureSite site) {
    const bool worth_waiting =
        site == FailureSite::Dispatch || std::holds_alternative<BisectRequest>(task.request);
    if (worth_waiting && task.owner.kind == Owner::Kind::Case) return kOutageJobRetries;
    return task.owner.kind == Owner::Kind::Terminal ? kTerminalJobRetries : kJobRetries;
  }

  // Handles a failure of the infrastructure. That is never evidence about a commit, so either the
  // job is retried or its task fails.
  void retry_or_fail(const store::jobs::QueueEntry& entry, const std::exception& failure,
                     FailureSite site) {
    in_flight_.erase(entry.id);
    const Task task = store::tasks::get(store_, entry.task);
    const Time now = clock_.now();
    const std::optional<store::Retry> retry =
        next_retry(retry_limits(task, site), failure, entry.attempts + 1, now);
    store::Transaction transaction(store_);
    if (retry) {
      store::jobs::postpone(store_, entry.id, *retry);
      log::warning("job {} will be tried again in {}: {}", entry.name,
                   format_duration(retry->not_before - now), retry->failure);
    } else {
      // Ending the task makes the job unwanted, so the next call of work() cancels it on any
      // machine that still has it.
      const auto [message, kind] = to_failure(failure);
      store::jobs::count_failure(store_, entry.id, {.not_before = now, .failure = message});
      store::tasks::fail(store_, task,
                         {fmt::format("testbed {}: {}", testbed_.name, message), kind});
    }
    transaction.commit();
  }

  const Config& config_;
  const TestbedConfig& testbed_;
  LoopScope scope_;
  Clock& clock_;
  sources::Source& source_;
  executors::Executor& executor_;
  store::Store store_;
  std::map<Id, Time> in_flight_;  // When this process submitted or adopted each job.
  // Why a scheduler has not started each job, as `status` shows it.
  std::map<Id, std::string> wait_reasons_;
  std::map<Id, CancelRetry> cancel_retries_;
  FairShare fair_share_;
};

}  // namespace

Worker make_dispatcher(const Config& config, const Services& services, const TestbedConfig& testbed,
                       const LoopScope& scope) {
  return [dispatcher = std::make_shared<Dispatcher>(config, services, testbed, scope)] {
    return dispatcher->work();
  };
}

}  // namespace perfsheriff::daemon
