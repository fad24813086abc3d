// Runs untrusted code within limits. When it returns, none of its processes is left.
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

struct Supervision {
  Duration timeout = 1h;
  std::optional<std::uint64_t> memory_limit;  // For all its processes together.
  // Set to keep the standard output, which then may not be longer.
  std::optional<std::size_t> output_limit;
  // Takes both outputs, with secrets masked. The middle of a long one is left out.
  std::filesystem::path log;
  // Called now and then with the processes that are alive.
  std::function<void(const std::vector<int>&)> observe;
};

struct ProcessEnding {
  enum class Cause { Exited, NotStarted, TimeLimit, MemoryLimit, OutputLimit };

  Cause cause = Cause::Exited;
  LaunchReport report;
  Duration waited{0};  // For a core, summed over the threads that lived long enough to be seen.
  std::string out;
  // Empty if it exited with 0. Else how it ended, such as "exited with status 2", and the last
  // lines that it printed.
  std::string failure;
};

// Ends every descendant of the caller, so the caller may have no other child.
ProcessEnding supervise(const Launch& launch, const Supervision& supervision);

}  // namespace perfsheriff
