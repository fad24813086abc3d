// The commands by which a maintainer settles a case.

#include <algorithm>

#include "bot/cases/booking.h"
#include "bot/cases/life.h"
#include "bot/cases/waivers.h"
#include "bot/commands/context.h"
#include "bot/commands/handlers.h"
#include "bot/commands/requests.h"
#include "bot/config/rules.h"
#include "bot/domain/threads.h"
#include "bot/report/comparison.h"
#include "bot/report/markdown.h"
#include "bot/store/marks.h"
#include "bot/store/orders.h"
#include "bot/store/tasks.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// With the others on its list, an issue stays under the mentions that GitHub acts on.
constexpr std::size_t kMostAdded = 25;
constexpr std::size_t kTasksShown = 20;

// A restored store reads old comments again, but not what people did to the issue afterwards.
void refuse_if_overtaken(const Errand& errand) {
  const Remark& remark = errand.order.remark;
  const std::optional<Mark> restored = marks::find(errand.step.store, Mark::Name::Restored);
  if (errand.order.from_terminal() || !restored || remark.written_at > restored->time ||
      errand.instruction.narrowing.any() || !errand.ask(ReopenedQuestion{remark.thread})) {
    return;
  }
  throw bad_input(
      "it is from before a backup was restored, and the issue has been reopened. Give it again if "
      "it still holds");
}

Case unsettled_case(const Errand& errand) {
  Case c = errand.the_case();
  refuse_if_overtaken(errand);
  // With "Close with comment", the closing may be heard of before the command.
  if (c.state == CaseState::Accepted && c.waiver && c.waiver->by_closing) {
    reopen_case(errand.step, c, "a command says why it was closed");
  }
  if (is_closed(c)) {
    throw bad_input("the case is already {}. Reopen its issue to decide anew", name_of(c.state));
  }
  return c;
}

bool is_selected(const Narrowing& narrowing, const SeriesKey& key) {
  return matches_name(narrowing.tests.value_or("*"), key) &&
         narrowing.suite.value_or(key.suite) == key.suite &&
         narrowing.testbed.value_or(key.testbed) == key.testbed;
}

std::string accept_selected(const Errand& errand, Case& c) {
  std::vector<Signal> selected = own_regressions(c);
  std::erase_if(selected, [&](const Signal& signal) {
    return !is_selected(errand.instruction.narrowing, signal.series.key);
  });
  if (selected.empty()) throw bad_input("that selects none of this case's regressions");
  const std::string& reason = errand.instruction.arguments.front();
  accept_in_part(errand.step, c, errand.order.remark.author, reason, selected);
  return fmt::format("Accepted {} at the measured size: {}\n\n{}",
                     count_of(selected.size(), "regression"), markdown::text(reason),
                     is_closed(c) ? "Nothing else stands, so the case is closed."
                                  : "The issue stays open until the rest is fixed or accepted.");
}

std::string accept_in_advance(const Errand& errand) {
  const Step& step = errand.step;
  Order latest = errand.order;
  for (const Order& earlier : orders::beside(step.store, errand.order, Order::State::Done)) {
    if (earlier.compared > latest.compared) latest = earlier;
  }
  if (latest.compared == 0) {
    throw bad_input("a waiver is for a measured size, so let `/perf compare` finish first");
  }
  const Task task = tasks::get(step.store, latest.compared);
  std::vector<Comparison> rows = std::get<CompareAnswer>(*task.answer).rows;
  const auto all = static_cast<std::size_t>(std::ranges::count_if(rows, is_regression));
  std::erase_if(rows, [&](const Comparison& row) {
    return !is_selected(errand.instruction.narrowing, row.series.key);
  });
  const auto count = static_cast<std::size_t>(std::ranges::count_if(rows, is_regression));
  if (count == 0) throw bad_input("the last comparison found no regression to waive");
  const Remark& remark = errand.order.remark;
  waive_in_advance(step, remark.thread, remark.author, errand.instruction.arguments.front(), rows);
  const std::string head = std::get<CompareRequest>(task.request).after.commit;
  if (count == all) {
    errand.mark_head(
        {head, CommitCheck::State::Success, "Accepted by " + remark.author, latest.check->partial});
  }
  return fmt::format(
      "Accepted in advance: {}, at the size measured on {}. Once this is merged, no "
      "issue is filed unless the change is larger.",
      count_of(count, "regression"), short_sha(head));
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

std::string do_accept(const Errand& errand) {
  if (errand.order.on_pull_request) return accept_in_advance(errand);
  Case c = unsettled_case(errand);
  if (errand.instruction.narrowing.any()) return accept_selected(errand, c);
  const std::string& reason = errand.instruction.arguments.front();
  accept_case(errand.step, c, errand.order.remark.author, reason);
  return fmt::format(
      "Accepted at its measured size: {}\n\nIf it grows past that, a new case is raised.",
      markdown::text(reason));
}

std::string do_noise(const Errand& errand) {
  Case c = unsettled_case(errand);
  call_noise(errand.step, c, errand.order.remark.author);
  return "Closed as noise.";
}

std::string do_cc(const Errand& errand) {
  Case c = errand.the_case();
  const std::vector<std::string>& people = errand.instruction.arguments;
  for (const std::string& person : people) {
    if (std::ranges::count(c.cc, to_lower(person), to_lower) == 0) c.cc.push_back(person);
  }
  if (c.cc.size() > kMostAdded) {
    throw bad_input("at most {} can be added to an issue. Name a team instead", kMostAdded);
  }
  note(errand.step, c, fmt::format("{} added to the cc list", errand.order.remark.author));
  return fmt::format("Added {}.", join(people, " "));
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
