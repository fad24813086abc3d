#pragma once

#include <functional>

namespace perfsheriff {

// Runs `work` in a child process, and kills all of its descendants however it ends.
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

}  // namespace perfsheriff
