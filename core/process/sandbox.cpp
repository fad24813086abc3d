// In three parts: enforcement with a mount namespace, enforcement with Landlock, and what both
// share. sandbox.h explains the model.
#include "core/process/sandbox.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <vector>

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/process/linux.h"

namespace perfsheriff::sandbox {
namespace {

// Mount namespace enforcement. Processes outside the namespace see none of these mounts.

struct PlannedMount {
  fs::path path;
  Access access = Access::Read;
  Access parent_access = Access::Read;  // The access to its parent directory.
  bool is_directory = false;
  FileDescriptor source;  // A detached copy of the mount tree to attach at `path`.
};

void set_attributes(const fs::path& path, unsigned flags, mount_attr attributes) {
  if (::syscall(SYS_mount_setattr, AT_FDCWD, path.c_str(), flags, &attributes,
                sizeof(attributes)) != 0) {
    throw system_failure("make " + path.string() + " read-only");
  }
}

// The result is invalid if the path has vanished, or has become a link, since the policy was made.
FileDescriptor copy_mounts(const fs::path& path) {
  const FileDescriptor place = process::open_without_links(path);
  if (!place) return {};
  constexpr unsigned kFlags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE;
  FileDescriptor copy(static_cast<int>(::syscall(SYS_open_tree, place.get(), "", kFlags)));
  if (!copy) throw system_failure("copy the mount of " + path.string());
  return copy;
}

// Returns a mount that hides a file: /dev/null with `nodev` set, which not even root can open.
FileDescriptor make_file_cover() {
  FileDescriptor cover = copy_mounts("/dev/null");
  mount_attr attributes{.attr_set = MOUNT_ATTR_NODEV};
  if (::syscall(SYS_mount_setattr, cover.get(), "", AT_EMPTY_PATH, &attributes,
                sizeof(attributes)) != 0) {
    throw system_failure("hide a file");
  }
  return cover;
}

void attach(const FileDescriptor& source, const fs::path& path) {
  if (!source) return;
  if (::syscall(SYS_move_mount, source.get(), "", AT_FDCWD, path.c_str(),
                MOVE_MOUNT_F_EMPTY_PATH) != 0 &&
      errno != ENOENT) {
    throw system_failure("mount " + path.string());
  }
}

// Skips the paths that do not exist, or that have the same access as their parent.
std::vector<PlannedMount> plan_mounts(const Policy& policy) {
  // A read-only mount does not stop writes to a device.
  const auto as_mount = [](Access access) {
    return access == Access::Devices ? Access::Read : access;
  };
  std::vector<PlannedMount> mounts;
  for (const auto& [path, rule] : policy.paths) {
    const Access access = as_mount(rule);
    const Access parent_access = as_mount(policy.access_to(path.parent_path()));
    struct stat info{};
    if (access == parent_access || ::lstat(path.c_str(), &info) != 0) continue;
    mounts.push_back({path, access, parent_access, S_ISDIR(info.st_mode)});
  }
  return mounts;
}

// Makes each renamable directory above a protected path a mount point. Otherwise a command could
// rename that directory and put its own in its place. The kernel refuses to rename a mount point,
// even one that a later mount covers.
void pin_parents(const Policy& policy, const std::vector<PlannedMount>& mounts) {
  std::set<fs::path> parents;
  for (const PlannedMount& mount : mounts) {
    for (fs::path parent = mount.path.parent_path();
         parent.has_relative_path() && policy.access_to(parent.parent_path()) == Access::Write;
         parent = parent.parent_path()) {
      parents.insert(parent);
    }
  }
  for (const fs::path& parent : parents) attach(copy_mounts(parent), parent);
}

void cover_directory(const fs::path& path) {
  if (::syscall(SYS_mount, "tmpfs", path.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") != 0 &&
      errno != ENOENT) {
    throw system_failure("hide " + path.string());
  }
}

void make_mount_point(const PlannedMount& mount) {
  fs::create_directories(mount.is_directory ? mount.path : mount.path.parent_path());
  if (!mount.is_directory) append_file(mount.path, "");
}

// Moves this process into a new mount namespace. Returns whether that needed a user namespace.
bool enter_mount_namespace() {
  if (::unshare(CLONE_NEWNS) == 0) return false;
  const std::string user = fmt::format("{0} {0} 1", ::geteuid());
  const std::string group = fmt::format("{0} {0} 1", ::getegid());
  if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
      !process::write_kernel_file("/proc/self/setgroups", "deny") ||
      !process::write_kernel_file("/proc/self/uid_map", user) ||
      !process::write_kernel_file("/proc/self/gid_map", group)) {
    throw system_failure("enter a user namespace");
  }
  return true;
}

// Makes all mounts read-only, and then applies each of the policy's paths: a hidden path is
// covered, and any other is bind-mounted on itself with its own access.
//
// A copied mount keeps the flags that it had when it was copied. Writable paths are therefore
// copied before the remount, and a path that is read-only on the host never becomes writable.
void mount_paths(const Policy& policy) {
  // MS_SLAVE rather than MS_PRIVATE, so that later mounts by the automounter still appear.
  set_attributes("/", AT_RECURSIVE, {.propagation = MS_SLAVE});
  std::vector<PlannedMount> mounts = plan_mounts(policy);
  for (PlannedMount& mount : mounts) {
    if (mount.access == Access::Write) mount.source = copy_mounts(mount.path);
  }
  set_attributes("/", AT_RECURSIVE, {.attr_set = MOUNT_ATTR_RDONLY});
  for (PlannedMount& mount : mounts) {
    if (mount.access == Access::Read) mount.source = copy_mounts(mount.path);
    if (mount.access == Access::Hidden && !mount.is_directory) mount.source = make_file_cover();
  }
  pin_parents(policy, mounts);

  const mode_t mask = ::umask(022);  // A testbed's user must be able to traverse the mount points.
  std::vector<fs::path> covers;
  for (const PlannedMount& mount : mounts) {
    if (mount.parent_access == Access::Hidden) make_mount_point(mount);
    if (mount.access == Access::Hidden && mount.is_directory) {
      cover_directory(mount.path);
      covers.push_back(mount.path);
    } else {
      attach(mount.source, mount.path);
    }
  }
  for (const auto& [link, target] : policy.links) {
    if (policy.access_to(link) != Access::Hidden) continue;
    std::error_code unneeded;
    fs::create_directories(link.parent_path(), unneeded);
    fs::create_symlink(target, link, unneeded);
  }
  ::umask(mask);
  for (const fs::path& cover : covers) {
    if (fs::exists(cover)) set_attributes(cover, 0, {.attr_set = MOUNT_ATTR_RDONLY});
  }
}

// Landlock enforcement. Any process may apply a Landlock ruleset to itself.

// Copies of the kernel's definitions, since the build machine's headers may be older than the
// kernel.
struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};
struct [[gnu::packed]] PathBeneath {
  std::uint64_t rights = 0;
  std::int32_t descriptor = -1;
};
constexpr int kAskVersion = 1;
constexpr int kPathBeneathRule = 1;
constexpr std::uint64_t kSocketAndSignalScopes = 0b11;

constexpr std::uint64_t kWriteFile = 1U << 1U;
constexpr std::uint64_t kReadFile = 1U << 2U;
constexpr std::uint64_t kChangeDirectory = 0x3ff0;  // Create, remove and move entries.
constexpr std::uint64_t kTruncate = 1U << 14U;
constexpr std::uint64_t kConnect = 1U << 16U;

FileDescriptor create_ruleset(std::uint64_t rights, int version) {
  const RulesetAttributes attributes{
      .files = rights, .scopes = version >= kLandlockScopes ? kSocketAndSignalScopes : 0};
  FileDescriptor ruleset(
      static_cast<int>(::syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0)));
  if (!ruleset) throw system_failure("make a Landlock ruleset");
  return ruleset;
}

void add_rule(const FileDescriptor& ruleset, const fs::path& path, std::uint64_t rights) {
  const FileDescriptor place = process::open_without_links(path);
  struct stat info{};
  if (!place || ::fstat(place.get(), &info) != 0) return;
  const PathBeneath rule{S_ISDIR(info.st_mode) ? rights : rights & ~kChangeDirectory, place.get()};
  // Errors are ignored: the kernel rejects rules on its internal files, such as a namespace mounted
  // in /run. That is safe, since a missing rule only denies access.
  ::syscall(SYS_landlock_add_rule, ruleset.get(), kPathBeneathRule, &rule, 0);
}

struct Denial {
  fs::path path;
  std::uint64_t rights = 0;
};

// Grants `rights` on `path`, except where `denials` apply. A Landlock rule covers a whole subtree
// and cannot deny. So if a right is denied somewhere below a directory, this grants it on each of
// the directory's other entries instead of on the directory.
void grant(const FileDescriptor& ruleset, const fs::path& path, std::uint64_t rights,
           const std::vector<Denial>& denials) {
  for (const Denial& denial : denials) {
    if (denial.path.native() == path.native()) rights &= ~denial.rights;
  }
  std::uint64_t denied_below = 0;
  std::set<std::string> entries;
  for (const Denial& denial : denials) {
    if ((denial.rights & rights) == 0 || !is_within(denial.path, path)) continue;
    denied_below |= denial.rights & rights;
    // Added explicitly, because we may not be allowed to list the directory.
    entries.insert(*denial.path.lexically_relative(path).begin());
  }
  if (rights != denied_below) add_rule(ruleset, path, rights & ~denied_below);
  if (denied_below == 0) return;
  for (std::string& name : process::list_entry_names(path)) entries.insert(std::move(name));
  for (const std::string& name : entries) grant(ruleset, path / name, denied_below, denials);
}

// A ruleset that confines only signals, abstract sockets and ptrace, and so does not slow down
// `open`. Invalid if this Landlock version has no scopes.
FileDescriptor make_scope_ruleset(int version) {
  return version >= kLandlockScopes ? create_ruleset(0, version) : FileDescriptor();
}

// A ruleset with the same scopes, and with the policy's paths.
FileDescriptor make_path_ruleset(const Policy& policy) {
  const int version = policy.support.landlock_version;
  const std::uint64_t write = kWriteFile | (version >= kLandlockTruncation ? kTruncate : 0);
  const std::uint64_t connect = version >= kLandlockSockets ? kConnect : 0;
  FileDescriptor ruleset = create_ruleset(kReadFile | write | kChangeDirectory | connect, version);

  const std::uint64_t read = kReadFile | connect;
  std::vector<Denial> denials;
  denials.reserve(policy.sockets.size() + policy.paths.size());
  for (const fs::path& socket : policy.sockets) denials.push_back({socket, connect});
  for (const auto& [path, access] : policy.paths) {
    if (access == Access::Hidden) denials.push_back({path, read | write | kChangeDirectory});
    if (access == Access::Read) denials.push_back({path, write | kChangeDirectory});
  }
  grant(ruleset, "/", read, denials);
  for (const auto& [path, access] : policy.paths) {
    std::uint64_t rights = policy.access_to(path.parent_path()) == Access::Hidden ? read : 0;
    if (access == Access::Devices) rights |= write;
    if (access == Access::Write) rights |= write | kChangeDirectory;
    grant(ruleset, path, rights, denials);
  }
  return ruleset;
}

// The process must have set no_new_privs.
void enforce_ruleset(const FileDescriptor& ruleset) {
  if (::syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
    throw system_failure("enforce a Landlock ruleset");
  }
}

// Capabilities, and the detection of a mechanism.

constexpr int kPerfmon = 38;  // CAP_PERFMON, which older headers lack.

constexpr std::uint64_t capability(int number) { return std::uint64_t{1} << number; }

// Capabilities that builds and benchmarks expect of root, and that do not allow an escape.
constexpr std::uint64_t kHarmlessCapabilities =
    capability(CAP_CHOWN) | capability(CAP_DAC_OVERRIDE) | capability(CAP_FOWNER) |
    capability(CAP_FSETID) | capability(CAP_IPC_LOCK) | capability(CAP_NET_BIND_SERVICE) |
    capability(CAP_SYS_NICE) | capability(CAP_SYSLOG);
// Only the profiler gets these, since CAP_PERFMON can read any process's environment. Debian's
// kernels require CAP_SYS_ADMIN for perf.
constexpr std::uint64_t kProfilerCapabilities =
    capability(kPerfmon) | capability(CAP_SYS_ADMIN) | capability(CAP_SETPCAP);

// Also sets no_new_privs, so that not even root regains capabilities through `exec`.
void drop_privileges(bool for_profiler) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> halves{};
  if (::syscall(SYS_capget, &header, halves.data()) != 0) throw system_failure("read capabilities");
  std::uint64_t kept = kHarmlessCapabilities;
  // Without CAP_SETPCAP, a profiler could not drop the others.
  if (for_profiler && (halves[0].permitted & capability(CAP_SETPCAP)) != 0) {
    kept |= kProfilerCapabilities;
  }
  if (::geteuid() != 0) kept = 0;
  for (__user_cap_data_struct& half : halves) {
    half.effective = half.permitted &= static_cast<std::uint32_t>(kept);
    half.inheritable = 0;
    kept >>= 32U;
  }
  // The process is made non-dumpable because it remains the command's parent, and its memory is a
  // copy of the runner's.
  if (::syscall(SYS_capset, &header, halves.data()) != 0 ||
      ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_DUMPABLE, 0) != 0) {
    throw system_failure("drop privileges");
  }
}

// Ubuntu allows creating a user namespace but then refuses mounts in it, so the test mounts too.
bool can_mount(bool for_another_account) {
  const pid_t child = ::fork();
  if (child < 0) throw system_failure("start a process");
  if (child == 0) {
    try {
      const bool in_user_namespace = enter_mount_namespace();
      mount_paths({.paths = {{"/proc", Access::Write}, {"/dev", Access::Hidden}}});
      // Our user namespace maps only our own account.
      ::_exit(in_user_namespace && for_another_account ? 1 : 0);
    } catch (const std::exception&) {
      ::_exit(1);
    }
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw system_failure("wait for a child process");
  }
  return status == 0;
}

}  // namespace

int landlock_version() {
  return std::max(0, static_cast<int>(::syscall(SYS_landlock_create_ruleset, 0, 0, kAskVersion)));
}

Support detect(bool for_another_account) {
  const int version = landlock_version();
  if (can_mount(for_another_account)) return {Mechanism::Mounts, version};
  const std::string obstacle = "mount namespaces are refused, or Linux is older than 5.12";
  if (version >= kLandlockRenames) return {Mechanism::Landlock, version, obstacle};
  return {Mechanism::None, version, obstacle + "; Landlock is off, or Linux is older than 5.19"};
}

std::string describe(const Support& support) {
  if (support.mechanism == Mechanism::None) return fmt::format("none ({})", support.obstacle);
  const int version = support.landlock_version;
  const bool scoped = version >= kLandlockScopes;
  if (support.mechanism == Mechanism::Mounts) {
    return scoped ? "a mount namespace, with Landlock for signals"
                  : "a mount namespace. Commands can still signal the account's other processes";
  }
  return fmt::format("Landlock version {}. Commands can still change the modes of files{}{}{}",
                     version, version < kLandlockTruncation ? ", truncate them" : "",
                     scoped ? "" : ", signal the account's other processes",
                     version < kLandlockSockets ? ", and connect to the account's sockets" : "");
}

std::string remedies() {
  return "Allow user namespaces (sysctl user.max_user_namespaces, or the container's seccomp "
         "profile), or boot Linux 5.19 or newer with landlock in `lsm=`. Or give the testbed a "
         "`user` that cannot read the secrets, and `sandbox: false`";
}

Access Policy::access_to(const fs::path& path) const {
  Access access = Access::Read;
  // A directory sorts before its contents, so the last match is the longest.
  for (const auto& [directory, rule] : paths) {
    if (is_within(path, directory)) access = rule;
  }
  return access;
}

bool Policy::can_create_in(const fs::path& directory) const {
  if (access_to(directory) != Access::Write) return false;
  return support.mechanism != Mechanism::Landlock ||
         std::ranges::none_of(paths, [&](const auto& rule) {
           return rule.second != Access::Write && is_within(rule.first, directory);
         });
}

void enter(const Policy& policy, const std::function<void()>& change_account) {
  FileDescriptor ruleset;
  if (policy.support.mechanism == Mechanism::Mounts) {
    enter_mount_namespace();
    mount_paths(policy);
    ruleset = make_scope_ruleset(policy.support.landlock_version);
  } else {
    ruleset = make_path_ruleset(policy);
  }
  change_account();
  drop_privileges(policy.for_profiler);
  if (ruleset) enforce_ruleset(ruleset);
}

bool is_within(const fs::path& path, const fs::path& directory) {
  const std::string& name = path.native();
  const std::string& start = directory.native();
  return !start.empty() && name.starts_with(start) &&
         (name.size() == start.size() || start.back() == '/' || name[start.size()] == '/');
}

}  // namespace perfsheriff::sandbox
