#include "bot/daemon/loop.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <poll.h>

#include "bot/daemon/workers.h"
#include "bot/executors/executor.h"
#include "bot/sources/git/mirrors.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/process/process.h"

namespace perfsheriff::daemon {
namespace {

constexpr Duration kPauseAfterFailure = 2s;
// The slowest event, the analysis of a large nightly, takes only seconds.
constexpr Duration kStuckAfter = 2min;

}  // namespace

void WorkerPool::start(std::vector<Worker> workers) {
  threads_.clear();
  const std::scoped_lock lock(mutex_);
  stopping_ = false;
  slots_.clear();
  for (Worker& worker : workers) slots_.push_back({std::move(worker)});
  for (Slot& slot : slots_) threads_.emplace_back([this, &slot] { run_worker(slot); });
}

bool WorkerPool::stop(Duration limit) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  return idle_.wait_for(lock, limit, [&] { return all_have_ended(); });
}

bool WorkerPool::stop_when_idle(Duration limit) {
  std::unique_lock lock(mutex_);
  if (!idle_.wait_for(lock, limit, [&] { return busy_workers_ == 0; })) return false;
  stopping_ = true;
  changed_.notify_all();
  idle_.wait(lock, [&] { return all_have_ended(); });
  return true;
}

bool WorkerPool::has_ended(std::size_t worker) {
  const std::scoped_lock lock(mutex_);
  return slots_.at(worker).ended;
}

void WorkerPool::wake() {
  const std::scoped_lock lock(mutex_);
  ++activity_count_;
  changed_.notify_all();
}

void WorkerPool::wait_for_activity(Duration limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return activity_count_ != activity_seen_; });
  activity_seen_ = activity_count_;
}

bool WorkerPool::is_healthy() const {
  return std::chrono::steady_clock::now() - last_success_.load() < kStuckAfter;
}

std::optional<WorkerPool::WorkerFailure> WorkerPool::failure() {
  const std::scoped_lock lock(mutex_);
  for (const Slot& slot : slots_) {
    if (slot.failure) return slot.failure;
  }
  return std::nullopt;
}

bool WorkerPool::all_have_ended() const { return std::ranges::all_of(slots_, &Slot::ended); }

void WorkerPool::run_worker(Slot& slot) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const std::uint64_t seen = activity_count_;
    const Duration pause = call_worker(slot, lock);
    if (pause == 0s) {
      ++activity_count_;
      changed_.notify_all();
    }
    changed_.wait_for(lock, pause, [&] { return stopping_ || activity_count_ != seen; });
  }
  slot.ended = true;
  idle_.notify_all();
}

Duration WorkerPool::call_worker(Slot& slot, std::unique_lock<std::mutex>& lock) {
  Duration pause = kPauseAfterFailure;
  std::optional<WorkerFailure> failure = slot.failure;
  ++busy_workers_;
  lock.unlock();
  try {
    pause = slot.worker();
    failure.reset();
    if (&slot == slots_.data()) last_success_ = std::chrono::steady_clock::now();
  } catch (const std::exception& error) {
    if (!failure) failure = {.since = system_clock().now()};
    // A repeated error is logged only once, because the log may be on the disk that is full.
    if (failure->text != error.what()) log::write(log::Level::Error, failure->text = error.what());
  }
  lock.lock();
  slot.failure = std::move(failure);
  if (--busy_workers_ == 0) idle_.notify_all();
  return pause;
}

namespace {

constexpr Duration kStopLimit = 5s;
constexpr Duration kFailingTooLong = 5s;
constexpr int kExitTaskUnfinished = 3;

}  // namespace

// Owns the source, the tracker and the executors of one configuration.
struct Loop::OwnedServices {
  OwnedServices(Config configuration, const LoopScope& scope)
      : config(std::move(configuration)),
        source(sources::with_mirror_repair(config, sources::make_source(config))) {
    if (!scope.task) tracker = tracker::make_tracker(config, system_clock());
    for (const TestbedConfig& testbed : config.testbeds) {
      executors[testbed.name] = executors::make_executor(config, testbed);
    }
  }

  std::vector<Worker> workers(const LoopScope& scope) const {
    Services services{.clock = system_clock(),
                      .source = *source,
                      .tracker = tracker.get(),
                      .uptime = [since = Stopwatch()] { return since.elapsed(); }};
    for (const auto& [testbed, executor] : executors) services.executors[testbed] = executor.get();
    return make_workers(config, services, scope);
  }

  // No dispatcher will collect a job whose testbed is missing from the next configuration.
  void cancel_jobs_of_removed_testbeds(const OwnedServices& next) {
    for (const store::jobs::QueueEntry& job : in_flight) {
      if (next.executors.contains(job.testbed) || !executors.contains(job.testbed)) continue;
      try {
        executors.at(job.testbed)->cancel(job.name);
      } catch (const std::exception& failure) {
        log::warning("cannot cancel job {}: {}", job.name, failure.what());
      }
    }
  }

  const Config config;
  std::unique_ptr<sources::Source> source;
  std::unique_ptr<tracker::Tracker> tracker;
  std::map<std::string, std::unique_ptr<executors::Executor>> executors;  // By testbed.
  // The jobs that were running when this configuration was replaced.
  std::vector<store::jobs::QueueEntry> in_flight;
};

std::optional<FileLock> try_lock_loop(const Config& config) {
  return FileLock::try_acquire(config.state_dir / "loop.lock");
}

Loop::Loop(const Config& config, const LoopScope& scope, FileLock lock)
    : scope_(scope),
      lock_(std::move(lock)),
      services_(std::make_unique<OwnedServices>(config, scope)) {
  pool_.start(services_->workers(scope_));
}

Loop::~Loop() {
  if (pool_.stop(kStopLimit)) return;
  // A worker is blocked, for example in a fetch. The store survives `kill -9`, so exiting now loses
  // nothing. But the worker may still return, so only objects that no running worker uses are
  // destroyed first.
  log::write(log::Level::Warning, "leaving a slow call unfinished; the next start repeats it");
  retired_.clear();
  for (std::size_t worker = kFirstDispatcher;
       const TestbedConfig& testbed : services_->config.testbeds) {
    if (pool_.has_ended(worker++)) services_->executors.erase(testbed.name);
  }
  process::terminate_running_commands();
  std::fflush(nullptr);
  std::_Exit(scope_.task || std::uncaught_exceptions() > 0 ? kExitTaskUnfinished : EXIT_SUCCESS);
}

void Loop::throw_if_stuck() {
  const std::optional<WorkerPool::WorkerFailure> failure = pool_.failure();
  if (failure && failure->age.elapsed() > kFailingTooLong) throw give_up("{}", failure->text);
}

bool Loop::reconfigure(const Config& config, store::Store& store) {
  if (!pool_.stop_when_idle(kStopCheckInterval)) return false;
  std::unique_ptr<OwnedServices> next;
  std::vector<Worker> workers;
  try {
    next = std::make_unique<OwnedServices>(config, scope_);
    workers = next->workers(scope_);
    services_->in_flight = store::jobs::unfinished(store);
    prepare_store({store, next->config, system_clock().now()}, scope_);
  } catch (const std::exception&) {
    pool_.start(services_->workers(scope_));
    throw;
  }
  std::erase_if(services_->in_flight, [](const store::jobs::QueueEntry& job) {
    return job.state != store::jobs::State::Running;
  });
  services_->cancel_jobs_of_removed_testbeds(*next);
  retired_.push_back(std::exchange(services_, std::move(next)));
  pool_.start(std::move(workers));
  return true;
}

void Loop::release_retired(store::Store& store) {
  if (retired_.empty()) return;
  const std::vector<store::jobs::QueueEntry> unfinished = store::jobs::unfinished(store);
  const auto is_unfinished = [&](const store::jobs::QueueEntry& job) {
    return std::ranges::count(unfinished, job.id, &store::jobs::QueueEntry::id) > 0;
  };
  std::erase_if(retired_, [&](const auto& old) {
    return std::ranges::none_of(old->in_flight, is_unfinished);
  });
}

namespace {

std::atomic<bool> stop_flag = false;
std::atomic<bool> reload_flag = false;

void request_stop(int /*signal*/) { stop_flag = true; }
void request_reload(int /*signal*/) { reload_flag = true; }

void set_signal_handler(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_stop_signals() {
  set_signal_handler(SIGTERM, request_stop);
  set_signal_handler(SIGINT, request_stop);
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  // Under nohup, SIGHUP stays ignored.
  if (hangup.sa_handler == SIG_DFL) set_signal_handler(SIGHUP, request_stop);
  // A closed connection, or a file that exceeds its size limit, should make write() fail rather
  // than kill the process.
  set_signal_handler(SIGPIPE, SIG_IGN);
  set_signal_handler(SIGXFSZ, SIG_IGN);
}

bool stop_requested() { return stop_flag; }

void sleep_until_signal(Duration limit) {
  if (!stop_flag && !reload_flag) ::poll(nullptr, 0, static_cast<int>(limit / 1ms));
}

void catch_reload_signal() { set_signal_handler(SIGHUP, request_reload); }

bool take_reload_request() { return reload_flag.exchange(false); }

}  // namespace perfsheriff::daemon
