// What a commit's message says that it undoes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace perfsheriff {

// The ancestor that `commit` reverts, in the words of `git revert`, of PyTorch's revert bots, or of
// GitHub's Revert button. Unset if it names none, or several: no one change is then the news.
std::optional<std::string> commit_reverted_by(const std::filesystem::path& repository,
                                              const std::string& commit);

}  // namespace perfsheriff
