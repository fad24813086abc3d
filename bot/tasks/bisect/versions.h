// Bisecting published versions. They cost no compile, so they are searched first. A step between
// two of them leads on to commits only once it has shown again between those two versions' commits,
// compiled here: a published build is never compared with a compiled one.
#pragma once

#include <vector>

#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/line.h"
#include "bot/tasks/bisect/searcher.h"

namespace perfsheriff::bisection {

// All of these throw Waiting.

// The versions from one to the other. Throws bad input if they are the same, or in the wrong order.
Line version_line(Searcher& searcher, const Revision& good, const Revision& bad);

// The benches share a recipe. With no targets, it takes the series in focus as they turn up.
Findings search_versions(Searcher& searcher, const std::vector<Bench>& benches,
                         const std::vector<Target>& targets, Line line);

// The commit of a version, to compile in its place. Throws bad input if that cannot be done.
Revision compiled_instead(Searcher& searcher, const std::vector<Bench>& benches,
                          const Revision& published);

}  // namespace perfsheriff::bisection
