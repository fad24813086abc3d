// Searches a line for steps that its commits are really the cause of.
//
// The engine finds where builds differ, and each step is then put to the test of rebuilds
// (bot/tasks/bisect/rebuilds.h). If an outside input has changed, the search starts again on new
// builds. If builds differ by chance, it starts again with a build for each run. A step that a
// later commit seems to revert has that commit measured, so that the landing which stands is found.
#pragma once

#include <span>

#include "bot/tasks/bisect/searcher.h"

namespace perfsheriff::bisection {

// Throws Waiting until there is a verdict. The benches share a recipe. With no targets, it takes
// the series in the request's focus as they turn up.
Outcome verified_search(Searcher& searcher, std::span<const Bench> benches,
                        std::span<const Revision> line, std::span<const Target> targets,
                        const Subject& subject);

}  // namespace perfsheriff::bisection
