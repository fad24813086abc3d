// Landlock enforcement. Any process may apply a Landlock ruleset to itself.
#include "core/process/landlock.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/process/kernel_files.h"
#include "core/process/posix.h"

namespace perfsheriff::sandbox {
namespace {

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
  const FileDescriptor place = open_without_links(path);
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
  for (std::string& name : list_entry_names(path)) entries.insert(std::move(name));
  for (const std::string& name : entries) grant(ruleset, path / name, denied_below, denials);
}

}  // namespace

int landlock_version() {
  return std::max(0, static_cast<int>(::syscall(SYS_landlock_create_ruleset, 0, 0, kAskVersion)));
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

}  // namespace perfsheriff::sandbox
