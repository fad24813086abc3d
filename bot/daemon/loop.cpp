#include "bot/daemon/loop.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "bot/executors/local.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

constexpr Duration kStopLimit = 5s;
constexpr int kTaskUnfinished = 3;

std::atomic<bool> stop_flag = false;

void request_stop(int /*signal*/) { stop_flag = true; }

}  // namespace

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = request_stop;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    struct sigaction before{};
    ::sigaction(signal, nullptr, &before);
    if (signal == SIGHUP && before.sa_handler == SIG_IGN) continue;  // Under nohup.
    ::sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);  // A peer that hangs up is an error from `write`.
}

bool stop_requested() { return stop_flag; }

std::optional<FileLock> try_lock_loop(const Config& config) {
  return FileLock::try_acquire(config.state_dir / "loop.lock");
}

Loop::Loop(const Config& config, const Scope& scope, FileLock lock)
    : exit_status_(scope.task ? kTaskUnfinished : EXIT_SUCCESS),
      lock_(std::move(lock)),
      source_(make_git_source(config)) {
  if (!scope.task) tracker_ = make_tracker(config, system_clock());
  World world{system_clock(), *source_, tracker_.get()};
  for (const TestbedConfig& testbed : config.testbeds) {
    executors_.push_back(std::make_unique<LocalExecutor>(program_folder() / "perfsheriff-runner",
                                                         config.state_dir / "jobs"));
    world.executors[testbed.name] = executors_.back().get();
  }
  crew_.emplace(make_workers(config, world, scope));
}

Loop::~Loop() {
  if (crew_->stop(kStopLimit)) return;
  // The store is made to survive `kill -9`, so leaving a blocked fetch behind loses nothing.
  log::write(log::Level::Warning, "leaving a slow call unfinished; the next start repeats it");
  executors_.clear();
  std::fflush(nullptr);
  std::_Exit(exit_status_);
}

}  // namespace perfsheriff
