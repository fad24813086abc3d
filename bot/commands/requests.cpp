#include "bot/commands/requests.h"

#include <algorithm>
#include <array>

#include "bot/commands/context.h"
#include "bot/github/objects.h"
#include "bot/model/command.h"
#include "bot/report/markdown.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/queues.h"
#include "bot/store/tasks.h"
#include "bot/tracker/lookups.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::commands {
namespace {

// GitHub allows 500 writes an hour, and each update of a reply is one.
constexpr Duration kProgressInterval = 2min;

void enqueue_message(const tasks::EventContext& context, const CommandRequest& request,
                     store::Message::Kind kind) {
  if (!request.from_terminal())
    store::outbox::add(context.store, {.kind = kind, .request_id = request.id});
}

// Escapes an error message for Markdown, and keeps its `code` spans. The message may quote
// untrusted text, which is harmless whether it lands inside or outside a span.
std::string error_as_markdown(std::string_view words) {
  std::string text;
  bool is_code = false;
  for (const std::string_view part : split(words, '`')) {
    const std::string_view before = part.starts_with(' ') ? " " : "";
    const std::string_view after = part.ends_with(' ') && !trim(part).empty() ? " " : "";
    text += is_code ? report::markdown::code(part)
                    : fmt::format("{}{}{}", before, report::markdown::text(part), after);
    is_code = !is_code;
  }
  return text.ends_with('?') || text.ends_with('.') ? text : text + '.';
}

// Tells an author without write permission so, but only once on each thread.
void refuse_request(const tasks::EventContext& context, CommandRequest& request) {
  const std::string& author = request.comment.author;
  log::info("command request {}: {} has no write permission", request.id, author);
  const auto by_author = [&](const CommandRequest& other) {
    return other.comment.author == author;
  };
  if (std::ranges::any_of(
          store::command_requests::related(context.store, request, CommandRequest::State::Refused),
          by_author))
    return;
  request.state = CommandRequest::State::Refused;
  request.answers = {"Sorry, only people with write permission here can give `/perf` commands."};
  enqueue_message(context, request, store::Message::Kind::Reply);
}

// Decides whether a new request is carried out, refused or ignored.
void check_permission(const tasks::EventContext& context, CommandRequest& request) {
  const std::optional<Case> c =
      store::cases::find_by_issue(context.store, request.comment.repo, request.comment.thread);
  if (request.case_id == 0 && c) request.case_id = c->id;
  PermissionCheck permission;
  try {
    permission = CommandContext{context, request}.look_up(
        PermissionQuestion{request.comment, request.case_id != 0});
  } catch (const Error& error) {
    log::error("command request {} is dropped, since its author cannot be checked: {}", request.id,
               error.what());
    request.lines.clear();
  }
  for (const CommandRequest& later :
       store::command_requests::related(context.store, request, CommandRequest::State::Working)) {
    // Wake later requests, since one may be a `cancel` that is waiting for this check.
    if (later.id > request.id)
      store::inbox::add(context.store, store::event::CommandReceived{later.id});
  }
  request.state = CommandRequest::State::Ignored;
  std::erase_if(request.lines,
                [&](const auto& line) { return !permission.ours && !project_option(line); });
  if (request.lines.empty()) return;
  if (!permission.may_write) return refuse_request(context, request);
  log::info("command request {} from {}: {}", request.id, request.comment.author,
            join(request.lines, "; "));
  request.state = CommandRequest::State::Working;
  request.on_pull_request = permission.on_pull_request;
  enqueue_message(context, request, store::Message::Kind::React);
}

std::string run_handler(const CommandContext& command) {
  const auto handle_help = [](const CommandContext&) { return help_text(); };
  // In the order of Verb.
  constexpr std::array<std::string (*)(const CommandContext&), names_of(Verb{}).size()> kHandlers{
      handle_help,    handle_status,    handle_rerun,  handle_bisect, handle_compare,
      handle_profile, handle_revert,    handle_verify, handle_accept, handle_noise,
      handle_blame,   handle_duplicate, handle_cc,     handle_cancel};
  std::string answer = kHandlers.at(static_cast<std::size_t>(command.parsed.verb))(command);
  // Name the variant, since a reply may be quoted or linked without its command.
  const std::optional<std::string>& variant = command.parsed.options.variant;
  if (!variant) return answer;
  return report::markdown::paragraphs(
      {answer, fmt::format("All runs had the variant {}.", report::markdown::code(*variant))});
}

void finish_line(const tasks::EventContext& context, CommandRequest& request,
                 const std::string& answer) {
  // A measurement takes a while, and GitHub notifies of an edit only if it adds a mention.
  const bool mention_author =
      (request.task != 0 || request.pull_check != 0) && !answer.empty() && !request.from_terminal();
  request.answers.push_back(report::markdown::paragraphs(
      {answer, mention_author ? "cc @" + request.comment.author : ""}));
  request.task = request.pull_check = 0;
  request.progress.clear();
  request.progress_shown_at.reset();
  store::inbox::remove_all(context.store, store::event::CommandReceived{request.id});
  if (request.answers.size() == request.lines.size()) request.state = CommandRequest::State::Done;
  store::lookups::remove_owned_by(context.store, {Owner::Kind::CommandRequest, request.id});
  // An empty answer means that a check's comment has the result.
  if (!answer.empty()) enqueue_message(context, request, store::Message::Kind::Reply);
}

void run_next_line(const tasks::EventContext& context, CommandRequest& request) {
  const std::string line = request.lines.at(request.answers.size());
  try {
    if (request.answers.size() == kMaxCommandsPerComment) {
      throw bad_input("a comment holds at most {} commands. Give the rest in another",
                      kMaxCommandsPerComment);
    }
    finish_line(context, request, run_handler({context, request, parse_command(line)}));
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    request.fault = error.kind();
    finish_line(context, request,
                fmt::format("{} was not done: {}", report::markdown::code(line),
                            error_as_markdown(error.what())));
  }
}

void update_progress(const tasks::EventContext& context, CommandRequest& request) {
  const Task task = store::tasks::get(context.store, request.task);
  const std::string progress =
      fmt::format("{}: {}", report::markdown::code(request.lines.at(request.answers.size())),
                  queue_status(context, task));
  if (std::exchange(request.progress, progress) != progress)
    enqueue_message(context, request, store::Message::Kind::Reply);
  set_progress_timer(context, request);
}

double run_count(const Job& job) {
  return static_cast<double>(job.builds.size() * job.workloads.size()) * job.rounds;
}

// Estimates the current job's time, and bounds the total by the budget. The number of jobs is not
// known in advance, because a task stops as soon as its answer is clear.
std::string time_left(const tasks::EventContext& context, const Task& task,
                      const store::jobs::QueueEntry& entry) {
  Duration spent{0};
  Duration running{0};
  double runs = 0;
  for (const store::jobs::Finished& finished : store::jobs::finished_for(context.store, task.id)) {
    for (const BuildOutcome& build : finished.result.builds) spent += build.duration;
    for (const Run& run : finished.result.runs) running += run.duration * run.started;
    runs += run_count(finished.job);
  }
  const Duration so_far =
      entry.state == store::jobs::State::Running ? context.now - *entry.started_at : 0s;
  const Duration budget = std::max<Duration>(task.budget - spent - running - so_far, 0s);
  if (runs == 0) return fmt::format("Time left: at most {}.", format_duration(budget));
  const Duration next =
      running / runs * run_count(store::jobs::content(context.store, entry.id)) - so_far;
  return fmt::format("Time left: about {} for the runs of this step, and at most {} in all.",
                     format_duration(std::max<Duration>(next, 1s)), format_duration(budget));
}

}  // namespace

std::optional<CommandRequest> parse_command_request(const Comment& comment, const Config& config) {
  CommandRequest request{.comment = comment, .lines = command_lines(comment.text)};
  request.comment.text.clear();
  std::erase_if(request.lines, [&](const std::string& line) {
    return project_option(line).value_or(config.project.name) != config.project.name;
  });
  return request.lines.empty() ? std::nullopt : std::optional(request);
}

std::optional<CommandRequest> parse_command_request(const std::string& event,
                                                    const github::WebhookPayload& payload,
                                                    const Config& config) {
  if (event != "issue_comment" || payload.action != "created" || !payload.comment ||
      !config.github) {
    return std::nullopt;
  }
  const std::optional<Comment> comment =
      tracker::command_comment(*payload.comment, payload.repo, *config.github);
  return comment ? parse_command_request(*comment, config) : std::nullopt;
}

void advance_command_request(const tasks::EventContext& context, Id id) {
  CommandRequest request = store::command_requests::get(context.store, id);
  if (request.state != CommandRequest::State::Received &&
      request.state != CommandRequest::State::Working)
    return;
  try {
    if (request.state == CommandRequest::State::Received) check_permission(context, request);
    while (request.state == CommandRequest::State::Working) run_next_line(context, request);
    store::lookups::remove_owned_by(context.store, {Owner::Kind::CommandRequest, id});
  } catch (const tasks::Waiting&) {
    if (request.task != 0) update_progress(context, request);
  }
  store::command_requests::save(context.store, request);
}

void show_progress(const tasks::EventContext& context, Id id) {
  CommandRequest request = store::command_requests::get(context.store, id);
  if (request.task == 0 || !store::jobs::any_unfinished(context.store, request.task)) return;
  if (request.progress_shown_at && context.now - *request.progress_shown_at < kProgressInterval)
    return;
  // Until a job has ended there is nothing to add, and nothing to estimate from.
  if (store::jobs::finished_for(context.store, request.task).empty()) return;
  request.progress_shown_at = context.now;
  update_progress(context, request);
  store::command_requests::save(context.store, request);
}

// A timer is needed because a build may run for hours without any other event.
void set_progress_timer(const tasks::EventContext& context, const CommandRequest& request) {
  store::inbox::remove_all(context.store, store::event::CommandReceived{request.id});
  store::inbox::add(context.store, store::event::CommandReceived{request.id},
                    context.now + kProgressInterval);
}

void cancel_command_request(const tasks::EventContext& context, CommandRequest& request,
                            const std::string& answer) {
  if (request.task != 0)
    store::tasks::cancel(context.store, store::tasks::get(context.store, request.task),
                         "it was cancelled");
  request.task = request.pull_check = 0;
  request.lines.resize(request.answers.size() + 1);
  request.fault = Error::Kind::GiveUp;
  finish_line(context, request, answer);
  store::command_requests::save(context.store, request);
}

std::string queue_status(const tasks::EventContext& context, const Task& task) {
  std::vector<store::jobs::QueueEntry> entries = store::jobs::unfinished(context.store);
  std::erase_if(entries,
                [&](const store::jobs::QueueEntry& one) { return one.testbed != task.testbed; });
  const auto own = std::ranges::find(entries, task.id, &store::jobs::QueueEntry::task);
  // A task waits for the running job and for more urgent tasks, even before it has a job of its
  // own.
  std::size_t ahead = 0;
  for (const Task& other : store::tasks::active(context.store)) {
    const auto entry = std::ranges::find(entries, other.id, &store::jobs::QueueEntry::task);
    const bool running = entry != entries.end() && entry->state == store::jobs::State::Running;
    const bool first = std::pair(other.priority, other.id) < std::pair(task.priority, task.id);
    if (other.testbed == task.testbed && other.id != task.id && (running || first)) ++ahead;
  }
  const bool started =
      own != entries.end() && (own->state == store::jobs::State::Running || ahead == 0);
  std::string text =
      fmt::format("{} on {}", started ? "running" : "queued", report::markdown::code(task.testbed));
  if (!started) text += fmt::format(", in place {}", ahead + 1);
  text +=
      task.progress.empty() ? "." : fmt::format(" ({}).", report::markdown::text(task.progress));
  return own == entries.end() ? text : text + ' ' + time_left(context, task, *own);
}

}  // namespace perfsheriff::commands
