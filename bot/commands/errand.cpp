#include "bot/commands/errand.h"

#include <algorithm>

#include "bot/store/cases.h"
#include "bot/store/lookups.h"
#include "bot/store/outbox.h"
#include "bot/store/tasks.h"

namespace perfsheriff {
namespace {

Error failure_of(bool bad_input, const std::string& text) {
  return {bad_input ? Error::Kind::BadInput : Error::Kind::GiveUp, text};
}

}  // namespace

Answer Errand::await(Task task) const {
  if (order.task == 0) {
    task.owner = {Owner::Kind::Order, order.id};
    task.priority = Priority::Person;
    task.budget = step.config.bisect.budget;
    order.task = tasks::start(step.store, task);
  }
  task = tasks::get(step.store, order.task);
  if (task.state == TaskState::Active) throw Waiting{};
  if (!task.answer) throw failure_of(task.bad_input, task.failure);
  return *std::move(task.answer);
}

Case Errand::the_case() const {
  if (order.case_id == 0) {
    throw bad_input("`/perf {}` is for an issue that perfsheriff has filed for {}",
                    name_of(instruction.verb), step.config.project.name);
  }
  Case c = cases::get(step.store, order.case_id);
  if (c.stall && instruction.verb != Verb::Status && instruction.verb != Verb::Cc) {
    throw bad_input("this issue is about a stalled pipeline, and has no builds");
  }
  return c;
}

void Errand::mark_head(const CommitCheck& check) const {
  order.check = check;
  outbox::add(step.store, {.kind = Message::Kind::Check, .order_id = order.id});
}

std::string Errand::answer_to(const Lookup& wanted) const {
  const std::vector<Lookup> asked = lookups::owned_by(step.store, wanted.owner);
  const auto known = std::ranges::find_if(asked, [&](const Lookup& lookup) {
    return lookup.kind == wanted.kind && lookup.question == wanted.question;
  });
  if (known == asked.end()) {
    lookups::add(step.store, wanted,
                 order.from_terminal() ? lookups::Patience::Brief : lookups::Patience::Long);
  }
  if (known == asked.end() || !known->settled) throw Waiting{};
  if (!known->answer) throw failure_of(known->bad_input, known->failure);
  return *known->answer;
}

}  // namespace perfsheriff
