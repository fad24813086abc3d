// What git says about the builds in the history: their dates, and the tags and branches that name
// them. A page must never wait for a server, so this reads only what is on disk: the project's
// mirror, and the project's repository if that is a directory.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/model/series.h"
#include "bot/web/request_context.h"

namespace perfsheriff::web {

struct BuildLabel {
  // The commit's date, since backfilled builds were all seen on one day. For a published version or
  // an unknown commit, it is when the build was seen.
  Time time;
  std::vector<std::string> tags;
  std::vector<std::string> tags_before;  // Of the commits between the build before and this one.
};

// Returns a label for each of `builds`, which are oldest first.
std::vector<BuildLabel> label_builds(const Config& config, std::span<const Nightly> builds);
Time build_time(const Config& config, const Nightly& build);

struct NamedBuild {
  Nightly nightly;
  std::string warning;  // Set if the name is of a commit that was not measured itself.
};

// Finds a measured build by its version, a prefix of its SHA, a tag or a branch. A tag or a branch
// that was not measured stands for its nearest measured ancestor. Throws bad input if none fits.
NamedBuild find_build(const RequestContext& context, const std::string& name);

}  // namespace perfsheriff::web
