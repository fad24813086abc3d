#pragma once

#include <string>

#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// An active task's place in the queue, its progress and the time that it has left, in Markdown.
std::string where_it_stands(const Step& step, const Task& task);

void cancel_task(const Step& step, Task task, const std::string& why);

}  // namespace perfsheriff
