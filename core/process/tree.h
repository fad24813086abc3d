// Finds, measures and kills the descendants of this process.
//
// Descendants are tracked by making this process a child subreaper, which needs no privilege and
// loses no orphans. A process group would not do, because a child can leave it with `setsid`. A
// cgroup would, but most users may not create one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff::process {

// Makes orphaned descendants children of this process instead of init.
void become_subreaper();

std::vector<int> descendants();
// Kills and reaps all descendants. Only for a program that runs one child at a time.
void kill_descendants();
// Kills every process whose initial environment has this "NAME=value", whoever its parent is.
void kill_processes_with_variable(std::string_view variable);

struct SchedulerStats {
  Duration ran{0};
  Duration waited{0};  // Time spent runnable, waiting for a CPU.
};

// Reads one thread's /proc/ID/schedstat. A process id means its main thread.
std::optional<SchedulerStats> read_scheduler_stats(int thread);
std::vector<int> threads_of(int pid);

// Resident bytes not backed by a file. Fast, but pages shared by `fork` count in each process.
std::uint64_t anonymous_memory(int pid);
// The proportional set size (PSS), which divides each shared page among its users. Slow for a large
// process.
std::uint64_t proportional_memory(int pid);

// Runs `work` in a separate process, and kills everything that it started, however it ends.
//
// `work` runs in a grandchild, in a new session. This process and the intermediate one are
// watchdogs: each waits for a stop signal or for its neighbour's death, and then kills everything
// below it. So a SIGKILL to any one of the three, or to the caller's process group, leaves no
// process behind. `work` needs no signal handling, because a stop is treated like a crash and uses
// the same recovery (crash-only design).
//
// Returns the result of `work`, or 128 plus the signal that stopped it. After a stop, `undo` is
// called once the processes are gone, possibly twice. Neither function may throw. Call this before
// starting any thread.
int run_guarded(const std::function<int()>& work, const std::function<void()>& undo);

}  // namespace perfsheriff::process
