// Slurm's commands wait for as long as its controller does not answer. So they run beside us, and
// one squeue speaks for all of a testbed's jobs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/executors/slurm_terms.h"
#include "core/process/process.h"

namespace perfsheriff::slurm {

// Prepares a call of one of Slurm's programs. It removes our secrets, since sbatch passes its
// environment on to the job. Throws if the program is not installed.
Command make_command(std::vector<std::string> arguments);

// A command that runs in the background. It is killed after two minutes, but keeps running if the
// bot exits first.
class AsyncProcess {
 public:
  AsyncProcess(const Command& command, std::filesystem::path log, Time now);

  // Returns the result once the command has ended. `out` holds both stdout and stderr.
  std::optional<Captured> poll(Time now);

 private:
  std::filesystem::path log_;
  Background process_;
  Time deadline_;
};

// The result of one squeue call.
struct QueueSnapshot {
  std::int64_t number = 0;  // Counts from 1.
  std::map<std::string, QueueEntry> entries;
  std::string failure;
};

// Polls squeue and runs scancel in the background. One squeue call serves all of a testbed's jobs.
class Queue {
 public:
  // `folder` receives the commands' output.
  Queue(std::filesystem::path folder, const Clock& clock);

  // Returns the newest snapshot. Starts another squeue if the last one started more than `age` ago.
  const QueueSnapshot& poll(Duration age);
  // The number that the next snapshot to be requested will have.
  std::int64_t next_number() const { return asked_ + 1; }
  void cancel(const std::string& name);

 private:
  std::filesystem::path folder_;
  const Clock& clock_;
  QueueSnapshot newest_;
  std::int64_t asked_ = 0;
  Time asked_at_;
  std::optional<AsyncProcess> squeue_;
  std::map<std::string, AsyncProcess> scancels_;
};

}  // namespace perfsheriff::slurm
