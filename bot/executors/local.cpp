#include "bot/executors/local.h"

#include <csignal>
#include <vector>

#include "bot/executors/executor.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::executors {
namespace {

// Ample time for a runner to stop, since it only has to kill a process tree and remove its shield.
constexpr Duration kStopLimit = 10s;
constexpr std::size_t kLogTail = 1000;

std::optional<JobResult> result_in(const JobDirectory& directory) {
  if (!fs::exists(directory.result())) return std::nullopt;
  try {
    return decode<JobResult>(read_file(directory.result()), directory.result().string());
  } catch (const Error& error) {
    return JobResult{.fault = {error.what(), Error::Kind::TryAgain}};
  }
}

}  // namespace

fs::path runner_log(const JobDirectory& directory) { return directory.root / "runner.log"; }

std::string runner_log_tail(const JobDirectory& directory) {
  const std::string output =
      fs::exists(runner_log(directory)) ? read_file(runner_log(directory)) : "";
  return output.empty() ? "" : fmt::format(": {}", trim(last_bytes(output, kLogTail)));
}

LocalExecutor::LocalExecutor(fs::path runner, fs::path jobs_directory)
    : runner_(std::move(runner)), jobs_directory_(std::move(jobs_directory)) {}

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
  const JobDirectory directory = job_directory(job.id);
  std::optional<process::BackgroundProcess>& runner = runners_[job.id];
  if (is_running(job.id)) return;
  if (const auto result = result_in(directory); result && !result->fault) return;
  if (!fs::exists(runner_)) {
    throw give_up("{} is missing. It is built and installed beside perfsheriff", runner_.string());
  }
  fs::remove(directory.result());
  write_file(directory.job(), encode(job));
  runner.emplace(without_secrets({.arguments = {runner_, "run", directory.root}}),
                 runner_log(directory));
}

std::optional<JobResult> LocalExecutor::poll(const std::string& job_id) {
  if (is_running(job_id)) return std::nullopt;
  runners_.erase(job_id);
  const JobDirectory directory = job_directory(job_id);
  if (auto result = result_in(directory)) return result;
  return JobResult{.fault = {"the runner ended without a result" + runner_log_tail(directory),
                             Error::Kind::TryAgain}};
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
  return is_process_lock_held(job_directory(job_id).lock());
}

}  // namespace perfsheriff::executors
