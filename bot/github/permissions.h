// Checks that the configured token or GitHub App has the permissions that perfsheriff needs.
// `perfsheriff check` prints the results. The checks only read, so they change nothing on GitHub.
#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "core/base/clock.h"

namespace perfsheriff::github {

// The result of checking one permission or repository setting.
struct PermissionReport {
  enum class Kind {
    Granted,
    Warning,  // Only a write could prove it, or it is missing but issues can still be filed.
    // Issues cannot be filed without it.
    Missing,
  };

  Kind kind = Kind::Granted;
  std::string text;  // One line that names the permission and its purpose.
};

// Reports on each permission. Throws if there is no credential, if GitHub rejects it, or if GitHub
// cannot be reached. `config.github` must be set.
std::vector<PermissionReport> check_permissions(const Config& config, Clock& clock);

// Reports whether mentions will notify the teams on the configuration's cc lists. Returns nothing
// if those lists name no team.
std::vector<PermissionReport> check_team_mentions(const Config& config, Clock& clock);

}  // namespace perfsheriff::github
