// The state "bisecting": a bisection task (bot/tasks/bisect) searches the range of a confirmed
// change, and each cause that it finds gets one case. The largest keeps the original case.
//
// The search stops at the largest regression, so that its issue is filed at once. If there may be
// more, a second case continues the search at the lowest priority.
//
// Two verdicts come from the builds, and blame no commit:
//
//  - `dependency`: something that the build fetches or uses has changed. The issue mentions only
//    `report.cc`, and lists the recorded inputs that differ between the cached build and the new
//    ones. It closes when the dependency recovers or a commit pins it.
//  - `unstable_build`: builds of one commit differ by chance. Only one such issue is filed. Later
//    cases are dismissed until none has been seen for 90 days.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

void begin_bisecting(const tasks::EventContext& context, Case& c);
void end_bisecting(const tasks::EventContext& context, Case& c, const Task& task);

// A finding that deserves its own case: a culprit, or a step between published versions that no
// commit accounts for.
using Cause = std::variant<Culprit, VersionStep>;

// Regressions come first. Within regressions and within improvements, culprits come before version
// steps, and each kind is ordered by size.
std::vector<Cause> causes_of(const Bisection& bisection);
const std::vector<Comparison>& effects_of(const Cause& cause);
// A name that is unique among the causes in one range.
std::string name_of(const Cause& cause);

// The `signals` that the cause affects, each with the cause's own effect as its rerun.
std::vector<Signal> signals_of(const Cause& cause, const std::vector<Signal>& signals);
// Appends the signals of `more` whose series are not in `signals` yet, and returns how many.
std::size_t add_missing(std::vector<Signal>& signals, const std::vector<Signal>& more);

// Removes and returns the pending signals that none of the bisection's findings affects.
std::vector<Signal> take_unexplained_signals(Case& c);

// Makes the cause the subject of the case, whose bisection must have found it.
void assign_cause(Case& c, const Cause& cause);

// What the nightlies up to the case's base say about how reproducible builds are in these series.
BuildHistory build_history(const tasks::EventContext& context, const Case& c,
                           std::span<const SeriesThreshold> targets);

}  // namespace perfsheriff::cases
