// The sandbox that confines measured code. Builds and benchmarks are untrusted, since they may come
// from anybody's pull request, and they often run on the machine that holds the bot's token and
// store. The sandbox needs no root, no setup and no other program.
//
// The model is path-based access control. A Policy maps paths to access levels, the longest
// matching prefix wins, and everything else is read-only. A command also gains no privileges
// (no_new_privs), keeps at most a few harmless capabilities, and cannot trace or signal processes
// outside. Old kernels enforce less, and `describe` lists the gaps.
//
// This is not a container. The network, the process ids and the devices are the host's, so that
// NVML, perf and package managers work as they do outside.
//
// There are two enforcement mechanisms, because neither is available everywhere:
//
// - A mount namespace with read-only bind mounts is preferred. It costs nothing while the command
//   runs, and it can protect a single file inside a writable directory. An unprivileged account
//   needs a user namespace for it, which Ubuntu 24.04 and most containers refuse.
// - Landlock, the kernel's unprivileged security module, is the fallback. It checks each `open`
//   against every directory above the file, which made a loop that opens and reads a small file 22%
//   slower. Its rules can only allow, so no file can be created in a directory that contains a
//   protected path.
//
// bubblewrap is not used because it needs the same user namespace, and because its startup would be
// part of each measured time. The runner (runner/workspace/) decides what goes into a policy.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>

namespace perfsheriff::sandbox {

enum class Mechanism { None, Landlock, Mounts };

// The sandbox mechanisms that this process can use on this machine.
struct Support {
  Mechanism mechanism = Mechanism::None;
  int landlock_version = 0;  // 0 if there is no Landlock.
  std::string obstacle;      // Why a better mechanism is not available.
};

// Finds the best available mechanism, by trying to mount in a child process. Only root can use a
// mount namespace for the commands of another account.
Support detect(bool for_another_account);
// Describes the mechanism for the user, with any gaps that an old kernel leaves.
std::string describe(const Support& support);
// Advice for the operator of a machine that has no sandbox.
std::string remedies();

enum class Access {
  Hidden,
  Read,
  Devices,  // Like Read, but device files are also writable.
  Write,
};

// All paths must be absolute, and must not pass through symbolic links.
struct Policy {
  Support support;
  std::map<std::filesystem::path, Access> paths;
  // Symbolic links and their targets. The links stay visible even if their directory is hidden.
  std::map<std::filesystem::path, std::filesystem::path> links;
  // Sockets, or directories of them, through which a command could act outside the sandbox.
  std::set<std::filesystem::path> sockets;
  // Lets root keep the capabilities that perf needs. The launched program must drop them before it
  // starts measured code.
  bool for_profiler = false;

  Access access_to(const std::filesystem::path& path) const;
  // Whether new files can be made directly in this directory.
  bool can_create_in(const std::filesystem::path& directory) const;
};

// Confines this process and its future children. The process must be single-threaded.
// `change_account` is called just before the process drops its privileges.
void enter(const Policy& policy, const std::function<void()>& change_account);

// Whether `path` is `directory` or lies below it. The comparison is purely lexical.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& directory);

// The Landlock ABI versions that introduced the features that we use.
constexpr int kLandlockRenames = 2;  // Earlier versions forbid moving files between directories.
constexpr int kLandlockTruncation = 3;
constexpr int kLandlockScopes = 6;  // Signals and abstract sockets.
constexpr int kLandlockSockets = 9;

// The kernel's Landlock ABI version, or 0 if it has no Landlock.
int landlock_version();

}  // namespace perfsheriff::sandbox
