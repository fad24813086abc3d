// Backup and restore. A backup is a single SQLite file, and is itself a valid store.
#pragma once

#include <filesystem>
#include <optional>

#include "core/base/clock.h"

namespace perfsheriff::store {

// Copies a snapshot of the store without blocking writers. The store is not migrated, so a newer
// program can back it up before an upgrade. `file` is written atomically, and may replace only an
// earlier backup.
void back_up_store(const std::filesystem::path& state_dir, const std::filesystem::path& file);

// Checks the backup, and replaces the store with a copy of it. Nothing else may have the store
// open. Returns the directory that the old store was moved to, if there was an old store.
std::optional<std::filesystem::path> restore_store(const std::filesystem::path& file,
                                                   const std::filesystem::path& state_dir,
                                                   Time now);

}  // namespace perfsheriff::store
