// Mount namespace enforcement. Processes outside the namespace see none of these mounts.
#include "core/process/mounts.h"

#include <cerrno>
#include <cstdint>
#include <vector>

#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/process/kernel_files.h"
#include "core/process/posix.h"

namespace perfsheriff::sandbox {
namespace {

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
  const FileDescriptor place = open_without_links(path);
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

}  // namespace

// Moves this process into a new mount namespace. Returns whether that needed a user namespace.
bool enter_mount_namespace() {
  if (::unshare(CLONE_NEWNS) == 0) return false;
  const std::string user = fmt::format("{0} {0} 1", ::geteuid());
  const std::string group = fmt::format("{0} {0} 1", ::getegid());
  if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
      !write_kernel_file("/proc/self/setgroups", "deny") ||
      !write_kernel_file("/proc/self/uid_map", user) ||
      !write_kernel_file("/proc/self/gid_map", group)) {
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

}  // namespace perfsheriff::sandbox
