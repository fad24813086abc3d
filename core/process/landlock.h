#pragma once

#include "core/base/files.h"
#include "core/process/sandbox.h"

namespace perfsheriff::sandbox {

// The Landlock ABI versions that introduced the features that we use.
constexpr int kLandlockRenames = 2;  // Earlier versions forbid moving files between directories.
constexpr int kLandlockTruncation = 3;
constexpr int kLandlockScopes = 6;  // Signals and abstract sockets.
constexpr int kLandlockSockets = 9;

// The kernel's Landlock ABI version, or 0 if it has no Landlock.
int landlock_version();

FileDescriptor make_scope_ruleset(int version);
FileDescriptor make_path_ruleset(const Policy& policy);
void enforce_ruleset(const FileDescriptor& ruleset);

}  // namespace perfsheriff::sandbox
