// Screens a nightly's points for changes that are worth a case. The detector itself is in
// bot/analysis/detector.h. This adds what depends on the kind of series, and on other series.
#pragma once

#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

struct Detection {
  Signal signal;
  Id base = 0;             // The nightly to compare with.
  double clarity = 0;      // The change, in units of the smallest detectable one.
  bool of_median = false;  // A geometric mean's change was seen in its `median_index`.
  // A usage has moved on a night that ran other benchmarks than the night before. The two points
  // cannot be compared, so the signal has no `before`, and only its rerun shows what has changed.
  bool across_benchmark_change = false;
};

// Regressions first, and then the clearest. A geometric mean or a tail is left out if changes of
// single benchmarks explain its own (bot/analysis/aggregates.h).
std::vector<Detection> screen_nightly(const tasks::EventContext& context, const Nightly& nightly,
                                      const std::string& testbed);

// Call it once a case's signals are confirmed or dismissed. Starts a new baseline for each
// geometric mean and tail whose change they explain, and removes it from the case's signals. `rows`
// are those of the confirmation.
void absorb_explained_changes(const tasks::EventContext& context, Case& c,
                              std::vector<Comparison> rows);

}  // namespace perfsheriff::cases
