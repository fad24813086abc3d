#include "core/process/supervise.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <thread>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/quantity.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/process/posix.h"

namespace perfsheriff {
namespace {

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

std::vector<std::string> last_lines(std::string_view output, std::size_t share) {
  const auto lines = split(trim(last_bytes(output, kShownBytes / share)), '\n');
  const auto shown = static_cast<std::ptrdiff_t>(std::min(lines.size(), kShownLines / share));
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
        if (const auto scheduling = read_scheduler_stats(thread)) waits_[thread] = scheduling->waited;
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

SupervisedResult supervise(const LaunchOptions& launch, const SupervisorOptions& options) {
  become_subreaper();
  SupervisedResult result = Supervisor(launch, options).run();
  const int signal = result.report.status - 128;
  if (result.cause == Cause::Exited && (signal == SIGTERM || signal == SIGKILL)) {
    std::this_thread::sleep_for(kShutdownGrace);
  }
  return result;
}

}  // namespace perfsheriff
