#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "bot/executors/executor.h"
#include "core/model/job_folder.h"
#include "core/process/process.h"

namespace perfsheriff {

// Where a runner's own output goes, and ": " with the end of that if there is any.
std::filesystem::path log_of(const JobFolder& folder);
std::string last_words_of(const JobFolder& folder);

// Starts a runner on this machine for each job. All that it knows of a job is in the job's folder,
// so it adopts a runner that outlived a killed daemon.
class LocalExecutor final : public Executor {
 public:
  LocalExecutor(std::filesystem::path runner, std::filesystem::path jobs_folder);
  LocalExecutor(const LocalExecutor&) = delete;
  LocalExecutor& operator=(const LocalExecutor&) = delete;
  // Stops its runners. Their jobs go on when they are submitted again.
  ~LocalExecutor() override;

  void submit(const Job& job) override;
  std::optional<JobResult> poll(const std::string& job_id) override;
  void cancel(const std::string& job_id) override;

 private:
  JobFolder folder_of(const std::string& job_id) const { return {jobs_folder_ / job_id}; }
  bool is_running(const std::string& job_id);

  std::filesystem::path runner_;
  std::filesystem::path jobs_folder_;
  // The runners that may be alive. An adopted one is no child of ours.
  std::map<std::string, std::optional<Background>> runners_;
};

}  // namespace perfsheriff
