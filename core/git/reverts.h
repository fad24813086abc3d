#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace perfsheriff {

// The ancestor that `commit` reverts, according to its message. Understands the messages of `git
// revert`, PyTorch's revert bots and GitHub's Revert button. Returns nothing if the message names
// no commit, or several.
std::optional<std::string> commit_reverted_by(const std::filesystem::path& repository,
                                              const std::string& commit);

}  // namespace perfsheriff
