// `/perf status` and `/perf cancel`.

#include "bot/commands/queue.h"

#include <algorithm>

#include "bot/commands/errand.h"
#include "bot/commands/orders.h"
#include "bot/report/markdown.h"
#include "bot/store/jobs.h"
#include "bot/store/orders.h"
#include "bot/store/tasks.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kTasksShown = 20;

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

// This thread's: its orders' and its case's.
std::vector<Task> tasks_of(const Errand& errand) {
  Store& store = errand.step.store;
  std::vector<Task> found = tasks::active_of(store, {Owner::Kind::Case, errand.order.case_id});
  for (const Order& other : orders::beside(store, errand.order, Order::State::Working)) {
    for (Task& task : tasks::active_of(store, {Owner::Kind::Order, other.id})) {
      found.push_back(std::move(task));
    }
  }
  return found;
}

}  // namespace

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

std::string do_status(const Errand& errand) {
  std::string state;
  if (errand.order.case_id != 0) {
    const Case c = errand.the_case();
    state = fmt::format("Case {} is **{}**: {}", c.id, name_of(c.state), markdown::text(c.reason));
  }
  const std::vector<Task> own = tasks_of(errand);
  std::string lines = own.empty() ? "Nothing is running or queued for this thread." : "";
  for (const Task& task : std::span(own).first(std::min(own.size(), kTasksShown))) {
    lines += fmt::format("- {}: {}\n", markdown::text(label_of(task.request)),
                         where_it_stands(errand.step, task));
  }
  const std::size_t others = tasks::active(errand.step.store).size() - own.size();
  return markdown::paragraphs(
      {state, lines,
       others == 0 ? "" : fmt::format("The queue holds {}.", count_of(others, "other task"))});
}

std::string do_cancel(const Errand& errand) {
  const Step& step = errand.step;
  const std::string& who = errand.order.remark.author;
  std::size_t stopped = 0;
  for (Order& other : orders::beside(step.store, errand.order, Order::State::Working)) {
    if (other.id > errand.order.id) continue;
    cancel_order(
        step, other,
        fmt::format("{} was cancelled by {}.", markdown::code(other.lines.at(other.answers.size())),
                    markdown::text(who)));
    ++stopped;
  }
  for (const Task& task : tasks::active_of(step.store, {Owner::Kind::Case, errand.order.case_id})) {
    cancel_task(step, task, "it was cancelled by " + who);
    ++stopped;
  }
  // An earlier command whose author is still being checked is cancelled once that is done.
  const std::vector<Order> heard = orders::beside(step.store, errand.order, Order::State::Heard);
  if (!heard.empty() && heard.front().id < errand.order.id) {
    if (stopped > 0) errand.order.progress = "Cancelled.";
    throw Waiting{};
  }
  if (!errand.order.progress.empty()) return errand.order.progress;
  if (stopped == 0) return "Nothing is running or queued for this thread.";
  return fmt::format("Cancelled {}.", count_of(stopped, "task"));
}

}  // namespace perfsheriff
