// The life of an order, whether it comes by webhook, by polling or from a terminal:
//
//   heard → working, line by line → done
//     ↓
//   refused, or ignored
#pragma once

#include <optional>
#include <string>

#include "bot/domain/order.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

namespace github {
struct Delivery;
}

// The order that a comment holds for this instance, if any.
std::optional<Order> order_in(const Remark& remark, const Config& config);
// The same of a webhook's or an Actions job's event. Only a new comment can hold one.
std::optional<Order> order_in(const std::string& event, const github::Delivery& delivery,
                              const Config& config);

// Takes it as far as it can go now. It does no harm to call this once too often.
void step_order(const Step& step, Id id);
// Brings the reply up to date with the order's task, but not so often that GitHub minds.
void show_progress(const Step& step, Id id);
// Ends it and its task, with that as its last answer.
void cancel_order(const Step& step, Order& order, const std::string& answer);

// An active task's place in the queue, its progress and the time that it has left, in Markdown.
std::string where_it_stands(const Step& step, const Task& task);

void cancel_task(const Step& step, Task task, const std::string& why);

}  // namespace perfsheriff
