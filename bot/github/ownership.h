// Parsers that help to find the people behind a commit: the code owners of its files, and the pull
// request that it came from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::github {

// Returns the "@user" and "@org/team" owners that a CODEOWNERS file assigns to `paths`, without
// duplicates. Those who own the most paths come first.
std::vector<std::string> code_owners(std::string_view codeowners,
                                     const std::vector<std::string>& paths);

// A pull request that a commit message names as its source. A merge bot pushes a new commit and
// closes the pull request, so GitHub never counts it as merged and only the message links the two.
struct PullRequestReference {
  std::int64_t number = 0;
  // Set if the number comes only from a subject like "TITLE (#12)". In a fork or an imported commit
  // that number belongs to another repository, so the caller must check that the title matches.
  std::string title;

  bool operator==(const PullRequestReference&) const = default;
};

// Returns the pull requests of `repo` (OWNER/NAME) that `message` names, most likely first.
std::vector<PullRequestReference> referenced_pull_requests(std::string_view message,
                                                           std::string_view repo);

}  // namespace perfsheriff::github
