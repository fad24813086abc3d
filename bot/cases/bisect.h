#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

void begin_bisecting(const Step& context, Case& c);
void end_bisecting(const Step& context, Case& c, const Task& task);

using Cause = std::variant<Culprit, VersionStep>;

// Those that do harm first, and among those culprits first, each kind by size.
std::vector<Cause> causes_of(const Bisection& bisection);
const std::vector<Comparison>& effects_of(const Cause& cause);
// What tells it from the other leads of its range.
std::string name_of(const Cause& cause);

// Those of `signals` that it moves, each with the lead's own share.
std::vector<Signal> signals_of(const Cause& cause, const std::vector<Signal>& signals);
// Adds those of `more` whose series are not in `signals` yet, and returns how many.
std::size_t add_missing(std::vector<Signal>& signals, const std::vector<Signal>& more);

// Removes and returns the pending signals that nothing which the case's bisection found moves.
std::vector<Signal> take_unexplained_signals(Case& c);

// Makes it the subject of a case whose bisection found it.
void assign_cause(Case& c, const Cause& cause);
bool is_about(const Case& c, const Cause& cause);

// What the nightlies up to the case's base say about how well builds repeat in these series.
BuildHistory build_history(const Step& context, const Case& c,
                           std::span<const SeriesThreshold> targets);

}  // namespace perfsheriff
