// Enforces a sandbox's policy with a mount namespace. The rest of the machine sees none of it.
#pragma once

#include "core/process/sandbox.h"

namespace perfsheriff::sandbox {

// Gives this process mounts of its own. Returns whether that took a user namespace.
bool enter_mount_namespace();

// Makes all mounts read-only, and then mounts each of the policy's paths: a hidden one is covered,
// and any other is mounted on itself with its own access.
void mount_paths(const Policy& policy);

}  // namespace perfsheriff::sandbox
