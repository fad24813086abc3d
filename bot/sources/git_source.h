// What subcommands ask of the project's repository before they start a task. These calls block
// while they fetch, and are safe beside a running daemon.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/questions.h"

namespace perfsheriff {

// The commit that a person means by a branch, a tag, a SHA or "HEAD~3", with its companions.
PlacedRevision resolve_revision(const Config& config, const std::string& name);

// The branch's last first-parent commits, oldest first. Fewer if it has fewer.
std::vector<PlacedRevision> last_revisions(const Config& config, std::size_t count);

// The tip of the branch, once the project and each companion have answered. Writes nothing.
// Empty if there is no project.repo.
std::string probe_repositories(const Config& config);

}  // namespace perfsheriff
