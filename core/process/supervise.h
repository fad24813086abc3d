#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/process/launch.h"

namespace perfsheriff {

struct SupervisorOptions {
  Duration timeout = 1h;
  std::optional<std::uint64_t> memory_limit;  // For the sum over all its processes.
  // If set, standard output is captured, and the program is killed if it prints more than this.
  std::optional<std::size_t> output_limit;
  // Receives standard output and error, with secrets masked. The middle of a long log is dropped.
  std::filesystem::path log;
  // Called periodically with the ids of the live processes.
  std::function<void(const std::vector<int>&)> observe;
};

struct SupervisedResult {
  enum class Cause { Exited, NotStarted, TimeLimit, MemoryLimit, OutputLimit };

  Cause cause = Cause::Exited;
  LaunchReport report;
  Duration waited{0};  // Time spent waiting for a CPU, summed over the sampled threads.
  std::string out;
  // Empty on exit status 0. Otherwise how it ended, such as "exited with status 2", followed by the
  // last lines of its output.
  std::string failure;
};

// Runs the program until it exits or passes a limit. Then kills every descendant of the calling
// process, so the caller must have no other children.
SupervisedResult supervise(const LaunchOptions& launch, const SupervisorOptions& options);

}  // namespace perfsheriff
