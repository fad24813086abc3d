// The workflow that `init --actions` writes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace perfsheriff::actions {

struct StarterWorkflow {
  std::filesystem::path file;
  std::string text;
  std::string uses;  // The action that it calls.
};

// For the repository around `config_file`, which is absolute. `action_repo` is OWNER/NAME[@REF] of
// perfsheriff's sources. Throws bad input if that is malformed.
StarterWorkflow make_workflow(const std::filesystem::path& config_file,
                              const std::optional<std::string>& action_repo);

}  // namespace perfsheriff::actions
