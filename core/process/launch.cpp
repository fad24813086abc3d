#include "core/process/launch.h"

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include <fcntl.h>
#include <grp.h>
#include <linux/mempolicy.h>
#include <pwd.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/process/kernel_files.h"
#include "core/process/posix.h"

// `clone`, through glibc's alias `__clone`. ThreadSanitizer intercepts the usual symbol, and aborts
// in a child that shares its parent's memory.
extern "C" int plain_clone(int (*work)(void*), void* stack, int flags, void* argument,
                           ...) __asm__("__clone");

namespace perfsheriff {
namespace {

// A bit mask of CPUs or memory nodes for system calls. `cpu_set_t` is limited to 1024 CPUs.
struct Mask {
  static constexpr std::size_t kBits = 8192;
  static constexpr std::size_t kWordBits = sizeof(unsigned long) * CHAR_BIT;

  explicit Mask(const std::vector<int>& members) {
    for (const int member : members) {
      const auto bit = static_cast<std::size_t>(member);
      words.at(bit / kWordBits) |= 1UL << (bit % kWordBits);
    }
  }

  std::array<unsigned long, kBits / kWordBits> words{};
};

void switch_account(const SystemAccount& account) {
  // The account must own the pipes, or the program could not open /dev/stdout.
  const auto chown_stream = [&](int stream) { return ::fchown(stream, account.user, account.group) == 0; };
  if (!chown_stream(STDOUT_FILENO) || !chown_stream(STDERR_FILENO) ||
      ::setgroups(account.groups.size(), account.groups.data()) != 0 ||
      ::setgid(account.group) != 0 || ::setuid(account.user) != 0) {
    throw system_failure("change to the testbed's user");
  }
}

void prepare_launcher(const LaunchOptions& launch, int out, int err) {
  const int dev_null = ::open("/dev/null", O_RDONLY);
  if (dev_null < 0 || ::dup2(dev_null, STDIN_FILENO) < 0 || ::dup2(out, STDOUT_FILENO) < 0 ||
      ::dup2(err, STDERR_FILENO) < 0) {
    throw system_failure("redirect the command's output");
  }
  ::closefrom(STDERR_FILENO + 1);
  // With autogrouping the scheduler divides CPU time by session, so give the program its own.
  ::setsid();
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);

  const Confinement& confinement = launch.confinement;
  const auto& [cpus, memory_nodes, cgroup, account] = confinement;
  if (!cgroup.empty() && !write_kernel_file(cgroup / "cgroup.procs", "0")) {
    throw system_failure("enter the shield's cpuset");
  }
  if (!cpus.empty() && !set_affinity(cpus)) throw system_failure("pin the command to its cores");
  if (!memory_nodes.empty()) {
    // Failure is ignored, since containers forbid this. Pages then come from the nearest free node.
    ::syscall(SYS_set_mempolicy, MPOL_BIND, Mask(memory_nodes).words.data(), Mask::kBits);
  }
  const auto change_account = [&] {
    if (confinement.account) switch_account(*confinement.account);
  };
  if (launch.sandbox) {
    sandbox::enter(*launch.sandbox, change_account);
  } else {
    change_account();
  }
  if (::chdir(launch.folder.c_str()) != 0) {
    throw system_failure(
        account ? "enter the build's folder as the testbed's user, who must be able to reach it"
                : "enter the build's folder");
  }
}

Duration to_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

// The child's arguments for `exec`, and what it records just before. The child shares our memory
// until the `exec`.
struct ExecContext {
  const char* program;
  const CStrings& arguments;
  const CStrings& variables;
  SchedulerStats before;
  Stopwatch stopwatch;
  int error = 0;
};

// Runs in the cloned child. Unlike with `posix_spawn`, the clock can start right at the `exec`.
int exec_child(void* memory) {
  ExecContext& context = *static_cast<ExecContext*>(memory);
  ::setpgid(0, 0);  // A script's `kill 0` must not reach the launcher.
  context.before = read_scheduler_stats(::getpid()).value_or(SchedulerStats{});
  context.stopwatch = Stopwatch();
  ::execve(context.program, context.arguments.get(), context.variables.get());
  context.error = errno;
  return 1;
}

LaunchReport time_program(ExecContext context) {
  alignas(64) std::array<char, 65536> stack;
  const int pid =
      plain_clone(exec_child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &context);
  if (pid < 0) return {.start_error = errno};
  siginfo_t ended{};
  ::waitid(P_PID, static_cast<id_t>(pid), &ended, WEXITED | WNOWAIT);
  const Duration elapsed = context.stopwatch.elapsed();

  const SchedulerStats after = read_scheduler_stats(pid).value_or(context.before);
  int status = 0;
  rusage usage{};
  ::wait4(pid, &status, 0, &usage);
  return {.start_error = context.error,
          .status = exit_status(status),
          .elapsed = elapsed,
          .cpu = to_duration(usage.ru_utime) + to_duration(usage.ru_stime),
          .peak_memory = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024,
          .first_thread = {after.ran, after.waited - context.before.waited}};
}

LaunchReport run_program(const LaunchOptions& launch) {
  const CStrings arguments(launch.arguments);
  const CStrings variables(launch.environment);
  // A warm-up with an `exec` that fails. It takes the copy-on-write page faults left by our fork,
  // which would otherwise count towards the program's time.
  time_program({"", arguments, variables});
  return time_program({launch.arguments.at(0).c_str(), arguments, variables});
}

}  // namespace

struct Launcher::Shared {
  std::array<char, 1024> failure{};  // Why the program could not be confined.
  Error::Kind failure_kind = Error::Kind::GiveUp;
  LaunchReport report;
};

Launcher::Launcher(const LaunchOptions& launch, int out, int err) {
  void* page =
      ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw system_failure("start a process");
  shared_.reset(new (page) Shared, [](Shared* shared) { ::munmap(shared, sizeof(Shared)); });
  pid_ = ::fork();
  if (pid_ < 0) throw system_failure("start a process");
  if (pid_ > 0) return;
  try {
    prepare_launcher(launch, out, err);
    shared_->report = run_program(launch);
  } catch (const std::exception& failure) {  // The forked child must not unwind into our caller.
    std::string_view(failure.what()).copy(shared_->failure.data(), shared_->failure.size() - 1);
    shared_->failure_kind = error_kind(failure);
  }
  ::_exit(0);
}

std::optional<LaunchReport> Launcher::poll() {
  int status = 0;
  if (::waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
  if (shared_->failure[0] != '\0') throw Error(shared_->failure_kind, shared_->failure.data());
  return status == 0 ? shared_->report : LaunchReport{.status = exit_status(status)};
}

SystemAccount find_system_account(const std::string& name) {
  const passwd* entry = ::getpwnam(name.c_str());
  if (entry == nullptr) {
    throw give_up("the testbed's user '{}' does not exist. Add it with useradd", name);
  }
  SystemAccount account{name, entry->pw_dir, entry->pw_uid, entry->pw_gid, {}};
  if (::geteuid() != 0) {
    throw give_up("only root may run commands as '{}'. Run as root, or drop the testbed's `user`",
                  name);
  }
  int count = 0;
  while (::getgrouplist(name.c_str(), account.group, account.groups.data(), &count) < 0) {
    account.groups.resize(static_cast<std::size_t>(count));
  }
  return account;
}

bool set_affinity(const std::vector<int>& cpus) {
  const Mask mask(cpus);
  return ::syscall(SYS_sched_setaffinity, 0, sizeof(mask.words), mask.words.data()) == 0;
}

std::vector<int> affinity() {
  Mask mask(std::vector<int>{});
  if (::syscall(SYS_sched_getaffinity, 0, sizeof(mask.words), mask.words.data()) < 0) {
    throw system_failure("ask which CPUs may be used");
  }
  std::vector<int> cpus;
  for (std::size_t bit = 0; bit < Mask::kBits; ++bit) {
    if ((mask.words[bit / Mask::kWordBits] >> (bit % Mask::kWordBits) & 1) != 0) {
      cpus.push_back(static_cast<int>(bit));
    }
  }
  return cpus;
}

}  // namespace perfsheriff
