// Enforces a sandbox's policy with Landlock, which any process may apply to itself.
#pragma once

#include "core/base/files.h"
#include "core/process/sandbox.h"

namespace perfsheriff::sandbox {

// The versions of Landlock that brought what we use.
constexpr int kLandlockRenames = 2;  // Before it, no file could move to another directory.
constexpr int kLandlockTruncation = 3;
constexpr int kLandlockScopes = 6;  // Signals and abstract sockets.
constexpr int kLandlockSockets = 9;

// 0 if there is no Landlock.
int landlock_version();

// Keeps signals, abstract sockets and ptrace inside the sandbox, and adds nothing to the time of
// an `open`. Empty if this version cannot.
Descriptor make_scope_ruleset(int version);
// The same, and the policy's paths.
Descriptor make_path_ruleset(const Policy& policy);
// The process must have no_new_privs.
void enforce_ruleset(const Descriptor& ruleset);

}  // namespace perfsheriff::sandbox
