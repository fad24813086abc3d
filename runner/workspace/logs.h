// Each start of a command has a log of its own, made just before it. So the logs also count the
// starts, those of a runner that was killed included.
#pragma once

#include <filesystem>
#include <string>

#include "core/model/job_folder.h"

namespace perfsheriff {

// Names the log files of one command. Each execution gets a new log, created just before it starts.
// So the logs also count the executions, including those of a runner that was killed.
class CommandLogs {
 public:
  // `name` is the logs' common prefix, such as "build-0".
  CommandLogs(const JobFolder& folder, const std::string& name) : stem_(folder.logs() / name) {}

  int count() const {
    int starts = 0;
    while (std::filesystem::exists(path(starts + 1))) ++starts;
    return starts;
  }
  std::filesystem::path next() const { return path(count() + 1); }

 private:
  std::string path(int start) const { return stem_ + "." + std::to_string(start) + ".log"; }

  std::string stem_;
};

}  // namespace perfsheriff
