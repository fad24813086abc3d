// Whole folders, whose contents measured code has made. Links in them are never followed.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/files.h"
#include "core/process/launch.h"

namespace perfsheriff {

// The next four functions work on trees that measured code has written, so they never follow
// symlinks.
//
// Removes a tree, including read-only directories such as Go and Bazel make.
void remove_tree(const fs::path& folder);
std::uint64_t disk_usage(const fs::path& folder);

// Creates the directory if needed. If there is an account, makes it the owner.
void make_folder_for(const fs::path& folder, const std::optional<SystemAccount>& account);
// Makes the account the owner of a directory and everything in it.
void chown_tree(const fs::path& folder, const SystemAccount& account);

}  // namespace perfsheriff
