// Runs trusted programs such as git. Measured code goes through core/process/supervise.h instead.
//
// Safe to call from any thread. A child starts with no blocked or ignored signals, and inherits no
// descriptors except its standard streams.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff::process {

struct Command {
  std::vector<std::string> arguments;  // The first is looked up on PATH. No shell is involved.
  std::filesystem::path directory;     // The working directory. If empty, ours.
  // Changes to our own environment. An unset value removes the variable.
  std::map<std::string, std::optional<std::string>> environment;
  std::string input;
  // With a timeout, the child runs in a new session, so it has no terminal to prompt on. Its whole
  // process group is killed when the time is up.
  std::optional<Duration> timeout;
};

struct CommandResult {
  int status = 0;  // The exit status, or 128 plus the signal.
  bool timed_out = false;
  std::string out;
  std::string err;
};

// Runs a command until it exits, and captures its output. Throws only if it cannot be started.
CommandResult capture(const Command& command);

// Looks up a program as a shell would, on our PATH or on `search`.
std::optional<std::filesystem::path> find_program(std::string_view name);
std::optional<std::filesystem::path> find_program(std::string_view name, std::string_view search);

// Our own environment.
std::map<std::string, std::string> current_environment();

// A process in its own session, which may outlive this object and this program.
class BackgroundProcess {
 public:
  // Appends the process's standard output and error to `log`.
  BackgroundProcess(const Command& command, const std::filesystem::path& log);

  int pid() const { return pid_; }
  // Returns the status (see CommandResult::status) once the process has exited. Never blocks.
  std::optional<int> poll();
  // Does nothing after `poll` has seen the exit, because the process id may have been reused.
  void signal(int number) const;

 private:
  int pid_ = 0;
  std::optional<int> status_;
};

// Sends SIGTERM to each command with a timeout, such as git, that a thread is waiting for in
// `capture`. Call it before exiting without joining those threads.
void terminate_running_commands();

}  // namespace perfsheriff::process
