// Turns the metrics' posteriors into a verdict, with its culprits and its reason in words.
#pragma once

#include <vector>

#include "bot/analysis/bisect/attribution.h"

namespace perfsheriff::bisection {

// The ranges that probably hold a change without a culprit yet. They are sorted and do not overlap.
std::vector<Range> narrowed_ranges(const std::vector<MetricPosterior>& posteriors);

// The culprits that are proven so far, in order of position.
std::vector<ProvenCulprit> proven_culprits(const Search& search,
                                           const std::vector<MetricPosterior>& posteriors);

// Why no further job is requested.
enum class StopReason { NothingToLearn, StoppedEarly, OutOfBudget, TooLong };

SearchVerdict make_verdict(const Search& search, const std::vector<MetricPosterior>& posteriors,
                           StopReason stop_reason);

}  // namespace perfsheriff::bisection
