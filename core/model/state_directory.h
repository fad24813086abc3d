// Permissions of the state directory. It holds logs, the configuration's variables and perhaps
// private code, so only its owner may read it. A testbed's `user` may only traverse it, to reach
// its builds.
#pragma once

#include <filesystem>
#include <vector>

#include <sys/types.h>

namespace perfsheriff {

// The entries of the directory that perfsheriff created.
std::vector<std::filesystem::path> state_entries(const std::filesystem::path& state_dir);
// Whether the directory is also used for something else, as /tmp or a project's checkout is.
bool is_shared_directory(const std::filesystem::path& state_dir);

// Removes other accounts' access to our entries, and to the directory itself unless it is shared.
void make_state_private(const std::filesystem::path& state_dir);
// Removes other accounts' access. A path that they can only traverse is left as it is, because
// `allow_traversal` may have allowed that for a running job.
void make_private(const std::filesystem::path& path);

// Lets `user` traverse, but not list, each directory from `top` down to `target`. This uses POSIX
// ACLs. On a file system without ACLs, it lets every account traverse them.
void allow_traversal(uid_t user, const std::filesystem::path& top,
                     const std::filesystem::path& target);

}  // namespace perfsheriff
