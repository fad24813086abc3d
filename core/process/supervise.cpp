#include "core/process/supervise.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <thread>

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
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/process/linux.h"

// `clone`, through glibc's alias `__clone`. ThreadSanitizer intercepts the usual symbol, and aborts
// in a child that shares its parent's memory.
extern "C" int plain_clone(int (*work)(void*), void* stack, int flags, void* argument,
                           ...) __asm__("__clone");

namespace perfsheriff::process {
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
  const auto chown_stream = [&](int stream) {
    return ::fchown(stream, account.user, account.group) == 0;
  };
  if (!chown_stream(STDOUT_FILENO) || !chown_stream(STDERR_FILENO) ||
      ::setgroups(account.groups.size(), account.groups.data()) != 0 ||
      ::setgid(account.group) != 0 || ::setuid(account.user) != 0) {
    throw system_failure("change to the testbed's user");
  }
}

void reset_launcher_state(int out, int err) {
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
}

void confine_launcher(const LaunchOptions& launch) {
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
  if (::chdir(launch.directory.c_str()) != 0) {
    throw system_failure(
        account ? "enter the build's directory as the testbed's user, who must be able to reach it"
                : "enter the build's directory");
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
  const int pid = plain_clone(exec_child, stack.data() + stack.size(),
                              CLONE_VM | CLONE_VFORK | SIGCHLD, &context);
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

// The launcher process, as its parent sees it. It reports through a page of shared memory.
class Launcher {
 public:
  Launcher(const LaunchOptions& launch, int out, int err);

  int pid() const { return pid_; }
  // Returns the report once the program has exited. Never blocks. Throws if confining it failed.
  std::optional<LaunchReport> poll();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  int pid_ = 0;
};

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
    reset_launcher_state(out, err);
    // Opened before privileges are dropped, since some distributions allow it only to root.
    std::optional<EventCounter> counter;
    if (launch.counted_event) counter.emplace(*launch.counted_event);
    confine_launcher(launch);
    shared_->report = run_program(launch);
    if (counter) shared_->report.events = counter->total();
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

using Cause = SupervisedResult::Cause;

constexpr std::size_t kLogHead = std::size_t{16} << 20;
constexpr std::size_t kLogTail = std::size_t{64} << 10;
constexpr std::size_t kShownBytes = 2000;
constexpr std::size_t kShownLines = 20;

// Sampling the process tree costs about 0.1 ms. The period grows with the elapsed time, so short
// commands are never sampled, and long ones four times a second.
constexpr Duration kShortestPeriod = 20ms;
constexpr Duration kLongestPeriod = 250ms;

// A system shutdown signals processes one at a time. If the command dies of a signal, wait this
// long for our own signal, so that the shutdown is not recorded as a failure of the build.
constexpr Duration kShutdownGrace = 250ms;

// Matches the first line of an error from compilers, linkers, build tools, pip and test runners.
bool reports_an_error(std::string_view line) {
  return std::ranges::any_of(
      names("*: error:*", "*: fatal error:*", "error: *", "error[*", "ERROR: *", "CMake Error*",
            "*undefined reference to*", "E   *", "panic: *", "*panicked at*", "--- FAIL*"),
      [&](std::string_view glob) { return glob_match(glob, line); });
}

// `divisor` reduces the limits on lines and bytes.
std::vector<std::string> last_lines(std::string_view output, std::size_t divisor) {
  const auto lines = split(trim(last_bytes(output, kShownBytes / divisor)), '\n');
  const auto shown = static_cast<std::ptrdiff_t>(std::min(lines.size(), kShownLines / divisor));
  return {lines.end() - shown, lines.end()};
}

// Returns the end of the output. A parallel build or a test runner continues after its first error.
// If that error is further up, half of the excerpt shows the lines from there instead.
std::string failure_excerpt(std::string_view output) {
  std::string tail = join(last_lines(output, 1), "\n");
  const std::vector<std::string_view> lines = split(trim(output), '\n');
  const auto error = std::ranges::find_if(lines, reports_an_error);
  if (error == lines.end() || tail.find(trim(*error)) != std::string::npos) return tail;
  const auto count = std::min<std::ptrdiff_t>(lines.end() - error, kShownLines / 2 - 1);
  const std::string start = join(std::vector<std::string>(error, error + count), "\n");
  return fmt::format("{}\n[...]\n{}", first_bytes(start, kShownBytes / 2),
                     join(last_lines(output, 2), "\n"));
}

// A log file that keeps only the first kLogHead and the last kLogTail bytes.
class CappedLog {
 public:
  explicit CappedLog(fs::path path) : path_(std::move(path)) { append_file(path_, ""); }

  void add(std::string_view text) {
    if (size_ < kLogHead && !text.empty()) append_file(path_, text.substr(0, kLogHead - size_));
    size_ += text.size();
    tail_ += text;
    if (tail_.size() > kLogTail) tail_.erase(0, tail_.size() - kLogTail);
  }

  void close() const {
    if (size_ <= kLogHead) return;
    const std::size_t kept = std::min(size_ - kLogHead, tail_.size());
    const std::size_t lost = size_ - kLogHead - kept;
    if (lost > 0) append_file(path_, fmt::format("\n[{} bytes left out]\n", lost));
    append_file(path_, std::string_view(tail_).substr(tail_.size() - kept));
  }

  const std::string& tail() const { return tail_; }

 private:
  fs::path path_;
  std::size_t size_ = 0;
  std::string tail_;
};

class Supervisor {
 public:
  Supervisor(const LaunchOptions& launch, const SupervisorOptions& options)
      : launch_(launch),
        options_(options),
        log_(options.log),
        launcher_(launch, out_.write_end(), err_.write_end()) {
    out_.close_write_end();
    err_.close_write_end();
  }

  SupervisedResult run() {
    const auto report = await_end();
    result_.report = report.value_or(LaunchReport{.status = 128 + SIGKILL});
    if (result_.report.elapsed == 0s) result_.report.elapsed = stopwatch_.elapsed();
    result_.report.peak_memory = std::max(result_.report.peak_memory, peak_memory_);
    kill_descendants();
    drain();
    log_.add(out_redactor_.finish());
    log_.add(err_redactor_.finish());
    log_.close();
    for (const auto& [thread, waited] : waits_) result_.waited += waited;
    if (report && report->start_error != 0) result_.cause = Cause::NotStarted;
    if (report && exceeds_memory_limit(report->peak_memory)) result_.cause = Cause::MemoryLimit;
    if (result_.cause != Cause::Exited || result_.report.status != 0) {
      const std::string lines = failure_excerpt(log_.tail());
      const bool may_explain = result_.cause == Cause::Exited && launch_.explain_failure;
      const std::string hint = may_explain ? launch_.explain_failure(log_.tail()) : "";
      result_.failure = describe_exit() + (hint.empty() ? "" : " (perhaps " + hint + ")") +
                        (lines.empty() ? "" : ":\n" + lines);
    }
    return std::move(result_);
  }

 private:
  // Returns nothing if the program passed a limit.
  std::optional<LaunchReport> await_end() {
    const FileDescriptor exit = watch_exit(launcher_.pid());
    Duration next_sample = kShortestPeriod;
    while (result_.cause == Cause::Exited) {
      const Duration pause = std::min(next_sample, options_.timeout) - stopwatch_.elapsed();
      wait_readable({out_.read_end(), err_.read_end(), exit.get()},
                    exit ? pause : std::min(pause, kExitPollPeriod));
      if (auto report = launcher_.poll()) return report;
      drain();
      const Duration now = stopwatch_.elapsed();
      if (now >= options_.timeout) result_.cause = Cause::TimeLimit;
      if (now < next_sample) continue;
      sample_processes();
      const Duration period = options_.memory_limit ? kShortestPeriod : now / 10;
      next_sample = stopwatch_.elapsed() + std::clamp(period, kShortestPeriod, kLongestPeriod);
    }
    return std::nullopt;
  }

  void drain() {
    std::string text;
    out_.drain(text);
    if (options_.output_limit) {
      result_.out += text;
      if (result_.out.size() > *options_.output_limit) result_.cause = Cause::OutputLimit;
    }
    log_.add(out_redactor_.add(text));
    text.clear();
    err_.drain(text);
    log_.add(err_redactor_.add(text));
  }

  void sample_processes() {
    std::vector<int> pids = descendants();
    std::erase(pids, launcher_.pid());
    std::uint64_t memory = 0;
    for (const int pid : pids) {
      memory += anonymous_memory(pid);
      for (const int thread : threads_of(pid)) {
        if (const auto scheduling = read_scheduler_stats(thread))
          waits_[thread] = scheduling->waited;
      }
    }
    if (exceeds_memory_limit(memory)) {
      memory = 0;
      for (const int pid : pids) memory += proportional_memory(pid);
      if (exceeds_memory_limit(memory)) result_.cause = Cause::MemoryLimit;
    }
    peak_memory_ = std::max(peak_memory_, memory);
    if (options_.observe) options_.observe(pids);
  }

  bool exceeds_memory_limit(std::uint64_t bytes) const {
    return options_.memory_limit && bytes > *options_.memory_limit;
  }

  std::string describe_exit() const {
    const int status = result_.report.status;
    switch (result_.cause) {
      case Cause::NotStarted:
        return fmt::format("could not be started: {}", std::strerror(result_.report.start_error));
      case Cause::TimeLimit:
        return "passed its time limit of " + format_duration(options_.timeout);
      case Cause::MemoryLimit:
        return fmt::format("passed its memory limit of {} MiB", *options_.memory_limit >> 20);
      case Cause::OutputLimit:
        return fmt::format("printed more than {} MiB", *options_.output_limit >> 20);
      case Cause::Exited:
        break;
    }
    const char* name = status > 128 ? ::sigabbrev_np(status - 128) : nullptr;
    return fmt::format("exited with status {}{}", status,
                       name == nullptr ? "" : fmt::format(" (SIG{})", name));
  }

  const LaunchOptions& launch_;
  const SupervisorOptions& options_;
  CappedLog log_;
  StreamRedactor out_redactor_;
  StreamRedactor err_redactor_;
  Pipe out_;
  Pipe err_;
  Stopwatch stopwatch_;
  Launcher launcher_;
  std::map<int, Duration> waits_;  // By thread.
  std::uint64_t peak_memory_ = 0;
  SupervisedResult result_;
};

}  // namespace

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

SupervisedResult supervise(const LaunchOptions& launch, const SupervisorOptions& options) {
  become_subreaper();
  SupervisedResult result = Supervisor(launch, options).run();
  const int signal = result.report.status - 128;
  if (result.cause == Cause::Exited && (signal == SIGTERM || signal == SIGKILL)) {
    std::this_thread::sleep_for(kShutdownGrace);
  }
  return result;
}

}  // namespace perfsheriff::process
