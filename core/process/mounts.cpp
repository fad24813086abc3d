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
  Access around = Access::Read;  // The access to its parent directory.
  bool is_directory = false;
  Descriptor source;  // A detached copy of the mounts that are to appear there.
};

void set_attributes(const fs::path& path, unsigned flags, mount_attr attributes) {
  if (::syscall(SYS_mount_setattr, AT_FDCWD, path.c_str(), flags, &attributes,
                sizeof(attributes)) != 0) {
    throw system_failure("make " + path.string() + " read-only");
  }
}

// Empty if the path has vanished, or has become a link, since the policy was made.
Descriptor copy_mounts(const fs::path& path) {
  const Descriptor place = open_without_links(path);
  if (!place) return {};
  constexpr unsigned kFlags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE;
  Descriptor copy(static_cast<int>(::syscall(SYS_open_tree, place.get(), "", kFlags)));
  if (!copy) throw system_failure("copy the mount of " + path.string());
  return copy;
}

// What covers a hidden file: a device on a mount that allows none, so not even root can open it.
Descriptor make_file_cover() {
  Descriptor cover = copy_mounts("/dev/null");
  mount_attr attributes{.attr_set = MOUNT_ATTR_NODEV};
  if (::syscall(SYS_mount_setattr, cover.get(), "", AT_EMPTY_PATH, &attributes,
                sizeof(attributes)) != 0) {
    throw system_failure("hide a file");
  }
  return cover;
}

void attach(const Descriptor& source, const fs::path& path) {
  if (!source) return;
  if (::syscall(SYS_move_mount, source.get(), "", AT_FDCWD, path.c_str(),
                MOVE_MOUNT_F_EMPTY_PATH) != 0 &&
      errno != ENOENT) {
    throw system_failure("mount " + path.string());
  }
}

// Leaves out the paths that change nothing, or that are gone.
std::vector<PlannedMount> plan_mounts(const Policy& policy) {
  // A read-only mount does not stop writes to a device.
  const auto as_mount = [](Access access) {
    return access == Access::Devices ? Access::Read : access;
  };
  std::vector<PlannedMount> mounts;
  for (const auto& [path, rule] : policy.paths) {
    const Access access = as_mount(rule);
    const Access around = as_mount(policy.access_to(path.parent_path()));
    struct stat facts{};
    if (access == around || ::lstat(path.c_str(), &facts) != 0) continue;
    mounts.push_back({path, access, around, S_ISDIR(facts.st_mode)});
  }
  return mounts;
}

// A command could rename a directory above a protected path, and put its own in that place. The
// kernel refuses to rename a mount point, even one that a later mount covers.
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

// A copy keeps the flags that its mounts had when it was taken. So writable paths are copied
// before all becomes read-only, and what was read-only on the machine is never made writable.
void mount_paths(const Policy& policy) {
  // Not private: what the automounter mounts later must still arrive.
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

  const mode_t mask = ::umask(022);  // A testbed's user must get through the directories.
  std::vector<fs::path> covers;
  for (const PlannedMount& mount : mounts) {
    if (mount.around == Access::Hidden) make_mount_point(mount);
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
