#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "bot/daemon/workers.h"
#include "bot/executors/assets.h"
#include "bot/store/jobs.h"
#include "bot/store/tasks.h"
#include "bot/store/troubles.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

// The last try comes some five minutes after the first; for a terminal, five seconds.
constexpr int kTries = 6;
constexpr int kTerminalTries = 3;
// A case has hours of evidence to lose, so it waits two days for a remote, a scheduler or GitHub.
// A nightly does not: the next poll measures it again, and silence must be noticed.
constexpr int kOutageTries = 54;
constexpr int kCancelTries = 4;

// A job is polled at a twentieth of its age: a short one is not kept waiting, and a long one is
// not disturbed.
constexpr double kPollShare = 0.05;
constexpr Duration kShortestPause = 3ms;

// Nightlies go ahead of cases, and on a busy branch one is always waiting. So after each nightly
// the cases get the machine for as long as that took, and for one job at least.
class Turns {
 public:
  void note_start(const jobs::Ticket& ticket, Time now) {
    case_is_owed_ = ticket.of_nightly;
    if (!ticket.of_nightly || ticket.task == nightly_) return;
    nightly_ = ticket.task;
    began_ = ended_ = now;
  }

  void note_end(const jobs::Ticket& ticket, Time now) {
    if (ticket.task == nightly_) ended_ = now;
  }

  bool must_wait(const jobs::Ticket& ticket, Time now) const {
    if (!ticket.of_nightly || ticket.task == nightly_) return false;
    return case_is_owed_ || (now >= ended_ && now - ended_ < ended_ - began_);
  }

 private:
  Id nightly_ = 0;  // The last task of one that was started.
  Time began_;
  Time ended_;
  bool case_is_owed_ = false;
};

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

  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  // A daemon leaves its jobs to the next. After Ctrl-C there may be none.
  ~Dispatcher() {
    try {
      if (!scope_.task) return;
      for (const jobs::Ticket& ticket : own_tickets()) {
        if (ticket.state == jobs::State::Running && !ticket.wanted) take_off(ticket);
      }
    } catch (const std::exception& failure) {
      log::write(log::Level::Warning, failure.what());
    }
  }

  // All jobs in flight come before one new job, which may take long to fetch for.
  Duration work() {
    const std::vector<jobs::Ticket> tickets = own_tickets();
    int free_slots = testbed_.slots;
    bool happened = false;
    std::erase_if(waits_, [&](const auto& one) { return !in_flight_.contains(one.first); });
    for (const jobs::Ticket& ticket : tickets) {
      if (ticket.state != jobs::State::Running) continue;
      --free_slots;
      happened |= ticket.wanted ? guarded(ticket, &Dispatcher::follow) : take_off(ticket);
    }
    if (happened) return 0s;
    const Time now = clock_.now();
    if (const jobs::Ticket* next = next_of(tickets, free_slots, now)) {
      jobs::mark_running(store_, next->id, now);
      turns_.note_start(*next, now);
      guarded(*next, &Dispatcher::submit);
      return 0s;
    }
    Duration pause = kIdlePause;
    for (const auto& [id, since] : in_flight_) {
      pause = std::min(pause, std::chrono::abs(now - since) * kPollShare);
    }
    return std::max(pause, kShortestPause);
  }

 private:
  enum class Where { OnTheWay, OnTheMachine };

  struct Cancelling {
    int failures = 0;
    Time not_before;
  };

  std::vector<jobs::Ticket> own_tickets() {
    std::vector<jobs::Ticket> tickets = jobs::unfinished(store_);
    std::erase_if(tickets, [&](const jobs::Ticket& ticket) {
      return ticket.testbed != testbed_.name || ticket.task != scope_.task.value_or(ticket.task);
    });
    return tickets;
  }

  // A slot is held for each more urgent task that is between two of its jobs.
  const jobs::Ticket* next_of(const std::vector<jobs::Ticket>& tickets, int free_slots, Time now) {
    const auto is_ready = [&](const jobs::Ticket& ticket) {
      return ticket.state == jobs::State::Queued && ticket.wanted && ticket.not_before <= now;
    };
    const auto next = std::ranges::find_if(tickets, is_ready);
    if (free_slots <= 0 || next == tickets.end()) return nullptr;
    if (turns_.must_wait(*next, now)) {
      const auto other = std::find_if(next, tickets.end(), [&](const jobs::Ticket& ticket) {
        return is_ready(ticket) && !ticket.of_nightly;
      });
      if (other != tickets.end()) return &*other;
      if (jobs::case_is_between_jobs(store_, testbed_.name)) return nullptr;
    }
    return scope_.task || jobs::steps_ahead_of(store_, *next) < free_slots ? &*next : nullptr;
  }

  // This and the actions below return whether anything happened.
  bool guarded(const jobs::Ticket& ticket, bool (Dispatcher::*action)(const jobs::Ticket&)) {
    try {
      return (this->*action)(ticket);
    } catch (const std::exception& failure) {
      meet_fault(ticket, failure, Where::OnTheWay);
      return true;
    }
  }

  bool follow(const jobs::Ticket& ticket) {
    if (in_flight_.contains(ticket.id)) return collect(ticket);
    log::info("job {} was in flight; it goes on where it stopped", ticket.name);
    return submit(ticket);
  }

  // The job keeps its slot until it is off its machine, or the tries are spent.
  bool take_off(const jobs::Ticket& ticket) {
    in_flight_.erase(ticket.id);
    Cancelling& cancelling = cancelling_[ticket.id];
    if (cancelling.not_before > clock_.now()) return false;
    try {
      executor_.cancel(ticket.name);
    } catch (const std::exception& failure) {
      log::warning("job {} could not be cancelled: {}", ticket.name, failure.what());
      cancelling.not_before = retry_after(failure, ++cancelling.failures, clock_.now()).not_before;
      if (kind_of(failure) == Error::Kind::TryAgain && cancelling.failures < kCancelTries) {
        return false;
      }
    }
    jobs::withdraw(store_, ticket.id);
    cancelling_.erase(ticket.id);
    return true;
  }

  bool submit(const jobs::Ticket& ticket) {
    if (!executor_.adopt(ticket.name)) executor_.submit(placed(ticket));
    in_flight_[ticket.id] = clock_.now();
    return true;
  }

  Job placed(const jobs::Ticket& ticket) {
    Job job = jobs::content(store_, ticket.id);
    job.testbed = testbed_.name;
    job.machine = testbed_.machine;
    job.pass_env = config_.project.pass_env;
    job.assets = find_assets(config_);
    job.foreign = tasks::get(store_, ticket.task).foreign;
    // With no workspace named, the runner makes one for this job alone.
    if (!job.foreign) job.workspace = config_.state_dir / "workspace";
    job.config_dir = config_.folder;
    job.cache_size = config_.project.cache_size;
    job.keep_builds = config_.keep.builds;
    job.needed_builds = jobs::needed_builds(store_);
    if (executor_.shares_our_files()) source_.supply(job);
    log::debug("job {} of task {} goes to {}", job.id, ticket.task, testbed_.name);
    return job;
  }

  void show_wait(const jobs::Ticket& ticket, const std::string& reason) {
    const auto [shown, is_new] = waits_.try_emplace(ticket.id, reason);
    if (!is_new && std::exchange(shown->second, reason) == reason) return;
    if (!reason.empty()) log::info("job {} is waiting: {}", ticket.name, reason);
    tasks::set_wait(store_, ticket.task, reason);
  }

  bool collect(const jobs::Ticket& ticket) {
    const std::optional<JobResult> result = executor_.poll(ticket.name);
    show_wait(ticket, result ? "" : executor_.wait_of(ticket.name));
    if (!result) return false;
    if (!result->fault.empty()) {
      const auto kind = result->fault_may_pass ? Error::Kind::TryAgain : Error::Kind::GiveUp;
      meet_fault(ticket, Error(kind, result->fault), Where::OnTheMachine);
      return true;
    }
    Transaction transaction(store_);
    jobs::finish(store_, ticket, *result);
    for (const BuildOutcome& build : result->builds) {
      // A build that works shows that an outage is over.
      if (build.status == Status::Ok && build.started > 0) jobs::end_delays(store_, testbed_.name);
      if (build.status != Status::Ok || build.reason.empty()) continue;
      troubles::record(store_,
                       {Trouble::Kind::Repair, clock_.now(),
                        fmt::format("a build on {}: {}", testbed_.name, build.reason)},
                       1);
    }
    transaction.commit();
    in_flight_.erase(ticket.id);
    turns_.note_end(ticket, clock_.now());
    return true;
  }

  // A fault is never evidence about a commit: the job is tried again, or its task fails.
  void meet_fault(const jobs::Ticket& ticket, const std::exception& failure, Where where) {
    in_flight_.erase(ticket.id);
    Task task = tasks::get(store_, ticket.task);
    // A revoked token and a folder that has vanished are bad input, and are mended some day too.
    const bool worth_waiting =
        where == Where::OnTheWay || std::holds_alternative<BisectRequest>(task.request);
    const bool outage = worth_waiting && task.owner.kind == Owner::Kind::Case &&
                        kind_of(failure) != Error::Kind::GiveUp;
    const bool may_pass = outage || kind_of(failure) == Error::Kind::TryAgain;
    const int usual_tries = task.owner.kind == Owner::Kind::Terminal ? kTerminalTries : kTries;
    const Time now = clock_.now();
    const Retry retry = retry_after(failure, ticket.attempts + 1, now);
    Transaction transaction(store_);
    if (may_pass && ticket.attempts + 1 < (outage ? kOutageTries : usual_tries)) {
      jobs::postpone(store_, ticket.id, retry);
      log::warning("job {} will be tried again in {}: {}", ticket.name,
                   format_duration(retry.not_before - now), retry.failure);
    } else {
      // The job is no longer wanted, so the next turn takes it off any machine that still has it.
      jobs::count_failure(store_, ticket.id, retry);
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
  std::map<Id, Time> in_flight_;     // Since this process submitted or adopted it.
  std::map<Id, std::string> waits_;  // As `status` shows them.
  std::map<Id, Cancelling> cancelling_;
  Turns turns_;
};

}  // namespace

Worker make_dispatcher(const Config& config, const World& world, const TestbedConfig& testbed,
                       const Scope& scope) {
  return [dispatcher = std::make_shared<Dispatcher>(config, world, testbed, scope)] {
    return dispatcher->work();
  };
}

}  // namespace perfsheriff
