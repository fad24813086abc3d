#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "core/base/clock.h"

namespace perfsheriff::github {

struct PermissionReport {
  enum class Kind {
    Granted,
    Warning,  // Only a write would tell; or it is missing, and issues can be filed without it.
    Missing,
  };

  Kind kind = Kind::Granted;
  std::string text;  // One line that names the permission, and what it is for.
};

// What the token or the App may do. It changes nothing on GitHub. Throws if there is no credential,
// if that is refused outright, or if GitHub cannot be reached. `config.github` must be set.
std::vector<PermissionReport> check_permissions(const Config& config, Clock& clock);

// Whether the teams that the configuration puts on cc will be notified. Empty if it names none.
std::vector<PermissionReport> check_team_mentions(const Config& config, Clock& clock);

}  // namespace perfsheriff::github
