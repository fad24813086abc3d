// The end of a case's life: fixed, waived or called noise; and what is remembered of each.
// Fixes and waivers are ratios to a named build, never absolute levels.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/domain/case.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// What people decide. `who` is a login without its "@". None of these posts a comment.
void accept_case(const Step& step, Case& c, const std::string& who, const std::string& reason);
void call_noise(const Step& step, Case& c, const std::string& who);
void reopen_case(const Step& step, Case& c, const std::string& reason);
// Waives the regressions among `rows`, for the day that this pull request is merged.
void waive_in_advance(const Step& step, std::int64_t pull_request, const std::string& who,
                      const std::string& reason, std::span<const Comparison> rows);

// The waiver of the culprit's pull request, if it covers all that the case has measured.
std::optional<Waiver> advance_waiver_of(const Step& step, const Case& c);
// Marks as noise the pending signals that are no larger than what people lately called noise.
void recall_noise(const Step& step, Case& c);

// The last unaffected build against `revision`, on the case's own regressions. Throws bad input
// if only one of the two is a published build.
CompareRequest verify_request(const Case& c, const Revision& revision);
// Whether every one of them is back at its old level. A missing or failed benchmark is not.
bool shows_fix(const Case& c, std::span<const Comparison> rows);
// Whether a comparison or a search for its fix has yet to be taken.
bool is_being_verified(const Case& c);
void close_as_fixed(const Step& step, Case& c, const Revision& revision,
                    std::vector<Comparison> rows);

// Starts to verify each open or waived case whose series look mended at the newest nightly.
void look_for_fixes(const Step& step, const std::string& testbed);
// Starts to verify it at the commit that an improvement of its series was bisected to.
void verify_improvement(const Step& step, Case& c, const Case& improvement);
// Takes the answer of the comparison, and then that of the search for the fixing commit.
void go_on_verifying(const Step& step, Case& c, const Task& task);

// Each dismisses the case, and says so, if it is only news about an earlier one.
bool join_verified_fix(const Step& step, Case& c);  // Before it is bisected.
bool join_earlier_case(const Step& step, Case& c);  // Before it is filed.

// The case's own signals that are changes for the worse.
std::vector<Signal> own_regressions(const Case& c);

}  // namespace perfsheriff
