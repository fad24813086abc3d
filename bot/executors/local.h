// The local executor, which starts a runner on this machine for each job.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "bot/executors/executor.h"
#include "core/model/job.h"
#include "core/process/process.h"

namespace perfsheriff::executors {

// The file that holds a runner's own output.
std::filesystem::path runner_log(const JobDirectory& directory);

// Returns ": " and the end of that log, to append to a message. Empty if there is no log.
std::string runner_log_tail(const JobDirectory& directory);

// All of a job's state is in the job's directory, so this executor can adopt a runner that outlived
// a killed daemon.
class LocalExecutor final : public Executor {
 public:
  LocalExecutor(std::filesystem::path runner, std::filesystem::path jobs_directory);
  LocalExecutor(const LocalExecutor&) = delete;
  LocalExecutor& operator=(const LocalExecutor&) = delete;
  // Stops its runners. Their jobs resume when they are submitted again.
  ~LocalExecutor() override;

  void submit(const Job& job) override;
  std::optional<JobResult> poll(const std::string& job_id) override;
  void cancel(const std::string& job_id) override;

 private:
  JobDirectory job_directory(const std::string& job_id) const { return {jobs_directory_ / job_id}; }
  bool is_running(const std::string& job_id);

  std::filesystem::path runner_;
  std::filesystem::path jobs_directory_;
  // The runners that may be alive, by job. An adopted runner is not our child, and has no value
  // here.
  std::map<std::string, std::optional<process::BackgroundProcess>> runners_;
};

}  // namespace perfsheriff::executors
