// Matches effects with steps: those that a closer search found for the same change, and later ones
// that undo it. An effect is a Comparison that shows one series' change at a step.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bot/tasks/bisect/build_sequence.h"
#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

// Steps that add up to less than this fraction of an effect do not explain it.
constexpr double kMinShare = 0.5;

// False for a failure, or a change from zero.
bool is_a_percentage(const Comparison& effect);

// The steps' effect on the same series and in the same direction, or null.
const Comparison* find_matching_effect(const Comparison& effect,
                                       std::span<const ChangePoint> steps);
// Whether the steps have such an effect, and add up to at least `kMinShare` of this one.
bool account_for(std::span<const ChangePoint> steps, const Comparison& effect);
// The part of an effect that the steps do not explain, if it is significant and passes the
// threshold.
std::optional<Comparison> residual_effect(const Comparison& effect,
                                          std::span<const ChangePoint> steps, double threshold);

// Moves from the steps to `findings` the effects that a later step undoes, and those that undo
// them. A change that lands, is reverted and lands again makes three steps, and only the last one
// may be blamed. Throws Waiting.
void set_aside_undone(SearchContext& context, const BuildSequence& sequence,
                      std::vector<ChangePoint>& steps, Findings& findings);

}  // namespace perfsheriff::bisection
