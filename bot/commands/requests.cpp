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

// GitHub allows 500 writes an hour.
constexpr Duration kBetweenProgress = 2min;

void post(const Step& step, const Order& order, Message::Kind kind) {
  if (!order.from_terminal()) outbox::add(step.store, {.kind = kind, .order_id = order.id});
}

// An error's words may be anybody's. Either way of reading a backtick leaves them harmless.
std::string in_markdown(std::string_view words) {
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

void refuse(const Step& step, Order& order) {
  const std::string& author = order.remark.author;
  log::info("order {}: {} has no write permission", order.id, author);
  const auto by_author = [&](const Order& other) { return other.remark.author == author; };
  if (std::ranges::any_of(orders::beside(step.store, order, Order::State::Refused), by_author))
    return;
  order.state = Order::State::Refused;
  order.answers = {"Sorry, only people with write permission here can give `/perf` commands."};
  post(step, order, Message::Kind::Reply);
}

void vet(const Step& step, Order& order) {
  const std::optional<Case> c =
      cases::find_by_issue(step.store, order.remark.repo, order.remark.thread);
  if (order.case_id == 0 && c) order.case_id = c->id;
  Vetting vetting;
  try {
    vetting = Errand{step, order}.ask(VettingQuestion{order.remark, order.case_id != 0});
  } catch (const Error& error) {
    log::error("order {} is dropped, since its author cannot be checked: {}", order.id,
               error.what());
    order.lines.clear();
  }
  for (const Order& later : orders::beside(step.store, order, Order::State::Working)) {
    // It may be a `cancel` that waits for this one.
    if (later.id > order.id)
      inbox::add(step.store, {.kind = Event::Kind::OrderHeard, .subject = later.id});
  }
  order.state = Order::State::Ignored;
  std::erase_if(order.lines,
                [&](const auto& line) { return !vetting.ours && !project_named_in(line); });
  if (order.lines.empty()) return;
  if (!vetting.may_write) return refuse(step, order);
  log::info("order {} from {}: {}", order.id, order.remark.author, join(order.lines, "; "));
  order.state = Order::State::Working;
  order.on_pull_request = vetting.on_pull_request;
  post(step, order, Message::Kind::React);
}

std::string carry_out(const Errand& errand) {
  const auto do_help = [](const Errand&) { return help_text(); };
  // In the order of Verb.
  constexpr std::array<std::string (*)(const Errand&), names_of(Verb{}).size()> kCommands{
      do_help,   do_status, do_rerun,  do_bisect, do_compare, do_profile,
      do_revert, do_verify, do_accept, do_noise,  do_cc,      do_cancel};
  std::string answer = kCommands.at(static_cast<std::size_t>(errand.instruction.verb))(errand);
  // A reply is quoted and linked without its question.
  const std::optional<std::string>& variant = errand.instruction.narrowing.variant;
  if (!variant) return answer;
  return markdown::paragraphs(
      {answer, fmt::format("All runs had the variant {}.", markdown::code(*variant))});
}

void end_line(const Step& step, Order& order, const std::string& answer) {
  // An edit notifies only those whom it newly mentions, and a measurement takes a while.
  const bool call = order.task != 0 && !order.from_terminal();
  order.answers.push_back(markdown::paragraphs({answer, call ? "cc @" + order.remark.author : ""}));
  order.task = 0;
  order.progress.clear();
  order.progress_shown_at.reset();
  inbox::remove_timers(step.store, Event::Kind::OrderHeard, order.id);
  if (order.check && order.check->state == CommitCheck::State::Pending) {
    order.check->state = CommitCheck::State::Error;
    order.check->description = "The comparison did not finish";
    post(step, order, Message::Kind::Check);
  }
  if (order.answers.size() == order.lines.size()) order.state = Order::State::Done;
  lookups::remove_owned_by(step.store, {Owner::Kind::Order, order.id});
  post(step, order, Message::Kind::Reply);
}

void work(const Step& step, Order& order) {
  const std::string line = order.lines.at(order.answers.size());
  try {
    if (order.answers.size() == kMostCommands) {
      throw bad_input("a comment holds at most {} commands. Give the rest in another",
                      kMostCommands);
    }
    end_line(step, order, carry_out({step, order, parse_instruction(line)}));
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    order.fault =
        error.kind() == Error::Kind::BadInput ? Order::Fault::BadInput : Order::Fault::Failure;
    end_line(step, order,
             fmt::format("{} was not done: {}", markdown::code(line), in_markdown(error.what())));
  }
}

void set_progress(const Step& step, Order& order) {
  const Task task = tasks::get(step.store, order.task);
  const std::string progress = fmt::format(
      "{}: {}", markdown::code(order.lines.at(order.answers.size())), where_it_stands(step, task));
  if (std::exchange(order.progress, progress) != progress) post(step, order, Message::Kind::Reply);
  // A build may take hours, in which no other event comes.
  inbox::remove_timers(step.store, Event::Kind::OrderHeard, order.id);
  inbox::add(step.store, {.kind = Event::Kind::OrderHeard, .subject = order.id},
             step.now + kBetweenProgress);
}

double runs_in(const Job& job) {
  return static_cast<double>(job.builds.size() * job.workloads.size()) * job.rounds;
}

// How many jobs a task will need is not known, since it stops as soon as its answer is clear.
std::string time_left(const Step& step, const Task& task, const jobs::Ticket& ticket) {
  Duration spent{0};
  Duration running{0};
  double runs = 0;
  for (const jobs::Finished& finished : jobs::finished_for(step.store, task.id)) {
    for (const BuildOutcome& build : finished.result.builds) spent += build.duration;
    for (const Run& run : finished.result.runs) running += run.duration * run.started;
    runs += runs_in(finished.job);
  }
  const Duration so_far = ticket.state == jobs::State::Running ? step.now - *ticket.started_at : 0s;
  const Duration budget = std::max<Duration>(task.budget - spent - running - so_far, 0s);
  if (runs == 0) return fmt::format("Time left: at most {}.", format_duration(budget));
  const Duration next = running / runs * runs_in(jobs::content(step.store, ticket.id)) - so_far;
  return fmt::format("Time left: about {} for the runs of this step, and at most {} in all.",
                     format_duration(std::max<Duration>(next, 1s)), format_duration(budget));
}

}  // namespace

std::optional<Order> order_in(const Remark& remark, const Config& config) {
  Order order{.remark = remark, .lines = command_lines(remark.text)};
  order.remark.text.clear();
  std::erase_if(order.lines, [&](const std::string& line) {
    return project_named_in(line).value_or(config.project.name) != config.project.name;
  });
  return order.lines.empty() ? std::nullopt : std::optional(order);
}

std::optional<Order> order_in(const std::string& event, const github::Delivery& delivery,
                              const Config& config) {
  if (event != "issue_comment" || delivery.action != "created" || !delivery.comment ||
      !config.github) {
    return std::nullopt;
  }
  const std::optional<Remark> remark = remark_of(*delivery.comment, delivery.repo, *config.github);
  return remark ? order_in(*remark, config) : std::nullopt;
}

void step_order(const Step& step, Id id) {
  Order order = orders::get(step.store, id);
  if (order.state != Order::State::Heard && order.state != Order::State::Working) return;
  try {
    if (order.state == Order::State::Heard) vet(step, order);
    while (order.state == Order::State::Working) work(step, order);
    lookups::remove_owned_by(step.store, {Owner::Kind::Order, id});
  } catch (const Waiting&) {
    if (order.task != 0) set_progress(step, order);
  }
  orders::save(step.store, order);
}

void show_progress(const Step& step, Id id) {
  Order order = orders::get(step.store, id);
  if (order.task == 0 || !jobs::any_unfinished(step.store, order.task)) return;
  if (order.progress_shown_at && step.now - *order.progress_shown_at < kBetweenProgress) return;
  // Until a job has ended there is nothing to add, and nothing to estimate from.
  if (jobs::finished_for(step.store, order.task).empty()) return;
  order.progress_shown_at = step.now;
  set_progress(step, order);
  orders::save(step.store, order);
}

void cancel_order(const Step& step, Order& order, const std::string& answer) {
  if (order.task != 0) cancel_task(step, tasks::get(step.store, order.task), "it was cancelled");
  order.task = 0;
  order.lines.resize(order.answers.size() + 1);
  order.fault = Order::Fault::Failure;
  end_line(step, order, answer);
  orders::save(step.store, order);
}

std::string where_it_stands(const Step& step, const Task& task) {
  std::vector<jobs::Ticket> tickets = jobs::unfinished(step.store);
  std::erase_if(tickets, [&](const jobs::Ticket& one) { return one.testbed != task.testbed; });
  const auto own = std::ranges::find(tickets, task.id, &jobs::Ticket::task);
  // A task that has yet to ask for a job waits for the job in flight, and for more urgent tasks.
  std::size_t ahead = 0;
  for (const Task& other : tasks::active(step.store)) {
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
  return own == tickets.end() ? text : text + ' ' + time_left(step, task, *own);
}

void cancel_task(const Step& step, Task task, const std::string& why) {
  task.state = TaskState::Cancelled;
  task.failure = why;
  tasks::end(step.store, task);
}

}  // namespace perfsheriff
