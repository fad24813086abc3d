// One line of an order, being carried out. Like a task, a command keeps no state of its own: each
// time that something which it waits for comes in, its function is called again from the top.
#pragma once

#include <string>

#include "bot/commands/syntax.h"
#include "bot/domain/case.h"
#include "bot/domain/lookup.h"
#include "bot/domain/order.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"
#include "core/base/error.h"

namespace perfsheriff {

// Thrown where a command cannot go on until a lookup or a task has ended.
struct Waiting {};

struct Errand {
  const Step& step;
  Order& order;
  Instruction instruction;

  // These two throw Waiting until the answer is in, and Error if there will be none.
  template <class Question>
  typename Question::Answer ask(const Question& question) const {
    return decode<typename Question::Answer>(
        answer_to(lookup_of({Owner::Kind::Order, order.id}, question)));
  }
  Answer await(Task task) const;

  // Throws bad input if the thread is no case's, or one with nothing to measure or to waive.
  Case the_case() const;
  void mark_head(const CommitCheck& check) const;

  std::string answer_to(const Lookup& wanted) const;
};

// Each returns its answer in Markdown, or throws an Error, whose words may hold code in backticks.
std::string do_status(const Errand& errand);
std::string do_rerun(const Errand& errand);
std::string do_bisect(const Errand& errand);
std::string do_compare(const Errand& errand);
std::string do_profile(const Errand& errand);
std::string do_revert(const Errand& errand);
std::string do_verify(const Errand& errand);
std::string do_accept(const Errand& errand);
std::string do_noise(const Errand& errand);
std::string do_cc(const Errand& errand);
std::string do_cancel(const Errand& errand);

}  // namespace perfsheriff
