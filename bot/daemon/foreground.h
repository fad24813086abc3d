// Runs one task, comment command or pull request check for a subcommand that waits for the result.
//
// If no other process runs the main loop, the subcommand runs it for that one task. Otherwise it
// queues the work in the store, and watches the other process's progress.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "bot/config/config.h"
#include "bot/model/command.h"
#include "bot/model/pull_check.h"
#include "bot/model/task.h"

namespace perfsheriff::daemon {

// Returns the task once it has ended. A signal or an outage pauses the task and makes this throw; a
// later call with an equal task resumes it. `show_progress` is called whenever the task's progress
// changes.
Task run_and_wait(const Config& config, const Task& task,
                  const std::function<void(const Task&)>& show_progress);

// Returns the latest equal task that has an answer, unless an equal task is still active.
std::optional<Task> find_completed_task(const Config& config, const Task& task);
// Whether run_and_wait() would resume an equal task rather than start a new one.
bool is_in_progress(const Config& config, const Task& task);

// Runs a comment command, and returns it when it is done. If a signal ends the wait, the daemon
// finishes the command.
CommandRequest run_and_wait(const Config& config, CommandRequest request,
                            const std::function<void(const std::string&)>& show_progress);

// Runs the check of an Actions job. `publish` is called when it has started to measure, and when it
// has ended. A signal or an outage cancels the check.
void run_and_wait(const Config& config, PullCheck check,
                  const std::function<void(const PullCheck&)>& publish);

}  // namespace perfsheriff::daemon
