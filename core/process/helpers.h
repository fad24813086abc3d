#pragma once

namespace perfsheriff {

// Registers a process group leader for `terminate_running_commands`, during this object's lifetime.
class RunningCommand {
 public:
  explicit RunningCommand(int pid);
  RunningCommand(const RunningCommand&) = delete;
  RunningCommand& operator=(const RunningCommand&) = delete;
  ~RunningCommand();

 private:
  int pid_;
};

// Sends SIGTERM to each command with a timeout, such as git, that a thread is waiting for in
// `capture`. Call it before exiting without joining those threads.
void terminate_running_commands();

}  // namespace perfsheriff
