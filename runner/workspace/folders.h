// Whole folders, whose contents measured code has made. Links in them are never followed.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/files.h"
#include "core/process/launch.h"

namespace perfsheriff {

// Also what was made read-only, as Go and Bazel do.
void remove_tree(const fs::path& folder);
std::uint64_t disk_usage(const fs::path& folder);

// Makes the folder if need be, and gives it to the account, if there is one.
void make_folder_for(const fs::path& folder, const std::optional<SystemAccount>& account);
// Gives the account a folder of ours and all that it holds.
void give_tree(const fs::path& folder, const SystemAccount& account);

}  // namespace perfsheriff
