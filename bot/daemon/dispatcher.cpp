#include <algorithm>
#include <map>
#include <memory>

#include "bot/daemon/retry.h"
#include "bot/daemon/workers.h"
#include "bot/store/jobs.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

// The last try comes some five minutes after the first; for a terminal, five seconds.
constexpr int kTries = 6;
constexpr int kTerminalTries = 3;

// A job is polled at a twentieth of its age: a short one is not kept waiting, and a long one is
// not disturbed.
constexpr double kPollShare = 0.05;
constexpr Duration kShortestPause = 3ms;

class Dispatcher {
 public:
  Dispatcher(const Config& config, const World& world, const TestbedConfig& testbed, Scope scope)
      : config_(config),
        testbed_(testbed),
        scope_(scope),
        clock_(world.clock),
        source_(world.source),
        executor_(*world.executors.at(testbed.name)),
        store_(config.state_dir) {}

  Duration work() {
    std::vector<jobs::Ticket> tickets = jobs::unfinished(store_);
    std::erase_if(tickets, [&](const jobs::Ticket& ticket) {
      return ticket.testbed != testbed_.name || ticket.task != scope_.task.value_or(ticket.task);
    });
    const auto running = std::ranges::count(tickets, jobs::State::Running, &jobs::Ticket::state);
    for (const jobs::Ticket& ticket : tickets) {
      try {
        if (attend_to(ticket, running < testbed_.slots)) return 0s;
      } catch (const std::exception& failure) {
        meet_fault(ticket, failure);
        return 0s;
      }
    }
    Duration pause = kIdlePause;
    for (const auto& [id, age] : submitted_) pause = std::min(pause, age.elapsed() * kPollShare);
    return std::max(pause, kShortestPause);
  }

 private:
  // Whether anything happened.
  bool attend_to(const jobs::Ticket& ticket, bool slot_is_free) {
    if (ticket.state == jobs::State::Queued) {
      if (!slot_is_free || !ticket.wanted || ticket.not_before > clock_.now()) return false;
      if (!scope_.task && jobs::awaits_step_ahead_of(store_, ticket)) return false;
      jobs::mark_running(store_, ticket.id, clock_.now());
      submit(ticket);
    } else if (!ticket.wanted) {
      executor_.cancel(ticket.name);
      jobs::withdraw(store_, ticket.id);
      submitted_.erase(ticket.id);
    } else if (!submitted_.contains(ticket.id)) {
      log::info("job {} was in flight; it goes on where it stopped", ticket.name);
      submit(ticket);
    } else {
      return collect(ticket);
    }
    return true;
  }

  void submit(const jobs::Ticket& ticket) {
    Job job = jobs::content(store_, ticket.id);
    job.machine = testbed_.machine;
    // With no workspace named, the runner makes one for this job alone.
    if (!tasks::get(store_, ticket.task).foreign) job.workspace = config_.state_dir / "workspace";
    job.config_dir = config_.folder;
    job.cache_size = config_.project.cache_size;
    job.needed_builds = jobs::needed_builds(store_);
    source_.supply(job);
    log::debug("job {} of task {} goes to {}", job.id, ticket.task, testbed_.name);
    executor_.submit(job);
    submitted_[ticket.id] = {};
  }

  bool collect(const jobs::Ticket& ticket) {
    const std::optional<JobResult> result = executor_.poll(ticket.name);
    if (!result) return false;
    if (!result->fault.empty()) {
      throw Error(result->fault_may_pass ? Error::Kind::TryAgain : Error::Kind::GiveUp,
                  result->fault);
    }
    Transaction transaction(store_);
    jobs::finish(store_, ticket, *result);
    transaction.commit();
    submitted_.erase(ticket.id);
    return true;
  }

  // A fault is never evidence about a commit: the job is tried again, or its task fails.
  void meet_fault(const jobs::Ticket& ticket, const std::exception& failure) {
    submitted_.erase(ticket.id);
    Task task = tasks::get(store_, ticket.task);
    const int tries = task.owner.kind == Owner::Kind::Terminal ? kTerminalTries : kTries;
    const Time now = clock_.now();
    const Retry retry = retry_after(failure, ticket.attempts + 1, now);
    Transaction transaction(store_);
    jobs::postpone(store_, ticket.id, retry);
    if (kind_of(failure) == Error::Kind::TryAgain && ticket.attempts + 1 < tries) {
      log::warning("job {} will be tried again in {}: {}", ticket.name,
                   format_duration(retry.not_before - now), retry.failure);
    } else {
      task.state = TaskState::Failed;
      task.failure = fmt::format("testbed {}: {}", testbed_.name, retry.failure);
      task.bad_input = kind_of(failure) == Error::Kind::BadInput;
      tasks::end(store_, task);
    }
    transaction.commit();
  }

  const Config& config_;
  const TestbedConfig& testbed_;
  Scope scope_;
  Clock& clock_;
  Source& source_;
  Executor& executor_;
  Store store_;
  std::map<Id, Stopwatch> submitted_;  // By this process.
};

}  // namespace

Worker make_dispatcher(const Config& config, const World& world, const TestbedConfig& testbed,
                       const Scope& scope) {
  return [dispatcher = std::make_shared<Dispatcher>(config, world, testbed, scope)] {
    return dispatcher->work();
  };
}

}  // namespace perfsheriff
