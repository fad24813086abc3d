#include "core/process/linux.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>

#include <fcntl.h>
#include <linux/openat2.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::process {
namespace {

std::vector<std::string> assignments(const std::map<std::string, std::string>& environment) {
  std::vector<std::string> texts;
  texts.reserve(environment.size());
  for (const auto& [name, value] : environment) texts.push_back(name + "=" + value);
  return texts;
}

}  // namespace

CStrings::CStrings(std::vector<std::string> texts) : texts_(std::move(texts)) {
  for (std::string& text : texts_) pointers_.push_back(text.data());
  pointers_.push_back(nullptr);
}

CStrings::CStrings(const std::map<std::string, std::string>& environment)
    : CStrings(assignments(environment)) {}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("make a pipe");
  read_end_ = FileDescriptor(ends[0]);
  write_end_ = FileDescriptor(ends[1]);
  ::fcntl(read_end(), F_SETFL, O_NONBLOCK);
}

void Pipe::drain(std::string& text) {
  // Reads at most 1 MiB, the size of the largest pipe, so that an endless writer cannot keep us
  // here.
  constexpr int kMostReads = 16;
  std::array<char, 65536> buffer;
  for (int reads = 0; read_end_ && reads < kMostReads; ++reads) {
    const ssize_t count = ::read(read_end(), buffer.data(), buffer.size());
    if (count < 0) return;
    if (count == 0) read_end_ = FileDescriptor();
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
}

FileDescriptor watch_exit(int pid) {
  return FileDescriptor(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

FileDescriptor open_without_links(const fs::path& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return FileDescriptor(
      static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof(how))));
}

void wait_readable(std::initializer_list<int> descriptors, Duration limit) {
  std::vector<pollfd> watched;
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  const double seconds = std::clamp<Duration>(limit, 0s, 1h).count();
  ::poll(watched.data(), watched.size(), static_cast<int>(std::ceil(seconds * 1000)));
}

int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

PerfEvent instructions_event() { return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS}; }

EventCounter::EventCounter(PerfEvent event) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = 1;
  attributes.inherit = 1;
  attributes.enable_on_exec = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  const long number = ::syscall(SYS_perf_event_open, &attributes, /*pid=*/0, /*cpu=*/-1,
                                /*group_fd=*/-1, PERF_FLAG_FD_CLOEXEC);
  if (number < 0) error_ = errno;
  event_ = FileDescriptor(static_cast<int>(number));
}

std::string EventCounter::obstacle() const {
  if (event_) return {};
  const bool forbidden = error_ == EACCES || error_ == EPERM;
  return fmt::format("{} (perf_event_open: {}). {}",
                     forbidden ? "this account may not use the hardware counters"
                               : "this machine has no hardware counters",
                     std::strerror(error_),
                     forbidden
                         ? "Set kernel.perf_event_paranoid to 2, and allow the call in a container"
                         : "Use bare metal, or a virtual machine with a virtual PMU");
}

std::optional<std::uint64_t> EventCounter::total() const {
  struct {
    std::uint64_t count, time_enabled, time_running;
  } reading{};
  if (!event_ || ::read(event_.get(), &reading, sizeof(reading)) != sizeof(reading) ||
      reading.time_running == 0 || reading.time_running < reading.time_enabled) {
    return std::nullopt;
  }
  return reading.count;
}

std::optional<std::string> read_kernel_file(const fs::path& path) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = ::read(file.get(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0) return std::nullopt;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return std::string(trim(text));
}

bool write_kernel_file(const fs::path& path, std::string_view text) {
  const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  return file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

std::vector<std::string> list_entry_names(const fs::path& directory) {
  std::vector<std::string> names;
  std::error_code gone;
  for (fs::directory_iterator at(directory, gone), end; !gone && at != end; at.increment(gone)) {
    names.push_back(at->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::uint64_t> parse_integers(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\n"));
    if (const auto number = parse_integer<std::uint64_t>(word)) numbers.push_back(*number);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return numbers;
}

std::string find_proc_field(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == name) {
      return std::string(trim(line.substr(colon + 1)));
    }
  }
  return {};
}

}  // namespace perfsheriff::process
