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

// One of Slurm's programs, with no secret of ours, since sbatch hands its environment on. Throws
// if it is not installed.
Command command_of(std::vector<std::string> arguments);

// A command that is killed if it takes over two minutes, and goes on if we end before it.
class Errand {
 public:
  Errand(const Command& command, std::filesystem::path log, Time now);

  // Once it has ended. Both its outputs are in `out`.
  std::optional<Captured> poll(Time now);

 private:
  std::filesystem::path log_;
  Background process_;
  Time deadline_;
};

struct Listing {
  std::int64_t number = 0;  // Counts from 1.
  std::map<std::string, QueueEntry> entries;
  std::string failure;
};

class Queue {
 public:
  // The folder is for the commands' output.
  Queue(std::filesystem::path folder, const Clock& clock);

  // The newest listing. Sends for another if that was asked for longer ago than `age`.
  const Listing& look(Duration age);
  // The number of the first listing that will be asked for after now.
  std::int64_t next_number() const { return asked_ + 1; }
  void cancel(const std::string& name);

 private:
  std::filesystem::path folder_;
  const Clock& clock_;
  Listing newest_;
  std::int64_t asked_ = 0;
  Time asked_at_;
  std::optional<Errand> squeue_;
  std::map<std::string, Errand> scancels_;
};

}  // namespace perfsheriff::slurm
