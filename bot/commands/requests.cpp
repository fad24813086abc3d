#include "bot/commands/requests.h"

#include <algorithm>
#include <array>

#include "bot/commands/context.h"
#include "bot/commands/handlers.h"
#include "bot/domain/threads.h"
#include "bot/github/objects.h"
#include "bot/report/markdown.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/jobs.h"
#include "bot/store/lookups.h"
#include "bot/store/orders.h"
#include "bot/store/outbox.h"
#include "bot/store/tasks.h"
#include "bot/tracker/threads.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// GitHub allows 500 writes an hour, and each update of a reply is one.
constexpr Duration kProgressInterval = 2min;

void enqueue_message(const Step& context, const Order& request, Message::Kind kind) {
  if (!request.from_terminal()) outbox::add(context.store, {.kind = kind, .order_id = request.id});
}

// Escapes an error message for Markdown, and keeps its `code` spans. The message may quote
// untrusted text, which is harmless whether it lands inside or outside a span.
std::string error_as_markdown(std::string_view words) {
  std::string text;
  bool is_code = false;
  for (const std::string_view part : split(words, '`')) {
    const std::string_view before = part.starts_with(' ') ? " " : "";
    const std::string_view after = part.ends_with(' ') && !trim(part).empty() ? " " : "";
    text +=
        is_code ? markdown::code(part) : fmt::format("{}{}{}", before, markdown::text(part), after);
    is_code = !is_code;
  }
  return text.ends_with('?') || text.ends_with('.') ? text : text + '.';
}

// Tells an author without write permission so, but only once on each thread.
void refuse_request(const Step& context, Order& request) {
  const std::string& author = request.remark.author;
  log::info("command request {}: {} has no write permission", request.id, author);
  const auto by_author = [&](const Order& other) { return other.remark.author == author; };
  if (std::ranges::any_of(orders::beside(context.store, request, Order::State::Refused), by_author))
    return;
  request.state = Order::State::Refused;
  request.answers = {"Sorry, only people with write permission here can give `/perf` commands."};
  enqueue_message(context, request, Message::Kind::Reply);
}

// Decides whether a new request is carried out, refused or ignored.
void check_permission(const Step& context, Order& request) {
  const std::optional<Case> c =
      cases::find_by_issue(context.store, request.remark.repo, request.remark.thread);
  if (request.case_id == 0 && c) request.case_id = c->id;
  Vetting permission;
  try {
    permission =
        CommandContext{context, request}.ask(VettingQuestion{request.remark, request.case_id != 0});
  } catch (const Error& error) {
    log::error("command request {} is dropped, since its author cannot be checked: {}", request.id,
               error.what());
    request.lines.clear();
  }
  for (const Order& later : orders::beside(context.store, request, Order::State::Working)) {
    // Wake later requests, since one may be a `cancel` that is waiting for this check.
    if (later.id > request.id)
      inbox::add(context.store, {.kind = Event::Kind::OrderHeard, .subject = later.id});
  }
  request.state = Order::State::Ignored;
  std::erase_if(request.lines,
                [&](const auto& line) { return !permission.ours && !project_option(line); });
  if (request.lines.empty()) return;
  if (!permission.may_write) return refuse_request(context, request);
  log::info("command request {} from {}: {}", request.id, request.remark.author,
            join(request.lines, "; "));
  request.state = Order::State::Working;
  request.on_pull_request = permission.on_pull_request;
  enqueue_message(context, request, Message::Kind::React);
}

std::string run_handler(const CommandContext& command) {
  const auto handle_help = [](const CommandContext&) { return help_text(); };
  // In the order of Verb.
  constexpr std::array<std::string (*)(const CommandContext&), names_of(Verb{}).size()> kHandlers{
      handle_help,   handle_status, handle_rerun,  handle_bisect, handle_compare, handle_profile,
      handle_revert, handle_verify, handle_accept, handle_noise,  handle_cc,      handle_cancel};
  std::string answer = kHandlers.at(static_cast<std::size_t>(command.parsed.verb))(command);
  // Name the variant, since a reply may be quoted or linked without its command.
  const std::optional<std::string>& variant = command.parsed.options.variant;
  if (!variant) return answer;
  return markdown::paragraphs(
      {answer, fmt::format("All runs had the variant {}.", markdown::code(*variant))});
}

void finish_line(const Step& context, Order& request, const std::string& answer) {
  // A measurement takes a while, and GitHub notifies of an edit only if it adds a mention.
  const bool mention_author = request.task != 0 && !request.from_terminal();
  request.answers.push_back(
      markdown::paragraphs({answer, mention_author ? "cc @" + request.remark.author : ""}));
  request.task = 0;
  request.progress.clear();
  request.progress_shown_at.reset();
  inbox::remove_timers(context.store, Event::Kind::OrderHeard, request.id);
  if (request.check && request.check->state == CommitCheck::State::Pending) {
    request.check->state = CommitCheck::State::Error;
    request.check->description = "The comparison did not finish";
    enqueue_message(context, request, Message::Kind::Check);
  }
  if (request.answers.size() == request.lines.size()) request.state = Order::State::Done;
  lookups::remove_owned_by(context.store, {Owner::Kind::Order, request.id});
  enqueue_message(context, request, Message::Kind::Reply);
}

void run_next_line(const Step& context, Order& request) {
  const std::string line = request.lines.at(request.answers.size());
  try {
    if (request.answers.size() == kMaxCommandsPerComment) {
      throw bad_input("a comment holds at most {} commands. Give the rest in another",
                      kMaxCommandsPerComment);
    }
    finish_line(context, request, run_handler({context, request, parse_command(line)}));
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    request.fault =
        error.kind() == Error::Kind::BadInput ? Order::Fault::BadInput : Order::Fault::Failure;
    finish_line(
        context, request,
        fmt::format("{} was not done: {}", markdown::code(line), error_as_markdown(error.what())));
  }
}

void update_progress(const Step& context, Order& request) {
  const Task task = tasks::get(context.store, request.task);
  const std::string progress =
      fmt::format("{}: {}", markdown::code(request.lines.at(request.answers.size())),
                  queue_status(context, task));
  if (std::exchange(request.progress, progress) != progress)
    enqueue_message(context, request, Message::Kind::Reply);
  // Set a timer for the next update, since a build may run for hours without any other event.
  inbox::remove_timers(context.store, Event::Kind::OrderHeard, request.id);
  inbox::add(context.store, {.kind = Event::Kind::OrderHeard, .subject = request.id},
             context.now + kProgressInterval);
}

double run_count(const Job& job) {
  return static_cast<double>(job.builds.size() * job.workloads.size()) * job.rounds;
}

// Estimates the current job's time, and bounds the total by the budget. The number of jobs is not
// known in advance, because a task stops as soon as its answer is clear.
std::string time_left(const Step& context, const Task& task, const jobs::Ticket& ticket) {
  Duration spent{0};
  Duration running{0};
  double runs = 0;
  for (const jobs::Finished& finished : jobs::finished_for(context.store, task.id)) {
    for (const BuildOutcome& build : finished.result.builds) spent += build.duration;
    for (const Run& run : finished.result.runs) running += run.duration * run.started;
    runs += run_count(finished.job);
  }
  const Duration so_far =
      ticket.state == jobs::State::Running ? context.now - *ticket.started_at : 0s;
  const Duration budget = std::max<Duration>(task.budget - spent - running - so_far, 0s);
  if (runs == 0) return fmt::format("Time left: at most {}.", format_duration(budget));
  const Duration next =
      running / runs * run_count(jobs::content(context.store, ticket.id)) - so_far;
  return fmt::format("Time left: about {} for the runs of this step, and at most {} in all.",
                     format_duration(std::max<Duration>(next, 1s)), format_duration(budget));
}

}  // namespace

std::optional<Order> parse_command_request(const Remark& comment, const Config& config) {
  Order request{.remark = comment, .lines = command_lines(comment.text)};
  request.remark.text.clear();
  std::erase_if(request.lines, [&](const std::string& line) {
    return project_option(line).value_or(config.project.name) != config.project.name;
  });
  return request.lines.empty() ? std::nullopt : std::optional(request);
}

std::optional<Order> parse_command_request(const std::string& event,
                                           const github::WebhookPayload& payload,
                                           const Config& config) {
  if (event != "issue_comment" || payload.action != "created" || !payload.comment ||
      !config.github) {
    return std::nullopt;
  }
  const std::optional<Remark> comment = remark_of(*payload.comment, payload.repo, *config.github);
  return comment ? parse_command_request(*comment, config) : std::nullopt;
}

void advance_command_request(const Step& context, Id id) {
  Order request = orders::get(context.store, id);
  if (request.state != Order::State::Heard && request.state != Order::State::Working) return;
  try {
    if (request.state == Order::State::Heard) check_permission(context, request);
    while (request.state == Order::State::Working) run_next_line(context, request);
    lookups::remove_owned_by(context.store, {Owner::Kind::Order, id});
  } catch (const CommandPending&) {
    if (request.task != 0) update_progress(context, request);
  }
  orders::save(context.store, request);
}

void show_progress(const Step& context, Id id) {
  Order request = orders::get(context.store, id);
  if (request.task == 0 || !jobs::any_unfinished(context.store, request.task)) return;
  if (request.progress_shown_at && context.now - *request.progress_shown_at < kProgressInterval)
    return;
  // Until a job has ended there is nothing to add, and nothing to estimate from.
  if (jobs::finished_for(context.store, request.task).empty()) return;
  request.progress_shown_at = context.now;
  update_progress(context, request);
  orders::save(context.store, request);
}

void cancel_command_request(const Step& context, Order& request, const std::string& answer) {
  if (request.task != 0)
    cancel_task(context, tasks::get(context.store, request.task), "it was cancelled");
  request.task = 0;
  request.lines.resize(request.answers.size() + 1);
  request.fault = Order::Fault::Failure;
  finish_line(context, request, answer);
  orders::save(context.store, request);
}

std::string queue_status(const Step& context, const Task& task) {
  std::vector<jobs::Ticket> tickets = jobs::unfinished(context.store);
  std::erase_if(tickets, [&](const jobs::Ticket& one) { return one.testbed != task.testbed; });
  const auto own = std::ranges::find(tickets, task.id, &jobs::Ticket::task);
  // A task waits for the running job and for more urgent tasks, even before it has a job of its
  // own.
  std::size_t ahead = 0;
  for (const Task& other : tasks::active(context.store)) {
    const auto ticket = std::ranges::find(tickets, other.id, &jobs::Ticket::task);
    const bool running = ticket != tickets.end() && ticket->state == jobs::State::Running;
    const bool first = std::pair(other.priority, other.id) < std::pair(task.priority, task.id);
    if (other.testbed == task.testbed && other.id != task.id && (running || first)) ++ahead;
  }
  const bool started = own != tickets.end() && (own->state == jobs::State::Running || ahead == 0);
  std::string text =
      fmt::format("{} on {}", started ? "running" : "queued", markdown::code(task.testbed));
  if (!started) text += fmt::format(", in place {}", ahead + 1);
  text += task.progress.empty() ? "." : fmt::format(" ({}).", markdown::text(task.progress));
  return own == tickets.end() ? text : text + ' ' + time_left(context, task, *own);
}

void cancel_task(const Step& context, Task task, const std::string& why) {
  task.state = TaskState::Cancelled;
  task.failure = why;
  tasks::end(context.store, task);
}

}  // namespace perfsheriff
