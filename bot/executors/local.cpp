#include "bot/executors/local.h"

#include <csignal>
#include <vector>

#include "bot/executors/executor.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/presence.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Ample time for a runner to stop, since it only has to kill a process tree and remove its shield.
constexpr Duration kStopLimit = 10s;
constexpr std::size_t kLogTail = 1000;

std::optional<JobResult> result_in(const JobFolder& folder) {
  if (!fs::exists(folder.result())) return std::nullopt;
  try {
    return decode<JobResult>(read_file(folder.result()), folder.result().string());
  } catch (const Error& error) {
    return JobResult{.fault = error.what(), .fault_may_pass = true};
  }
}

}  // namespace

fs::path runner_log(const JobFolder& folder) { return folder.root / "runner.log"; }

std::string runner_log_tail(const JobFolder& folder) {
  const std::string output = fs::exists(runner_log(folder)) ? read_file(runner_log(folder)) : "";
  return output.empty() ? "" : fmt::format(": {}", trim(tail_of(output, kLogTail)));
}

LocalExecutor::LocalExecutor(fs::path runner, fs::path jobs_folder)
    : runner_(std::move(runner)), jobs_folder_(std::move(jobs_folder)) {}

LocalExecutor::~LocalExecutor() {
  try {
    for (const auto& [job_id, runner] : runners_) LocalExecutor::cancel(job_id);
    const Stopwatch waited;
    for (const auto& [job_id, runner] : runners_) {
      while (is_running(job_id) && waited.elapsed() < kStopLimit) system_clock().sleep(5ms);
    }
  } catch (const std::exception& failure) {
    log::write(log::Level::Error, failure.what());
  }
}

void LocalExecutor::submit(const Job& job) {
  std::erase_if(runners_, [&](const auto& entry) { return !is_running(entry.first); });
  const JobFolder folder = job_directory(job.id);
  std::optional<Background>& runner = runners_[job.id];
  if (is_running(job.id)) return;
  if (const auto result = result_in(folder); result && result->fault.empty()) return;
  if (!fs::exists(runner_)) {
    throw give_up("{} is missing. It is built and installed beside perfsheriff", runner_.string());
  }
  fs::remove(folder.result());
  write_file(folder.job(), encode(job));
  runner.emplace(without_secrets({.arguments = {runner_, "run", folder.root}}), runner_log(folder));
}

std::optional<JobResult> LocalExecutor::poll(const std::string& job_id) {
  if (is_running(job_id)) return std::nullopt;
  runners_.erase(job_id);
  const JobFolder folder = job_directory(job_id);
  if (auto result = result_in(folder)) return result;
  return JobResult{.fault = "the runner ended without a result" + runner_log_tail(folder),
                   .fault_may_pass = true};
}

void LocalExecutor::cancel(const std::string& job_id) {
  if (!is_running(job_id)) return;
  const auto known = runners_.find(job_id);
  if (known != runners_.end() && known->second && !known->second->poll()) {
    known->second->signal(SIGTERM);
    return;
  }
  // The job's lock is held, so the PID has not been reused.
  const fs::path pid_file = job_directory(job_id).pid();
  const auto pid = fs::exists(pid_file) ? parse_number(trim(read_file(pid_file))) : std::nullopt;
  if (pid && *pid > 1) ::kill(static_cast<pid_t>(*pid), SIGTERM);
}

bool LocalExecutor::is_running(const std::string& job_id) {
  // A runner that we just started may not have taken its lock yet.
  const auto known = runners_.find(job_id);
  if (known != runners_.end() && known->second && !known->second->poll()) return true;
  return is_present(job_directory(job_id).lock());
}

}  // namespace perfsheriff
