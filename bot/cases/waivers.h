// What people decide about a case. `who` is a login without its "@". None of these posts a comment.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "bot/domain/case.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

void accept_case(const Step& step, Case& c, const std::string& who, const std::string& reason);
// Waives only these of its regressions. The case stays open while any other stands.
void accept_in_part(const Step& step, Case& c, const std::string& who, const std::string& reason,
                    std::span<const Signal> signals);
void call_noise(const Step& step, Case& c, const std::string& who);
void reopen_case(const Step& step, Case& c, const std::string& reason);
// Waives the regressions among `rows`, for the day that this pull request is merged.
void waive_in_advance(const Step& step, std::int64_t pull_request, const std::string& who,
                      const std::string& reason, std::span<const Comparison> rows);

// The waiver of the culprit's pull request, if it covers all that the case has measured.
std::optional<Waiver> advance_waiver_of(const Step& step, const Case& c);
// Whether the signal is no larger than what was waived for its benchmark, on any testbed.
bool covers(const Waiver& waiver, const Signal& signal);

}  // namespace perfsheriff
