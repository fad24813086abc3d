// What a bisection finds that deserves a case of its own: a culprit, or a step between published
// versions that no commit accounts for.
#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "bot/domain/case.h"

namespace perfsheriff {

using Lead = std::variant<Culprit, VersionStep>;

// Those that do harm first, and among those culprits first, each kind by size.
std::vector<Lead> leads_of(const Bisection& bisection);
const std::vector<Comparison>& effects_of(const Lead& lead);
// What tells it from the other leads of its range.
std::string name_of(const Lead& lead);

// Those of `signals` that it moves, each with the lead's own share.
std::vector<Signal> signals_of(const Lead& lead, const std::vector<Signal>& signals);
// Adds those of `more` whose series are not in `signals` yet, and returns how many.
std::size_t add_missing(std::vector<Signal>& signals, const std::vector<Signal>& more);

// Removes and returns the pending signals that nothing which the case's bisection found moves.
std::vector<Signal> take_signals_without_a_lead(Case& c);

// Makes it the subject of a case whose bisection found it.
void take_lead(Case& c, const Lead& lead);
bool is_about(const Case& c, const Lead& lead);

}  // namespace perfsheriff
