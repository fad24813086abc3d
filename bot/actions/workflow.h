// The workflow that `init --actions` writes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace perfsheriff::actions {

struct StarterWorkflow {
  std::filesystem::path file;
  std::string text;
  std::string uses;   // The action that it calls.
  std::string doubt;  // A space and a sentence, if that action may not exist.
};

// For the repository around `config_file`, which is absolute. `action_repo` is OWNER/NAME[@REF] of
// perfsheriff's sources. Without a ref, it asks that repository for one. Throws bad input if that
// is malformed.
StarterWorkflow make_workflow(const std::filesystem::path& config_file,
                              const std::optional<std::string>& action_repo);

}  // namespace perfsheriff::actions
