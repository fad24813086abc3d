#pragma once

#include <functional>
#include <optional>
#include <string>

#include "bot/config/config.h"
#include "bot/domain/order.h"
#include "bot/domain/task.h"

namespace perfsheriff {

// Runs the loop for this one task or, where a daemon has the loop, queues the task and watches.
// Returns the task once it has ended. A signal pauses it, and the same task later resumes it.
// So does an outage. `show_progress` is called whenever the task's progress has changed.
Task see_through(const Config& config, const Task& task,
                 const std::function<void(const Task&)>& show_progress);

// The latest task that asked the same and has its answer, unless a later one is still active.
std::optional<Task> stored_answer(const Config& config, const Task& task);
// Whether `see_through` would resume a task, and not start one.
bool is_under_way(const Config& config, const Task& task);

// The same for an order, which goes on in the daemon if a signal stops this.
Order see_through(const Config& config, Order order,
                  const std::function<void(const std::string&)>& show_progress);

}  // namespace perfsheriff
