#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/build.h"

namespace perfsheriff {

struct HostedRepository {
  std::string host;  // With its port, if it has one on the web.
  std::string name;  // "OWNER/NAME"
};

// Where a git remote over HTTPS or SSH lives, without its credentials. Unset for a path.
std::optional<HostedRepository> hosted_repository(std::string_view remote);

// Empty unless the remote has pages on the web.
std::string commit_url(std::string_view remote, std::string_view sha);

// The short SHA, as a link if the remote has pages on the web.
std::string commit_link(std::string_view remote, std::string_view sha);
// The same for a build, or else its published version.
std::string revision_link(std::string_view remote, const Revision& revision);

}  // namespace perfsheriff
