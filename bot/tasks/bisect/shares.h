// How much of an effect a closer search finds again.
#pragma once

#include <optional>
#include <span>

#include "bot/tasks/bisect/searcher.h"

namespace perfsheriff::bisection {

// Steps that make up less of a change than this are not what happened there.
constexpr double kLeastShare = 0.5;

// Else it is a failure, or a change from zero.
bool is_a_percentage(const Comparison& effect);

// The same series' effect in the same direction, if the steps have one.
const Comparison* echo_of(const Comparison& effect, std::span<const Step> steps);
// Whether they have one, and add up to at least that share.
bool account_for(std::span<const Step> steps, const Comparison& effect);
// What is left of an effect once the steps are taken out, if it is beyond doubt and the threshold.
std::optional<Comparison> rest_of(const Comparison& effect, std::span<const Step> steps,
                                  double threshold);

}  // namespace perfsheriff::bisection
