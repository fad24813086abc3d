// Two builds, by the values that they have in the history. Those were measured on different nights,
// so the threshold alone decides, and a verdict here is a suspicion at most.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/domain/comparison.h"
#include "bot/store/survey.h"
#include "bot/web/request_context.h"

namespace perfsheriff::web {

struct BuildPair {
  Nightly before;
  Nightly after;
};

// The parameters `a` and `b`. Left out, `b` is the latest build and `a` the one before `b`.
// Unset if the history is too short for that.
std::optional<BuildPair> builds_to_compare(const RequestContext& context);

struct BuildComparison {
  std::vector<Comparison> rows;  // None for a series that the rules ignore.
  std::vector<Id> series;        // One for each row.
  std::vector<std::string> warnings;

  Id series_id(const Comparison& row) const {
    return series.at(static_cast<std::size_t>(&row - rows.data()));
  }
};

BuildComparison compare_builds(const RequestContext& context, const BuildPair& builds,
                               std::vector<ListedSeries> all, const SeriesFilter& filter);

}  // namespace perfsheriff::web
