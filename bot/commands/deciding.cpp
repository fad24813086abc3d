// The commands by which a maintainer settles a case.

#include <algorithm>

#include "bot/cases/closing.h"
#include "bot/cases/life.h"
#include "bot/commands/errand.h"
#include "bot/commands/listening.h"
#include "bot/report/comparison.h"
#include "bot/report/markdown.h"
#include "bot/store/orders.h"
#include "bot/store/tasks.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// With the others on its list, an issue stays under the mentions that GitHub acts on.
constexpr std::size_t kMostAdded = 25;

Case unsettled_case(const Errand& errand) {
  Case c = errand.the_case();
  // With "Close with comment", the closing may be heard of before the command.
  if (c.state == CaseState::Accepted && c.waiver && c.waiver->reason == kClosedByHand) {
    reopen_case(errand.step, c, "a command says why it was closed");
  }
  if (is_closed(c)) {
    throw bad_input("the case is already {}. Reopen its issue to decide anew", name_of(c.state));
  }
  return c;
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
  const std::vector<Comparison>& rows = std::get<CompareAnswer>(*task.answer).rows;
  const auto count = static_cast<std::size_t>(std::ranges::count_if(rows, is_regression));
  if (count == 0) throw bad_input("the last comparison found no regression to waive");
  const Remark& remark = errand.order.remark;
  waive_in_advance(step, remark.thread, remark.author, errand.instruction.arguments.front(), rows);
  const std::string head = std::get<CompareRequest>(task.request).after.commit;
  errand.mark_head(
      {head, CommitCheck::State::Success, "Accepted by " + remark.author, latest.check->partial});
  return fmt::format(
      "Accepted in advance: {}, at the size measured on {}. Once this is merged, no "
      "issue is filed unless the change is larger.",
      count_of(count, "regression"), short_sha(head));
}

}  // namespace

std::string do_accept(const Errand& errand) {
  if (errand.order.on_pull_request) return accept_in_advance(errand);
  Case c = unsettled_case(errand);
  const std::string& reason = errand.instruction.arguments.front();
  accept_case(errand.step, c, errand.order.remark.author, reason);
  return fmt::format(
      "Accepted at its measured size: {}\n\nIf it grows past that, a new case is raised.",
      markdown::text(reason));
}

std::string do_noise(const Errand& errand) {
  Case c = unsettled_case(errand);
  call_noise(errand.step, c, errand.order.remark.author);
  return "Closed as noise, which is remembered for these series.";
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

}  // namespace perfsheriff
