// Writes the first configuration for a repository, for `perfsheriff init`. harnesses.h finds the
// benchmarks.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace perfsheriff {

// Written as a suite's `run` when no benchmarks are recognised. Loading refuses it.
inline constexpr const char* kPlaceholderCommand = "YOUR_BENCHMARK_COMMAND";

struct StarterConfig {
  std::string text;
  std::vector<std::string> notes;  // What was found, and what is left for the user to do.
};

// Where perfsheriff will run.
enum class Deployment { Daemon, Actions };

// `directory` is the absolute directory of the new file. The project is the repository that
// contains it, or else the one that contains the current directory.
StarterConfig make_starter_config(const std::filesystem::path& directory,
                                  const std::optional<std::filesystem::path>& state_dir = {},
                                  Deployment deployment = Deployment::Daemon);

}  // namespace perfsheriff
