// The commands that measure nothing: accept, noise, cc, status and cancel.

#include <algorithm>

#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/waivers.h"
#include "bot/commands/context.h"
#include "bot/commands/handlers.h"
#include "bot/commands/pull_handlers.h"
#include "bot/commands/requests.h"
#include "bot/config/rules.h"
#include "bot/model/command.h"
#include "bot/report/comparison.h"
#include "bot/report/markdown.h"
#include "bot/store/command_requests.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Together with the other mentions, this stays under GitHub's limit on notifications.
constexpr std::size_t kMaxAddedCc = 25;
constexpr std::size_t kTasksShown = 20;

// After a backup is restored, old comments are read again. Refuse to repeat an old decision if
// somebody has reopened the issue since.
void refuse_if_superseded(const CommandContext& command) {
  const Comment& comment = command.request.remark;
  const std::optional<StatusEntry> restored =
      status_entries::find(command.context.store, StatusEntry::Name::Restored);
  if (command.request.from_terminal() || !restored || comment.written_at > restored->time ||
      command.parsed.options.any() || !command.look_up(ReopenedQuestion{comment.thread})) {
    return;
  }
  throw bad_input(
      "it is from before a backup was restored, and the issue has been reopened. Give it again if "
      "it still holds");
}

Case case_to_decide(const CommandContext& command) {
  Case c = command.thread_case();
  refuse_if_superseded(command);
  // With GitHub's "Close with comment", the closing may arrive before the command in the comment.
  if (c.state == CaseState::Accepted && c.waiver && c.waiver->by_closing) {
    reopen_case(command.context, c, "a command says why it was closed");
  }
  if (is_closed(c)) {
    throw bad_input("the case is already {}. Reopen its issue to decide anew", name_of(c.state));
  }
  return c;
}

bool is_selected(const CommandOptions& options, const SeriesKey& key) {
  return matches_name(options.tests.value_or("*"), key) &&
         options.suite.value_or(key.suite) == key.suite &&
         options.testbed.value_or(key.testbed) == key.testbed;
}

// `/perf accept` with options, which waives only the selected regressions.
std::string accept_selected(const CommandContext& command, Case& c) {
  std::vector<Signal> selected = own_regressions(c);
  std::erase_if(selected, [&](const Signal& signal) {
    return !is_selected(command.parsed.options, signal.series.key);
  });
  if (selected.empty()) throw bad_input("that selects none of this case's regressions");
  const std::string& reason = command.parsed.arguments.front();
  accept_in_part(command.context, c, command.request.remark.author, reason, selected);
  return fmt::format("Accepted {} at the measured size: {}\n\n{}",
                     pluralize(selected.size(), "regression"), markdown::text(reason),
                     is_closed(c) ? "Nothing else stands, so the case is closed."
                                  : "The issue stays open until the rest is fixed or accepted.");
}

// The active tasks of this thread's case and of the other commands on this thread.
std::vector<Task> thread_tasks(const CommandContext& command) {
  Store& store = command.context.store;
  std::vector<Task> found = tasks::active_of(store, {Owner::Kind::Case, command.request.case_id});
  std::ranges::move(tasks_of_checks(command), std::back_inserter(found));
  for (const CommandRequest& other :
       command_requests::related(store, command.request, CommandRequest::State::Working)) {
    for (Task& task : tasks::active_of(store, {Owner::Kind::CommandRequest, other.id})) {
      found.push_back(std::move(task));
    }
  }
  return found;
}

}  // namespace

std::string handle_accept(const CommandContext& command) {
  if (command.request.on_pull_request) return accept_on_pull_request(command);
  Case c = case_to_decide(command);
  if (command.parsed.options.any()) return accept_selected(command, c);
  const std::string& reason = command.parsed.arguments.front();
  accept_case(command.context, c, command.request.remark.author, reason);
  return fmt::format(
      "Accepted at its measured size: {}\n\nIf it grows past that, a new case is raised.",
      markdown::text(reason));
}

std::string handle_noise(const CommandContext& command) {
  Case c = case_to_decide(command);
  mark_as_noise(command.context, c, command.request.remark.author);
  return "Closed as noise.";
}

std::string handle_cc(const CommandContext& command) {
  Case c = command.thread_case();
  const std::vector<std::string>& people = command.parsed.arguments;
  for (const std::string& person : people) {
    if (std::ranges::count(c.cc, to_lower(person), to_lower) == 0) c.cc.push_back(person);
  }
  if (c.cc.size() > kMaxAddedCc) {
    throw bad_input("at most {} can be added to an issue. Name a team instead", kMaxAddedCc);
  }
  add_to_timeline(command.context, c,
                  fmt::format("{} added to the cc list", command.request.remark.author));
  return fmt::format("Added {}.", join(people, " "));
}

std::string handle_status(const CommandContext& command) {
  std::string state;
  if (command.request.case_id != 0) {
    const Case c = command.thread_case();
    state = fmt::format("Case {} is **{}**: {}", c.id, name_of(c.state), markdown::text(c.reason));
  }
  const std::vector<Task> own = thread_tasks(command);
  std::string lines = own.empty() ? "Nothing is running or queued for this thread." : "";
  for (const Task& task : std::span(own).first(std::min(own.size(), kTasksShown))) {
    lines += fmt::format("- {}: {}\n", markdown::text(label_of(task.request)),
                         queue_status(command.context, task));
  }
  const std::size_t others = tasks::active(command.context.store).size() - own.size();
  return markdown::paragraphs(
      {state, lines,
       others == 0 ? "" : fmt::format("The queue holds {}.", pluralize(others, "other task"))});
}

std::string handle_cancel(const CommandContext& command) {
  const EventContext& context = command.context;
  const std::string& who = command.request.remark.author;
  std::size_t stopped = cancel_checks(command);
  for (CommandRequest& other :
       command_requests::related(context.store, command.request, CommandRequest::State::Working)) {
    if (other.id > command.request.id) continue;
    if (other.pull_check == 0) ++stopped;  // Its check is counted already.
    cancel_command_request(
        context, other,
        fmt::format("{} was cancelled by {}.", markdown::code(other.lines.at(other.answers.size())),
                    markdown::text(who)));
  }
  for (const Task& task :
       tasks::active_of(context.store, {Owner::Kind::Case, command.request.case_id})) {
    cancel_task(context, task, "it was cancelled by " + who);
    ++stopped;
  }
  // An earlier command may still be waiting for its permission check. Wait, and then cancel it too.
  const std::vector<CommandRequest> heard =
      command_requests::related(context.store, command.request, CommandRequest::State::Received);
  if (!heard.empty() && heard.front().id < command.request.id) {
    if (stopped > 0) command.request.progress = "Cancelled.";
    throw Waiting{};
  }
  if (!command.request.progress.empty()) return command.request.progress;
  if (stopped == 0) return "Nothing is running or queued for this thread.";
  return fmt::format("Cancelled {}.", pluralize(stopped, "task"));
}

}  // namespace perfsheriff
