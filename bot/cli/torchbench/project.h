// PyTorch, its companions and TorchBench, as a project that our engine can build and run.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/cli/torchbench/bisect_files.h"
#include "bot/config/config.h"

namespace perfsheriff::torchbench {

// The repositories that V3 can bisect, by its names for them.
std::vector<std::string_view> repository_names();

// The user's checkouts, by those names. Only "torchbench" is run in place; none is changed.
using Checkouts = std::map<std::string, std::filesystem::path>;

// Those that lie in `folder` under their usual names: pytorch, vision, benchmark and so on.
Checkouts checkouts_in(const std::filesystem::path& folder);

// Fills in the project, its one suite, and rules that select the affected tests. `own_build`
// replaces the commands that install a commit, and runs in the commit's environment as they do.
void describe_project(Config& config, const BisectConfig& wanted, const Checkouts& checkouts,
                      bool install_torchbench, const std::optional<std::string>& own_build);

}  // namespace perfsheriff::torchbench
