// Runs tasks for the subcommands that measure, and shows their progress. This includes the
// follow-up tasks with which `bisect` and `compare` explain a change. Nothing here is stored as a
// case or posted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/task.h"
#include "bot/report/issue.h"

namespace perfsheriff::cli {

// Runs the task to its end, or has a running daemon do so, and shows its progress on standard
// error. An equal task that is unfinished is resumed. Throws if the task fails.
Answer run_task(const Config& config, const Task& task);
// The two steps of run_task(), for a caller that wants to inspect a failed task.
Task run_task_to_end(const Config& config, const Task& task);
Answer answer_or_throw(Task ended);
// The testbed's explanation, if the task failed because a `strict` testbed found its machine unfit.
std::optional<std::string> unfit_machine_reason(const Task& ended);

// Returns the issue that the daemon would write for each cause that the bisection found: a culprit,
// or a pair of versions. Each explanation gets the bisection's full budget. With `only_stored`, it
// reuses earlier measurements and starts no new explanation.
std::vector<report::IssueText> explain_bisection(Config config, const Task& bisect,
                                                 const Bisection& bisection, bool only_stored);

// Profiles the cells whose speed changed most. Returns nothing if no speed changed, or if the suite
// has no `profile` command.
std::vector<ProfileDifference> profile_changes(const Config& config, const Task& compare,
                                               const std::vector<Comparison>& rows);

}  // namespace perfsheriff::cli
