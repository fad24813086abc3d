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

using Cause = ProcessEnding::Cause;

constexpr std::size_t kLogHead = std::size_t{16} << 20;
constexpr std::size_t kLogTail = std::size_t{64} << 10;
constexpr std::size_t kShownBytes = 2000;
constexpr std::size_t kShownLines = 20;

// A look at the tree costs about 0.1 ms. Short commands get none, and long ones four a second.
constexpr Duration kShortestPeriod = 20ms;
constexpr Duration kLongestPeriod = 250ms;

// A shutdown signals processes one after another. If ours is on its way, it must arrive before
// the command's death is put down to the build.
constexpr Duration kShutdownSpread = 250ms;

// How compilers, linkers, build tools, pip and test runners start to report an error.
bool reports_an_error(std::string_view line) {
  return std::ranges::any_of(
      names("*: error:*", "*: fatal error:*", "error: *", "error[*", "ERROR: *", "CMake Error*",
            "*undefined reference to*", "E   *", "panic: *", "*panicked at*", "--- FAIL*"),
      [&](std::string_view glob) { return glob_match(glob, line); });
}

std::vector<std::string> last_lines(std::string_view output, std::size_t share) {
  const auto lines = split(trim(tail_of(output, kShownBytes / share)), '\n');
  const auto shown = static_cast<std::ptrdiff_t>(std::min(lines.size(), kShownLines / share));
  return {lines.end() - shown, lines.end()};
}

// The end of the output. A parallel build or a test runner goes on after its first error, so where
// that lies further up, the lines from there take half of the room.
std::string excerpt_of(std::string_view output) {
  std::string ending = join(last_lines(output, 1), "\n");
  const std::vector<std::string_view> lines = split(trim(output), '\n');
  const auto error = std::ranges::find_if(lines, reports_an_error);
  if (error == lines.end() || ending.find(trim(*error)) != std::string::npos) return ending;
  const auto count = std::min<std::ptrdiff_t>(lines.end() - error, kShownLines / 2 - 1);
  const std::string start = join(std::vector<std::string>(error, error + count), "\n");
  return fmt::format("{}\n[...]\n{}", head_of(start, kShownBytes / 2),
                     join(last_lines(output, 2), "\n"));
}

class Log {
 public:
  explicit Log(fs::path path) : path_(std::move(path)) { append_file(path_, ""); }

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
  Supervisor(const Launch& launch, const Supervision& supervision)
      : launch_(launch),
        supervision_(supervision),
        log_(supervision.log),
        launcher_(launch, out_.write_end(), err_.write_end()) {
    out_.close_write_end();
    err_.close_write_end();
  }

  ProcessEnding run() {
    const auto report = await_end();
    ending_.report = report.value_or(LaunchReport{.status = 128 + SIGKILL});
    if (ending_.report.elapsed == 0s) ending_.report.elapsed = stopwatch_.elapsed();
    ending_.report.peak_memory = std::max(ending_.report.peak_memory, peak_memory_);
    end_descendants();
    drain();
    log_.add(out_redactor_.finish());
    log_.add(err_redactor_.finish());
    log_.close();
    for (const auto& [thread, waited] : waits_) ending_.waited += waited;
    if (report && report->start_error != 0) ending_.cause = Cause::NotStarted;
    if (report && exceeds_memory_limit(report->peak_memory)) ending_.cause = Cause::MemoryLimit;
    if (ending_.cause != Cause::Exited || ending_.report.status != 0) {
      const std::string lines = excerpt_of(log_.tail());
      const bool may_explain = ending_.cause == Cause::Exited && launch_.explain_failure;
      const std::string hint = may_explain ? launch_.explain_failure(log_.tail()) : "";
      ending_.failure = how_it_ended() + (hint.empty() ? "" : " (perhaps " + hint + ")") +
                        (lines.empty() ? "" : ":\n" + lines);
    }
    return std::move(ending_);
  }

 private:
  // Nothing, if it passed a limit.
  std::optional<LaunchReport> await_end() {
    const Descriptor exit = watch_exit(launcher_.pid());
    Duration next_look = kShortestPeriod;
    while (ending_.cause == Cause::Exited) {
      const Duration pause = std::min(next_look, supervision_.timeout) - stopwatch_.elapsed();
      wait_readable({out_.read_end(), err_.read_end(), exit.get()},
                    exit ? pause : std::min(pause, kExitPollPeriod));
      if (auto report = launcher_.poll()) return report;
      drain();
      const Duration now = stopwatch_.elapsed();
      if (now >= supervision_.timeout) ending_.cause = Cause::TimeLimit;
      if (now < next_look) continue;
      look();
      const Duration period = supervision_.memory_limit ? kShortestPeriod : now / 10;
      next_look = stopwatch_.elapsed() + std::clamp(period, kShortestPeriod, kLongestPeriod);
    }
    return std::nullopt;
  }

  void drain() {
    std::string text;
    out_.drain(text);
    if (supervision_.output_limit) {
      ending_.out += text;
      if (ending_.out.size() > *supervision_.output_limit) ending_.cause = Cause::OutputLimit;
    }
    log_.add(out_redactor_.add(text));
    text.clear();
    err_.drain(text);
    log_.add(err_redactor_.add(text));
  }

  void look() {
    std::vector<int> pids = descendants();
    std::erase(pids, launcher_.pid());
    std::uint64_t memory = 0;
    for (const int pid : pids) {
      memory += anonymous_memory(pid);
      for (const int thread : threads_of(pid)) {
        if (const auto scheduling = scheduling_of(thread)) waits_[thread] = scheduling->waited;
      }
    }
    if (exceeds_memory_limit(memory)) {
      memory = 0;
      for (const int pid : pids) memory += proportional_memory(pid);
      if (exceeds_memory_limit(memory)) ending_.cause = Cause::MemoryLimit;
    }
    peak_memory_ = std::max(peak_memory_, memory);
    if (supervision_.observe) supervision_.observe(pids);
  }

  bool exceeds_memory_limit(std::uint64_t bytes) const {
    return supervision_.memory_limit && bytes > *supervision_.memory_limit;
  }

  std::string how_it_ended() const {
    const int status = ending_.report.status;
    switch (ending_.cause) {
      case Cause::NotStarted:
        return fmt::format("could not be started: {}", std::strerror(ending_.report.start_error));
      case Cause::TimeLimit:
        return "passed its time limit of " + format_duration(supervision_.timeout);
      case Cause::MemoryLimit:
        return fmt::format("passed its memory limit of {} MiB", *supervision_.memory_limit >> 20);
      case Cause::OutputLimit:
        return fmt::format("printed more than {} MiB", *supervision_.output_limit >> 20);
      case Cause::Exited:
        break;
    }
    const char* name = status > 128 ? ::sigabbrev_np(status - 128) : nullptr;
    return fmt::format("exited with status {}{}", status,
                       name == nullptr ? "" : fmt::format(" (SIG{})", name));
  }

  const Launch& launch_;
  const Supervision& supervision_;
  Log log_;
  StreamRedactor out_redactor_;
  StreamRedactor err_redactor_;
  Pipe out_;
  Pipe err_;
  Stopwatch stopwatch_;
  Launcher launcher_;
  std::map<int, Duration> waits_;  // By thread.
  std::uint64_t peak_memory_ = 0;
  ProcessEnding ending_;
};

}  // namespace

ProcessEnding supervise(const Launch& launch, const Supervision& supervision) {
  adopt_orphans();
  ProcessEnding ending = Supervisor(launch, supervision).run();
  const int signal = ending.report.status - 128;
  if (ending.cause == Cause::Exited && (signal == SIGTERM || signal == SIGKILL)) {
    std::this_thread::sleep_for(kShutdownSpread);
  }
  return ending;
}

}  // namespace perfsheriff
