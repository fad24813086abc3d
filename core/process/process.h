// Child processes. Safe to call from any thread. A child starts with no signal blocked or
// ignored, and with no descriptor of ours.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff {

struct Command {
  std::vector<std::string> arguments;  // The first is sought on PATH. No shell is involved.
  std::filesystem::path folder;        // Empty: ours.
  // Changes to our own environment. An unset value removes the variable.
  std::map<std::string, std::optional<std::string>> environment;
  std::string input;
  // With one, the child has no terminal to ask on, and at the limit its process group is killed.
  std::optional<Duration> timeout;
};

struct Captured {
  int status = 0;  // The exit status, or 128 plus the signal.
  bool timed_out = false;
  std::string out;
  std::string err;
};

// Runs a helper such as git to its end. Throws only if it cannot be started.
Captured capture(const Command& command);

// Where a shell would find `name`, on our PATH or on the given one.
std::optional<std::filesystem::path> find_program(std::string_view name);
std::optional<std::filesystem::path> find_program(std::string_view name, std::string_view search);

// Our own environment.
std::map<std::string, std::string> current_environment();

// A process in a session of its own, which may outlive this object and this program.
class Background {
 public:
  // Both its outputs are appended to `log`.
  Background(const Command& command, const std::filesystem::path& log);

  int pid() const { return pid_; }
  // Its status, as Captured::status, once it has ended. Never blocks.
  std::optional<int> poll();
  // Does nothing once `poll` has seen it end, since its id may be another's by then.
  void signal(int number) const;

 private:
  int pid_ = 0;
  std::optional<int> status_;
};

}  // namespace perfsheriff
