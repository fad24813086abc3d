// The builds in the history, as the dashboard and the API find, label and compare them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/model/comparison.h"
#include "bot/model/series.h"
#include "bot/store/series.h"
#include "bot/web/request_context.h"

namespace perfsheriff::web {

// What git says about the builds in the history: their dates, and the tags and branches that name
// them. A page must never wait for a server, so this reads only what is on disk: the project's
// mirror, and the project's repository if that is a directory.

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

// Compares two builds by their values in the history, for the compare page and the API. The values
// were measured on different nights, not in interleaved runs. So the threshold alone decides each
// verdict, which is a suspicion at most.

struct BuildPair {
  Nightly before;
  Nightly after;
  std::vector<std::string> warnings;  // Where a build stands in for a tag or a branch.
};

// Returns the builds that the query parameters `a` and `b` name. By default `b` is the latest build
// and `a` is the one before `b`. Returns nullopt if the history is too short.
std::optional<BuildPair> builds_to_compare(const RequestContext& context);

struct BuildComparison {
  std::vector<Comparison> rows;  // Series that the rules ignore are omitted.
  std::vector<Id> series;        // The id of each row's series.
  std::vector<std::string> warnings;

  Id series_id(const Comparison& row) const {
    return series.at(static_cast<std::size_t>(&row - rows.data()));
  }
};

BuildComparison compare_builds(const RequestContext& context, const BuildPair& builds,
                               std::vector<store::ListedSeries> all, const SeriesQuery& filter);

}  // namespace perfsheriff::web
