#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace perfsheriff {

// What stands for a suite's `run` where no benchmarks are recognised. Loading refuses it.
inline constexpr const char* kPlaceholderCommand = "YOUR_BENCHMARK_COMMAND";

// A first configuration for a repository.
struct Starter {
  std::string text;
  std::vector<std::string> notes;  // What was found, and what is left for the user to do.
};

// Where perfsheriff is to run.
enum class Home { Daemon, Actions };

// For a file in `folder`, which is absolute, and the repository around it or else around us.
Starter make_starter(const std::filesystem::path& folder,
                     const std::optional<std::filesystem::path>& state_dir = {},
                     Home home = Home::Daemon);

}  // namespace perfsheriff
