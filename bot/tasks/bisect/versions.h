// Bisects published versions. They need no compiling, so they are searched first. A step between
// two versions is followed into the commits only if it also shows between those versions' commits,
// compiled here. A published build is never compared with a compiled one.
#pragma once

#include <vector>

#include "bot/tasks/bisect/build_sequence.h"
#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

// All of these throw Waiting.

// The versions from `good` to `bad`. Throws bad input if those are the same, or in the wrong order.
BuildSequence version_sequence(SearchContext& context, const Revision& good, const Revision& bad);

// The cells must share a recipe. With no targets, it searches every series that turns up and
// matches the request's filter.
Findings search_versions(SearchContext& context, const std::vector<SuiteCell>& cells,
                         const std::vector<SeriesThreshold>& targets, BuildSequence sequence);

// The commit of a version, to compile in its place. Throws bad input if that cannot be done.
Revision compiled_instead(SearchContext& context, const std::vector<SuiteCell>& cells,
                          const Revision& published);

}  // namespace perfsheriff::bisection
