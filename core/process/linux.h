// Thin wrappers around Linux interfaces: pipes, pidfds, performance counters, and the files in
// /proc and /sys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"
#include "core/base/files.h"

namespace perfsheriff::process {

// A null-terminated array of C strings, for use as `argv` or `envp`.
class CStrings {
 public:
  explicit CStrings(std::vector<std::string> texts);
  explicit CStrings(const std::map<std::string, std::string>& environment);
  CStrings(const CStrings&) = delete;
  CStrings& operator=(const CStrings&) = delete;

  char* const* get() const { return pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<char*> pointers_;
};

// A pipe from a child process to us.
class Pipe {
 public:
  Pipe();

  // -1 once every writer has closed it.
  int read_end() const { return read_end_.get(); }
  int write_end() const { return write_end_.get(); }
  void close_write_end() { write_end_ = FileDescriptor(); }
  // Appends the data that is available now to `text`. Never blocks.
  void drain(std::string& text);

 private:
  FileDescriptor read_end_;
  FileDescriptor write_end_;
};

// Returns a pidfd, which becomes readable when the process exits. It is invalid before Linux 5.3
// and in some sandboxes, and the caller must then poll every kExitPollPeriod.
FileDescriptor watch_exit(int pid);
constexpr Duration kExitPollPeriod = 1ms;

// Opens a path with O_PATH. The result is invalid if the path contains a symbolic link.
FileDescriptor open_without_links(const fs::path& path);

// Waits until a descriptor is readable, `limit` passes or a signal arrives. Ignores negative
// descriptors.
void wait_readable(std::initializer_list<int> descriptors, Duration limit);

// Converts a status from `wait` as a shell does: the exit status, or 128 plus the signal.
int exit_status(int wait_status);

// The `type` and `config` of perf_event_attr.
struct PerfEvent {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
};

PerfEvent instructions_event();

// Counts a hardware event, such as instructions, over a program and all its descendants. It uses
// perf_event_open(2), and counts in user space only, which needs no privilege by default.
class EventCounter {
 public:
  // Counts nothing in this process. Each later child counts from its `exec` on.
  explicit EventCounter(PerfEvent event);

  // Why the event cannot be counted here, with the remedy. Empty if it can.
  std::string obstacle() const;
  // Unset if it was not counted all the time, which happens when the kernel multiplexes the
  // counters. An extrapolated count would be noisier than the time that it is meant to explain.
  std::optional<std::uint64_t> total() const;

 private:
  FileDescriptor event_;
  int error_ = 0;
};

// The remaining functions are for files in /proc and /sys, which may be missing or may vanish while
// they are read.

// Returns the trimmed content, or nothing if the file cannot be read.
std::optional<std::string> read_kernel_file(const std::filesystem::path& path);
// Writes in place with a single `write`, as the kernel requires. Sets `errno` on failure.
[[nodiscard]] bool write_kernel_file(const std::filesystem::path& path, std::string_view text);

// The sorted names in a directory. Empty if it cannot be read.
std::vector<std::string> list_entry_names(const std::filesystem::path& directory);

// Parses the words of the text that are integers, and skips the others.
std::vector<std::uint64_t> parse_integers(std::string_view text);
// The value in the first line of the form "NAME: value". Empty if there is none.
std::string find_proc_field(std::string_view text, std::string_view name);

}  // namespace perfsheriff::process
