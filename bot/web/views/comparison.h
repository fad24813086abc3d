// Compares two builds by their values in the history, for the compare page and the API. The values
// were measured on different nights, not in interleaved runs. So the threshold alone decides each
// verdict, which is a suspicion at most.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/model/comparison.h"
#include "bot/store/series.h"
#include "bot/web/request_context.h"

namespace perfsheriff::web {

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
                               std::vector<ListedSeries> all, const SeriesQuery& filter);

}  // namespace perfsheriff::web
