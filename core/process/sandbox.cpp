#include "core/process/sandbox.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/process/landlock.h"
#include "core/process/mounts.h"

namespace perfsheriff::sandbox {
namespace {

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
    half.inherited_variables = 0;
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
