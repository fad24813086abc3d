// Changes that come from the builds and from no commit: a dependency that moved, and builds that
// differ by chance. docs/builds.md has the rules.
#pragma once

#include <span>
#include <vector>

#include "bot/domain/case.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// What the nightlies up to the case's base say about how well builds repeat in these series.
BuildHistory build_history(const Step& step, const Case& c, std::span<const Target> targets);

// Keeps in mind what the case's bisection has seen of builds that differ by chance.
void remember_unstable_builds(const Step& step, const Case& c);
// For a case with that verdict. Only the first gets an issue.
void report_unstable_builds(const Step& step, Case& c);

// For a bisection that found a dependency beside its culprits. Takes the signals that no culprit
// moves from the case, and gives them and the dependency's own share a case of their own.
void split_off_dependency(const Step& step, Case& from);

}  // namespace perfsheriff
