// The sandbox of measured code. It needs no root, no set-up and no other program.
//
// The model: a policy maps paths to what a command may do below them. The longest path that matches
// decides, and whatever no path covers is read-only. A command can neither inspect nor signal a
// process outside, and it never gains a privilege. The network, the process ids and the devices
// stay the machine's own, so NVML, perf and package managers see what they saw before.
//
// Two of the kernel's means can enforce a policy, because neither serves everywhere:
//
// - A mount namespace comes first. It costs nothing once the command runs, and it can protect one
//   file inside a writable directory. An ordinary account needs a user namespace for it, which
//   Ubuntu 24.04 and most containers refuse.
// - Landlock works there too. It checks each `open` against every directory above the file, which
//   made a loop that opens and reads a small file 22% slower. It can only grant, so a directory
//   that holds a protected path takes no new files.
//
// bubblewrap needs the same user namespace, and would put its own start into each reported time.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>

namespace perfsheriff::sandbox {

enum class Mechanism { None, Landlock, Mounts };

// What this machine offers to this process.
struct Support {
  Mechanism mechanism = Mechanism::None;
  int landlock_version = 0;  // 0 if there is no Landlock.
  std::string obstacle;      // Why a better mechanism is not to be had.
};

// Tries the mechanisms in a child process. Only root can sandbox the commands of another account.
Support detect(bool for_another_account);
// "a mount namespace", or the like, with what an old kernel leaves open.
std::string describe(const Support& support);
// What an operator can do about a machine that has no sandbox.
std::string remedies();

enum class Access {
  Hidden,
  Read,
  Devices,  // Its device files can be written too, but nothing in it can be made or removed.
  Write,
};

// Its paths are absolute, and lead through no symbolic link.
struct Policy {
  Support support;
  std::map<std::filesystem::path, Access> paths;
  // Symbolic links and their targets, which stay in place even if their directory is hidden.
  std::map<std::filesystem::path, std::filesystem::path> links;
  // Sockets, or directories of them, through which a command could act outside the sandbox.
  std::set<std::filesystem::path> sockets;
  // Root keeps what perf needs, and the program must drop it before it starts measured code.
  bool for_profiler = false;

  Access access_to(const std::filesystem::path& path) const;
  // Whether new files can be made directly in this directory.
  bool can_create_in(const std::filesystem::path& directory) const;
};

// Confines this process, which must have one thread, and all that it starts. `change_account` is
// called at the last moment at which the process has its privileges.
void enter(const Policy& policy, const std::function<void()>& change_account);

// Whether `path` is `directory` or lies below it. Only the names are compared.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& directory);

}  // namespace perfsheriff::sandbox
