#include "core/model/state_directory.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <tuple>

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr auto kStateEntries =
    names("store.sqlite*", "daemon.lock", "daemon.txt", "event.lock", "loop.lock", "deliveries",
          "downloads", "jobs", "mirrors", "restoring", "slurm", "workspace");

constexpr const char* kAclAttribute = "system.posix_acl_access";
constexpr std::size_t kLargestAcl = 4096;

bool is_state_entry(const fs::path& path) {
  const std::string name = path.filename();
  return std::ranges::any_of(kStateEntries, [&](auto glob) { return glob_match(glob, name); });
}

std::vector<fs::path> list_directory(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code unreadable;
  for (fs::directory_iterator entry(directory, unreadable), end; entry != end;
       entry.increment(unreadable)) {
    paths.push_back(entry->path());
  }
  return paths;
}

// Returns whether the mode was changed. A path that another account owns stays as it is.
bool close_to_others(const fs::path& path) {
  constexpr mode_t kOthersReadOrWrite = S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH;
  struct stat info{};
  return ::stat(path.c_str(), &info) == 0 && (info.st_mode & kOthersReadOrWrite) != 0 &&
         (info.st_mode & S_ISVTX) == 0 && ::chmod(path.c_str(), info.st_mode & S_IRWXU) == 0;
}

// Returns the directory's ACL or, if it has none, the ACL that is equivalent to its mode.
std::vector<posix_acl_xattr_entry> read_acl(const fs::path& directory, mode_t mode) {
  std::string bytes(kLargestAcl, '\0');
  const ssize_t size = ::getxattr(directory.c_str(), kAclAttribute, bytes.data(), bytes.size());
  constexpr std::size_t kHeader = sizeof(posix_acl_xattr_header);
  if (size > static_cast<ssize_t>(kHeader)) {
    std::vector<posix_acl_xattr_entry> entries((static_cast<std::size_t>(size) - kHeader) /
                                               sizeof(posix_acl_xattr_entry));
    std::memcpy(entries.data(), bytes.data() + kHeader, entries.size() * sizeof(entries[0]));
    return entries;
  }
  const auto entry = [&](std::uint16_t tag, unsigned shift) {
    return posix_acl_xattr_entry{htole16(tag),
                                 htole16(static_cast<std::uint16_t>(mode >> shift & 7U))};
  };
  return {entry(ACL_USER_OBJ, 6), entry(ACL_GROUP_OBJ, 3), entry(ACL_MASK, 3), entry(ACL_OTHER, 0)};
}

void grant_execute(uid_t user, const fs::path& directory) {
  struct stat info{};
  if (::stat(directory.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) ||
      (info.st_mode & S_IXOTH) != 0 || info.st_uid == user) {
    return;
  }
  std::vector<posix_acl_xattr_entry> entries = read_acl(directory, info.st_mode);
  const posix_acl_xattr_entry execute{htole16(ACL_USER), htole16(ACL_EXECUTE), htole32(user)};
  std::erase_if(entries, [&](const posix_acl_xattr_entry& entry) {
    return entry.e_tag == execute.e_tag && entry.e_id == execute.e_id;
  });
  entries.push_back(execute);
  for (posix_acl_xattr_entry& entry : entries) {
    // The mask gains the execute bit below. A group that the old mask blocked must not gain access.
    if (entry.e_tag == htole16(ACL_GROUP_OBJ) && (info.st_mode & S_IXGRP) == 0) entry.e_perm = 0;
    if (entry.e_tag == htole16(ACL_MASK)) entry.e_perm |= execute.e_perm;
  }
  std::ranges::sort(entries, {}, [](const posix_acl_xattr_entry& entry) {
    return std::tuple(le16toh(entry.e_tag), le32toh(entry.e_id));
  });
  const posix_acl_xattr_header header{htole32(POSIX_ACL_XATTR_VERSION)};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof(header));
  bytes.append(reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(entries[0]));
  if (::setxattr(directory.c_str(), kAclAttribute, bytes.data(), bytes.size(), 0) != 0 &&
      ::chmod(directory.c_str(), (info.st_mode & ALLPERMS) | S_IXGRP | S_IXOTH) != 0) {
    throw system_failure("let the testbed's user through " + directory.string());
  }
}

}  // namespace

std::vector<fs::path> state_entries(const fs::path& state_dir) {
  std::vector<fs::path> entries = list_directory(state_dir);
  std::erase_if(entries, [](const fs::path& path) { return !is_state_entry(path); });
  return entries;
}

bool is_shared_directory(const fs::path& state_dir) {
  std::error_code unreadable;
  const fs::perms mode = fs::status(state_dir, unreadable).permissions();
  return (mode & fs::perms::sticky_bit) != fs::perms::none ||
         std::ranges::any_of(list_directory(state_dir), [&](const fs::path& path) {
           return !is_state_entry(path) && path.filename() != "lost+found" &&
                  fs::is_directory(path, unreadable);
         });
}

void make_state_private(const fs::path& state_dir) {
  if (!is_shared_directory(state_dir)) close_to_others(state_dir);
  for (const fs::path& entry : state_entries(state_dir)) {
    // A testbed's user can traverse `jobs`, so also close job directories left by earlier releases.
    if (close_to_others(entry) && entry.filename() == "jobs") {
      for (const fs::path& job : list_directory(entry)) close_to_others(job);
    }
  }
}

void make_private(const fs::path& path) { close_to_others(path); }

void allow_traversal(uid_t user, const fs::path& top, const fs::path& target) {
  const fs::path below = target.lexically_relative(top);
  if (top.empty() || below.empty() || *below.begin() == "..") return;
  fs::path directory = top;
  grant_execute(user, directory);
  for (const fs::path& name : below) grant_execute(user, directory /= name);
}

}  // namespace perfsheriff
