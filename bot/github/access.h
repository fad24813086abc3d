#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "core/base/clock.h"

namespace perfsheriff::github {

struct Access {
  enum class Kind {
    Granted,
    Doubtful,  // Only a write would tell; or it is missing, and issues can be filed without it.
    Missing,
  };

  Kind kind = Kind::Granted;
  std::string text;  // One line that names the permission, and what it is for.
};

// What the token or the App may do. It changes nothing on GitHub. Throws if there is no credential,
// if that is refused outright, or if GitHub cannot be reached.
std::vector<Access> check_access(const GitHubConfig& config, Clock& clock);

}  // namespace perfsheriff::github
