#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/series.h"

namespace perfsheriff {

// What the configuration says of one series. Later rules win, key by key.
struct Policy {
  double threshold = 0;
  bool ignore = false;
  std::optional<Better> better;
  // From a rule, with its stars filled in where `tests` has them; or else a likely rename.
  std::optional<std::string> renamed_from;
  std::optional<std::string> control;
  std::vector<std::string> cc;
  std::vector<std::string> labels;
};

Policy policy_for(const Config& config, const SeriesKey& series);

// Whether a user's glob selects the series' benchmark. One that spells out a file or a package,
// with a `(`, a `/` or `::`, is also tried on the identity, since the name may not show these.
bool matches_name(std::string_view glob, const SeriesKey& series);

// The series that this one continues, among those that share its testbed, suite, cell and metric.
// A `renamed_from` that still holds a glob must match exactly one.
const SeriesKey* former_series(const Config& config, const SeriesKey& series,
                               const std::set<SeriesKey>& candidates);

}  // namespace perfsheriff
