// Work whose processes all end with it, however it ends.
//
// The work runs two forks down, in a session of its own. Each of the two processes above it waits
// for a stop signal or for its neighbour's death, and then kills all that is below. So a SIGKILL
// to any one of the three, or to the caller's process group, leaves nothing behind. The work needs
// no signal handling at all: every stop is a crash, and the way back from one is well trodden.
#pragma once

#include <functional>

namespace perfsheriff {

// Returns what `work` returned, or 128 plus the signal that stopped it. `undo` is called after a
// stop, once the processes are gone, perhaps twice. Neither may throw. Call it before any thread
// is started.
int run_guarded(const std::function<int()>& work, const std::function<void()>& undo);

}  // namespace perfsheriff
