// Applies the configuration's `rules` to a series: its threshold, its former name, its control, and
// whom to mention. reporting.cpp reads the rules from the file.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/series.h"

namespace perfsheriff {

// The combined effect of all rules that select a series. For each key, the last rule wins.
struct SeriesPolicy {
  double threshold = 0;
  bool ignore = false;
  std::optional<Better> better;
  // From a rule, after `expand_stars`. Without such a rule, a likely rename that was detected.
  std::optional<std::string> renamed_from;
  // A series that the code under test should not move, such as eager mode beside compiled mode. It
  // is given by how it differs from this series: as one word, or as "key=value, key=value".
  std::optional<std::string> control;
  std::vector<std::string> cc;
  std::vector<std::string> labels;
};

// A tail rests on a few samples, so its threshold is this many times its benchmark's.
inline constexpr double kTailThresholdFactor = 4;

// A rule that was written for benchmarks seldom suits a derived series
// (bot/model/derived_series.h). So its `better` and `control`, and its threshold for a tail or a
// geometric mean, apply only if it names that series exactly.
SeriesPolicy policy_for(const Config& config, const SeriesKey& series);

// Whether a user's glob selects the series' benchmark. A glob that contains `(`, `/` or `::` is
// also tried on the benchmark's identity, since its name may leave out the file or the package.
bool matches_name(std::string_view glob, const SeriesKey& series);

// Replaces each `*` in `pattern` with the text that the corresponding `*` of `glob` matches in
// `name`.
std::string expand_stars(std::string_view pattern, std::string_view glob, std::string_view name);

// The series that this one was renamed from, among the candidates with the same testbed, suite,
// cell and metric. A `renamed_from` that is still a glob must match exactly one. Null if none does.
const SeriesKey* former_series(const Config& config, const SeriesKey& series,
                               const std::set<SeriesKey>& candidates);

// The series that `control` may mean, the likeliest first. A single word may be a metric, a
// benchmark, or the value of an axis.
std::vector<SeriesKey> control_candidates(std::string_view control, const SeriesKey& series);

}  // namespace perfsheriff
