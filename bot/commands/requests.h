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
struct WebhookPayload;
}

// The order that a comment holds for this instance, if any.
std::optional<Order> parse_command_request(const Remark& comment, const Config& config);
// The same of a webhook's or an Actions job's event. Only a new comment can hold one.
std::optional<Order> parse_command_request(const std::string& event,
                                           const github::WebhookPayload& payload,
                                           const Config& config);

// Takes it as far as it can go now. It does no harm to call this once too often.
void advance_command_request(const Step& context, Id id);
// Brings the reply up to date with the order's task, but not so often that GitHub minds.
void show_progress(const Step& context, Id id);
// Ends it and its task, with that as its last answer.
void cancel_command_request(const Step& context, Order& request, const std::string& answer);

// An active task's place in the queue, its progress and the time that it has left, in Markdown.
std::string queue_status(const Step& context, const Task& task);

void cancel_task(const Step& context, Task task, const std::string& why);

}  // namespace perfsheriff
