#pragma once

#include <filesystem>
#include <optional>

#include "core/base/clock.h"

namespace perfsheriff {

// Copies the store as it is at one instant, and holds up no writer. It is not migrated, so a newer
// program can save it before an upgrade. `file` appears whole or not at all, and replaces nothing
// but an earlier backup.
void back_up_store(const std::filesystem::path& state_dir, const std::filesystem::path& file);

// Checks the backup, and puts a copy in the store's place. Nothing else may have the store open.
// Returns the folder to which the old store was moved, if there was one.
std::optional<std::filesystem::path> restore_store(const std::filesystem::path& file,
                                                   const std::filesystem::path& state_dir,
                                                   Time now);

}  // namespace perfsheriff
