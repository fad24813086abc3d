// Who may look into a state directory. It holds logs, the configuration's variables and perhaps
// private code, so it is its account's alone. A testbed's user is let through to its builds.
#pragma once

#include <filesystem>
#include <vector>

#include <sys/types.h>

namespace perfsheriff {

// The entries of the directory that perfsheriff made.
std::vector<std::filesystem::path> state_entries(const std::filesystem::path& state_dir);
// Whether the directory serves something else too, as /tmp or a project's checkout does.
bool is_shared_directory(const std::filesystem::path& state_dir);

// Closes our entries to other accounts, and the directory itself unless it is shared.
void make_state_private(const std::filesystem::path& state_dir);
// Leaves a mere right of passage, which `let_through` may have given to a running job.
void make_private(const std::filesystem::path& path);

// Lets `user` reach `target` through each directory from `top` down, without listing any of them.
// This takes an ACL. On a file system that has none, every account may pass.
void let_through(uid_t user, const std::filesystem::path& top, const std::filesystem::path& target);

}  // namespace perfsheriff
