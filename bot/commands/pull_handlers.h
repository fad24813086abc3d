// What the commands do on a pull request. Its check (bot/pulls/check.h) does the measuring.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/commands/context.h"

namespace perfsheriff::commands {

// `/perf compare` without a range. The result goes into the check's one comment, so the reply is
// empty unless options narrow or vary what is measured.
std::string compare_pull_request(const CommandContext& command);
// `/perf accept`, which waives what the latest check objected to.
std::string accept_on_pull_request(const CommandContext& command);

// The active tasks of the checks on the command's thread. Empty unless that is a pull request.
std::vector<Task> tasks_of_checks(const CommandContext& command);
// Cancels those checks, and returns how many there were.
std::size_t cancel_checks(const CommandContext& command);

}  // namespace perfsheriff::commands
