#include "core/process/tree.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/linux.h"

namespace perfsheriff::process {
namespace {

// A killed process can take many seconds to release hundreds of gigabytes, or a GPU's memory.
constexpr Duration kKillTimeout = 60s;

std::string proc_file(int pid, std::string_view name) {
  return read_kernel_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::vector<int> numbered_entries(const fs::path& directory) {
  std::vector<int> numbers;
  for (const std::string& name : list_entry_names(directory)) {
    for (const std::uint64_t number : parse_integers(name))
      numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

void add_listed_children(int pid, std::vector<int>& found) {
  for (const int thread : threads_of(pid)) {
    for (const auto child :
         parse_integers(proc_file(pid, fmt::format("task/{}/children", thread)))) {
      found.push_back(static_cast<int>(child));
    }
  }
}

// The fallback for kernels without /proc/PID/task/TID/children.
std::multimap<int, int> children_by_parent() {
  std::multimap<int, int> children;
  for (const int pid : numbered_entries("/proc")) {
    const auto parent = parse_integers(find_proc_field(proc_file(pid, "status"), "PPid"));
    if (!parent.empty()) children.emplace(static_cast<int>(parent[0]), pid);
  }
  return children;
}

bool has_children_after_reaping() {
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) continue;
  return reaped == 0;
}

}  // namespace

void become_subreaper() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw system_failure("adopt orphaned processes");
}

std::vector<int> descendants() {
  static const bool listed = ::access("/proc/thread-self/children", R_OK) == 0;
  const auto scanned = listed ? std::multimap<int, int>() : children_by_parent();
  std::vector<int> found{::getpid()};
  for (std::size_t next = 0; next < found.size(); ++next) {
    if (listed) add_listed_children(found[next], found);
    for (auto [at, end] = scanned.equal_range(found[next]); at != end; ++at) {
      found.push_back(at->second);
    }
  }
  found.erase(found.begin());
  return found;
}

void kill_descendants() {
  const Stopwatch stopwatch;
  while (has_children_after_reaping()) {
    const std::vector<int> left = descendants();
    if (!left.empty() && stopwatch.elapsed() > kKillTimeout) {
      throw try_again("process {} cannot be ended: it is another user's, or stuck in a driver",
                      left.front());
    }
    // Parents are killed first, so that none can react to its child's death.
    for (const int pid : left) ::kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::clamp<Duration>(stopwatch.elapsed() / 4, 200us, 100ms));
  }
}

void kill_processes_with_variable(std::string_view variable) {
  for (const int pid : numbered_entries("/proc")) {
    const std::string environment = proc_file(pid, "environ");
    if (std::ranges::count(split(environment, '\0'), variable) > 0) ::kill(pid, SIGKILL);
  }
}

std::optional<SchedulerStats> read_scheduler_stats(int thread) {
  const auto numbers = parse_integers(proc_file(thread, "schedstat"));
  if (numbers.size() < 2) return std::nullopt;
  return SchedulerStats{std::chrono::nanoseconds(numbers[0]), std::chrono::nanoseconds(numbers[1])};
}

std::vector<int> threads_of(int pid) { return numbered_entries(fmt::format("/proc/{}/task", pid)); }

std::uint64_t anonymous_memory(int pid) {
  // The fields count the pages that are mapped, resident, and backed by a file.
  const auto pages = parse_integers(proc_file(pid, "statm"));
  if (pages.size() < 3 || pages[1] < pages[2]) return 0;
  return (pages[1] - pages[2]) * static_cast<std::uint64_t>(::getpagesize());
}

std::uint64_t proportional_memory(int pid) {
  const auto kibibytes = parse_integers(find_proc_field(proc_file(pid, "smaps_rollup"), "Pss"));
  return kibibytes.empty() ? anonymous_memory(pid) : kibibytes[0] * 1024;
}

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

}  // namespace perfsheriff::process
