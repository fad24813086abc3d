#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::github {

// The "@user" and "@org/team" owners that a CODEOWNERS file gives these paths, each once: first
// those who own the most.
std::vector<std::string> code_owners(std::string_view codeowners,
                                     const std::vector<std::string>& paths);

// A pull request that a commit's message names as its source.
struct PullRequestReference {
  std::int64_t number = 0;
  // Set where only the subject gives the number, as "TITLE (#12)". In a fork or an imported commit
  // that is another repository's number, so the pull request must have this title.
  std::string title;

  bool operator==(const PullRequestReference&) const = default;
};

// Those in `repo`, which is OWNER/NAME, the likeliest first.
std::vector<PullRequestReference> referenced_pull_requests(std::string_view message,
                                                           std::string_view repo);

}  // namespace perfsheriff::github
