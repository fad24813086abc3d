// People's decisions about a case: accepting its regression, marking it as noise, and reopening it.
// `who` is a login without its "@". None of these functions posts a comment.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "bot/model/case.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff {

// Waives all of the case's regressions at their measured sizes, and closes it.
void accept_case(const EventContext& context, Case& c, const std::string& who,
                 const std::string& reason);
// Waives only these regressions. The case stays open while any other is unfixed.
void accept_in_part(const EventContext& context, Case& c, const std::string& who,
                    const std::string& reason, std::span<const Signal> signals);
void mark_as_noise(const EventContext& context, Case& c, const std::string& who);
void reopen_case(const EventContext& context, Case& c, const std::string& reason);
// Adds to the pull request's waiver, which holds for its checks and for the case that it will cause
// once it is merged. Where both name a series, the later waiver's size counts.
void waive_in_advance(const EventContext& context, std::int64_t pull_request, Waiver waiver);

// The waiver of the culprit's pull request, if it covers all of the case's regressions.
std::optional<Waiver> find_advance_waiver(const EventContext& context, const Case& c);
// Whether the signal is no larger than what was waived for its series. If the waiver has no size
// from its testbed, that of another testbed counts.
bool covers(const Waiver& waiver, const Signal& signal);
// Whether the row stands for a suite cell that gave no result, or a series with too few runs for an
// estimate. It has no size to hold later code to, so it is waived only for Waiver::head.
bool is_unmeasured(const Comparison& row);
// Whether `now` exceeds the waived change by less than the threshold, or is the same failure.
bool is_no_worse(const Comparison& waived, const Comparison& now, double threshold);

}  // namespace perfsheriff
