// What subcommands ask of the project's repository before they start a task. These calls block
// while they fetch, and are safe beside a running daemon.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/questions.h"

namespace perfsheriff {

// Resolves a branch, a tag, a SHA or an expression such as "HEAD~3" to a commit and its companions.
PlacedRevision resolve_revision(const Config& config, const std::string& name);

// The branch's last `count` first-parent commits, oldest first, or all of them if it has fewer.
std::vector<PlacedRevision> last_revisions(const Config& config, std::size_t count);

// Checks that the project and each companion can be reached, and returns the branch's tip. It
// writes nothing to disk. The result is empty if there is no project.repo.
std::string probe_repositories(const Config& config);

}  // namespace perfsheriff
