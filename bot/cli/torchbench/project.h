// Describes PyTorch, its companion repositories and TorchBench as a project that perfsheriff can
// build and run.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/cli/torchbench/bisect_files.h"
#include "bot/config/config.h"

namespace perfsheriff::cli::torchbench {

// Returns V3's names for the repositories that it can bisect.
std::vector<std::string_view> repository_names();

// The user's checkouts, by those names. Only "torchbench" is run in place, and no checkout is moved
// to another commit.
using Checkouts = std::map<std::string, std::filesystem::path>;

// Finds the checkouts in `directory` by their usual directory names: pytorch, vision, benchmark and
// so on.
Checkouts find_checkouts(const std::filesystem::path& directory);

// Fills in the project, its one suite, and rules that select the affected tests. `custom_build`
// replaces the commands that install a commit. Like them, it runs in the commit's virtual
// environment.
void configure_project(Config& config, const BisectInput& input, const Checkouts& checkouts,
                       bool install_torchbench, const std::optional<std::string>& custom_build);

}  // namespace perfsheriff::cli::torchbench
