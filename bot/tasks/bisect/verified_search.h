// Searches a sequence of builds for steps that are really caused by its commits.
//
// The engine finds where builds differ, and rebuilds then verify each step (rebuilds.h). If an
// outside input has changed, the search starts again on new builds. If a later commit seems to
// revert a step, that commit is measured too, so that the landing which is still in effect is
// found.
//
// If builds differ by chance, the search starts again with a new build for each run, so that those
// differences become ordinary noise. In the series that vary, it then looks only for changes of at
// least three quarters of that difference. It stops instead if a build takes over a minute and the
// difference explains the whole change. In this mode, a commit that fails to build twice is
// skipped, even during an outage.
#pragma once

#include <functional>
#include <span>

#include "bot/tasks/bisect/build_sequence.h"
#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

// Throws Waiting until there is a verdict. The cells must share a recipe. With no targets, it
// searches every series that turns up and matches the request's filter.
SearchOutcome verified_search(SearchContext& context, std::span<const SuiteCell> cells,
                              std::span<const Revision> sequence,
                              std::span<const SeriesThreshold> targets,
                              const SearchSubject& subject);

// Searches the range that was asked about, whose good end may lack the benchmark. The build that
// adds the benchmark is noted but not blamed, and `sequence` may be cut to start there. Throws
// Waiting.
SearchOutcome search_main_range(
    SearchContext& context, std::span<const SuiteCell> cells,
    std::span<const SeriesThreshold> targets, BuildSequence& sequence, Findings& findings,
    const std::function<void(std::span<const ChangePoint>)>& on_proven = {});

}  // namespace perfsheriff::bisection
