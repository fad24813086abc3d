#include "core/process/guard.h"

#include <csignal>
#include <cstdio>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/process/posix.h"
#include "core/process/tree.h"

namespace perfsheriff {
namespace {

constexpr int kSignalled = 128;

sigset_t awaited_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, number);
  return signals;
}

int await_end_or_stop(pid_t child) {
  const sigset_t signals = awaited_signals();
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) != child) {
    const int number = ::sigwaitinfo(&signals, nullptr);
    if (number > 0 && number != SIGCHLD) return kSignalled + number;
  }
  return exit_status(status);
}

int fork_and_watch(const std::function<int()>& work, const std::function<void()>& undo) {
  become_subreaper();
  const pid_t parent = ::getpid();
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child < 0) throw system_failure("start a process");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    const int status = ::getppid() == parent ? work() : kSignalled + SIGTERM;
    std::fflush(nullptr);
    ::_exit(status);
  }
  const int status = await_end_or_stop(child);
  kill_descendants();
  if (status > kSignalled) undo();
  return status;
}

}  // namespace

int run_guarded(const std::function<int()>& work, const std::function<void()>& undo) {
  const sigset_t signals = awaited_signals();
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  // If our parent left these signals ignored, we could neither wait for children nor be stopped.
  std::signal(SIGCHLD, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  const auto worker = [&] {
    ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    become_subreaper();
    return work();
  };
  const auto inner_watchdog = [&] {
    ::setsid();
    return fork_and_watch(worker, undo);
  };
  return fork_and_watch(inner_watchdog, undo);
}

}  // namespace perfsheriff
