#pragma once

#include <functional>
#include <string>

#include "bot/config/config.h"
#include "bot/domain/order.h"
#include "bot/domain/task.h"

namespace perfsheriff {

// Runs the loop for this one task or, where a daemon has the loop, queues the task and watches.
// Returns the task once it has ended. A signal pauses it, and the same task later resumes it.
Task see_through(const Config& config, const Task& task,
                 const std::function<void(const std::string&)>& show_progress);

// The same for an order, which goes on in the daemon if a signal stops this.
Order see_through(const Config& config, Order order,
                  const std::function<void(const std::string&)>& show_progress);

}  // namespace perfsheriff
