// A process lock is an exclusive FileLock that a process, such as the daemon, holds for as long as
// it runs. Other processes check the lock to see whether it is running.
#pragma once

#include <optional>

#include "core/base/files.h"

namespace perfsheriff {

// Returns nothing if another process holds the lock. Retries while a status check holds the lock,
// or while its owner is exiting.
std::optional<FileLock> try_claim_process_lock(const fs::path& lock);

bool is_process_lock_held(const fs::path& lock);

}  // namespace perfsheriff
