// The life of a command request: the "/perf" lines of one comment, and the one reply that answers
// them. It is the same whether the request comes from a webhook, a poll or a terminal.
//
// First the author's permission is checked. The request is then refused, ignored, or carried out
// one line at a time by the handlers in context.h. The reply is edited as each line progresses.
#pragma once

#include <optional>
#include <string>

#include "bot/model/command.h"
#include "bot/model/task.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::github {
struct WebhookPayload;
}

namespace perfsheriff::commands {

// Returns a request if the comment has commands for this instance.
std::optional<CommandRequest> parse_command_request(const Comment& comment, const Config& config);
// Does the same for the event of a webhook or an Actions job. Only a new comment counts.
std::optional<CommandRequest> parse_command_request(const std::string& event,
                                                    const github::WebhookPayload& payload,
                                                    const Config& config);

// Runs the request until it finishes or has to wait. Extra calls are harmless.
void advance_command_request(const tasks::EventContext& context, Id id);
// Updates the reply with the progress of the request's task, at most once every two minutes.
void show_progress(const tasks::EventContext& context, Id id);
// Makes the request run again after those two minutes.
void set_progress_timer(const tasks::EventContext& context, const CommandRequest& request);
// Cancels the request and its task. `answer` becomes the reply to its current line.
void cancel_command_request(const tasks::EventContext& context, CommandRequest& request,
                            const std::string& answer);

// Describes an active task's place in the queue, its progress and its time left, in Markdown.
std::string queue_status(const tasks::EventContext& context, const Task& task);

}  // namespace perfsheriff::commands
