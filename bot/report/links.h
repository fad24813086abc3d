// Links to commits, and mentions of people, in Markdown.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "core/model/build.h"

namespace perfsheriff {

struct HostedRepository {
  std::string host;  // Includes the port of an HTTPS remote.
  std::string name;  // "OWNER/NAME"
};

// The host and the name in an HTTPS, SSH or git:// remote, without credentials. Unset for a local
// path.
std::optional<HostedRepository> hosted_repository(std::string_view remote);
// The web page of a commit. Empty if the remote is not hosted.
std::string commit_url(std::string_view remote, std::string_view sha);
// The short SHA, as a link if the remote is hosted.
std::string commit_link(std::string_view remote, std::string_view sha);
// The version of a published build, or else a link to its commit.
std::string revision_link(std::string_view remote, const Revision& revision);

// The remote that holds the culprit's commits: the project's, a companion's or a submodule's.
const std::string& culprit_remote(const Culprit& culprit, const Config& config);
// A link to the blamed commit. The case must blame one.
std::string culprit_link(const Case& c, const Config& config);
// "1a2b3c4, `Upsample in float32` (#512), by @ann", for a commit in the culprit's repository.
std::string commit_in_words(const Commit& commit, const People& people, const Culprit& culprit,
                            const Config& config);

// Whether the text is exactly "@LOGIN" or "@ORG/TEAM". A bot's "@NAME[bot]" is not.
bool is_mentionable(std::string_view mention);

}  // namespace perfsheriff
