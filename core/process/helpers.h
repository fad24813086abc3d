// The helpers, such as git, that our threads are waiting for.
#pragma once

namespace perfsheriff {

// Lists a child that leads a process group, for as long as this lives.
class RunningHelper {
 public:
  explicit RunningHelper(int pid);
  RunningHelper(const RunningHelper&) = delete;
  RunningHelper& operator=(const RunningHelper&) = delete;
  ~RunningHelper();

 private:
  int pid_;
};

// For an exit that will not wait for those threads.
void end_running_helpers();

}  // namespace perfsheriff
