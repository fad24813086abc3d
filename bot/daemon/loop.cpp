#include "bot/daemon/loop.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <poll.h>

#include "bot/daemon/workers.h"
#include "bot/executors/executors.h"
#include "bot/sources/mending.h"
#include "bot/store/jobs.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/process/helpers.h"

namespace perfsheriff {
namespace {

constexpr Duration kStopLimit = 5s;
constexpr Duration kLongestFailure = 5s;
constexpr int kTaskUnfinished = 3;

}  // namespace

// The outside world, as one configuration has it.
struct Loop::Wiring {
  Wiring(Config chosen, const Scope& scope)
      : config(std::move(chosen)), source(with_mended_mirrors(config, make_source(config))) {
    if (!scope.task) tracker = make_tracker(config, system_clock());
    for (const TestbedConfig& testbed : config.testbeds) {
      executors[testbed.name] = make_executor(config, testbed);
    }
  }

  std::vector<Worker> workers(const Scope& scope) const {
    World world{.clock = system_clock(),
                .source = *source,
                .tracker = tracker.get(),
                .uptime = [since = Stopwatch()] { return since.elapsed(); }};
    for (const auto& [testbed, executor] : executors) world.executors[testbed] = executor.get();
    return make_workers(config, world, scope);
  }

  // Nobody will collect a job whose testbed has gone.
  void hand_jobs_to(const Wiring& next) {
    for (const jobs::Ticket& job : in_flight) {
      if (next.executors.contains(job.testbed) || !executors.contains(job.testbed)) continue;
      try {
        executors.at(job.testbed)->cancel(job.name);
      } catch (const std::exception& failure) {
        log::warning("cannot cancel job {}: {}", job.name, failure.what());
      }
    }
  }

  const Config config;
  std::unique_ptr<Source> source;
  std::unique_ptr<Tracker> tracker;
  std::map<std::string, std::unique_ptr<Executor>> executors;  // By testbed.
  std::vector<jobs::Ticket> in_flight;                         // When it was retired.
};

std::optional<FileLock> try_lock_loop(const Config& config) {
  return FileLock::try_acquire(config.state_dir / "loop.lock");
}

Loop::Loop(const Config& config, const Scope& scope, FileLock lock)
    : scope_(scope), lock_(std::move(lock)), wiring_(std::make_unique<Wiring>(config, scope)) {
  crew_.start(wiring_->workers(scope_));
}

Loop::~Loop() {
  if (crew_.stop(kStopLimit)) return;
  // The store is made to survive `kill -9`, so leaving a blocked fetch behind loses nothing. But
  // its worker may yet return, so only what no live worker uses is destroyed.
  log::write(log::Level::Warning, "leaving a slow call unfinished; the next start repeats it");
  retired_.clear();
  for (std::size_t worker = kFirstDispatcher; const TestbedConfig& one : wiring_->config.testbeds) {
    if (crew_.has_ended(worker++)) wiring_->executors.erase(one.name);
  }
  end_running_helpers();
  std::fflush(nullptr);
  std::_Exit(scope_.task || std::uncaught_exceptions() > 0 ? kTaskUnfinished : EXIT_SUCCESS);
}

void Loop::throw_if_stuck() {
  const std::optional<Crew::Failure> failure = crew_.failure();
  if (failure && failure->age.elapsed() > kLongestFailure) throw give_up("{}", failure->text);
}

bool Loop::reconfigure(const Config& config, Store& store) {
  if (!crew_.stop_when_idle(kStopCheck)) return false;
  std::unique_ptr<Wiring> next;
  std::vector<Worker> workers;
  try {
    next = std::make_unique<Wiring>(config, scope_);
    workers = next->workers(scope_);
    wiring_->in_flight = jobs::unfinished(store);
    take_over({store, next->config, system_clock().now()}, scope_);
  } catch (const std::exception&) {
    crew_.start(wiring_->workers(scope_));
    throw;
  }
  std::erase_if(wiring_->in_flight,
                [](const jobs::Ticket& job) { return job.state != jobs::State::Running; });
  wiring_->hand_jobs_to(*next);
  retired_.push_back(std::exchange(wiring_, std::move(next)));
  crew_.start(std::move(workers));
  return true;
}

void Loop::tidy_up(Store& store) {
  if (retired_.empty()) return;
  const std::vector<jobs::Ticket> unfinished = jobs::unfinished(store);
  const auto goes_on = [&](const jobs::Ticket& job) {
    return std::ranges::count(unfinished, job.id, &jobs::Ticket::id) > 0;
  };
  std::erase_if(retired_,
                [&](const auto& old) { return std::ranges::none_of(old->in_flight, goes_on); });
}

namespace {

std::atomic<bool> stop_flag = false;
std::atomic<bool> reload_flag = false;

void request_stop(int /*signal*/) { stop_flag = true; }
void request_reload(int /*signal*/) { reload_flag = true; }

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_stop_signals() {
  handle(SIGTERM, request_stop);
  handle(SIGINT, request_stop);
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_DFL) handle(SIGHUP, request_stop);  // Not under nohup.
  // A peer that hangs up, and a file that passes its size limit, are errors from `write`.
  handle(SIGPIPE, SIG_IGN);
  handle(SIGXFSZ, SIG_IGN);
}

bool stop_requested() { return stop_flag; }

void sleep_until_signal(Duration limit) {
  if (!stop_flag && !reload_flag) ::poll(nullptr, 0, static_cast<int>(limit / 1ms));
}

void catch_reload_signal() { handle(SIGHUP, request_reload); }

bool take_reload_request() { return reload_flag.exchange(false); }

}  // namespace perfsheriff
