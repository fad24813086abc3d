// The pieces from which a child process is started and watched.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/files.h"

namespace perfsheriff {

// An `argv` or an `envp`.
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

// From a child to us.
class Pipe {
 public:
  Pipe();

  // -1 once every writer has closed it.
  int read_end() const { return read_end_.get(); }
  int write_end() const { return write_end_.get(); }
  void close_write_end() { write_end_ = Descriptor(); }
  // Appends all that the pipe holds now. Never blocks.
  void drain(std::string& text);

 private:
  Descriptor read_end_;
  Descriptor write_end_;
};

// Becomes readable when the process ends. Before Linux 5.3 and in some sandboxes there is none,
// and the caller looks every kExitPollPeriod.
Descriptor watch_exit(int pid);
constexpr Duration kExitPollPeriod = 1ms;

// A handle that names a file without reading it. Empty if the path leads through a symbolic link.
Descriptor open_without_links(const fs::path& path);

// Returns when one of them is readable, at the limit, or on a signal. Passes over negative ones.
void wait_readable(std::initializer_list<int> descriptors, Duration limit);

// What `wait` gave, as a shell reports it: the exit status, or 128 plus the signal.
int exit_status(int wait_status);

}  // namespace perfsheriff
