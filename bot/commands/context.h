// One line of an order, being carried out. Like a task, a command keeps no state of its own: each
// time that something which it waits for comes in, its function is called again from the top.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bot/commands/syntax.h"
#include "bot/domain/case.h"
#include "bot/domain/lookup.h"
#include "bot/domain/order.h"
#include "bot/domain/task.h"
#include "bot/domain/threads.h"
#include "bot/tasks/step.h"
#include "core/base/error.h"

namespace perfsheriff {

// Thrown where a command cannot go on until a lookup or a task has ended.
struct CommandPending {};

struct CommandContext {
  const Step& context;
  Order& request;
  ParsedCommand parsed;

  // These two throw Waiting until the answer is in, and Error if there will be none.
  template <class Question>
  typename Question::Answer ask(const Question& question) const {
    return decode<typename Question::Answer>(
        await_lookup(lookup_of({Owner::Kind::Order, request.id}, question)));
  }
  Answer await(Task task) const;

  // Throws bad input if the thread is no case's, or one with nothing to measure or to waive.
  Case thread_case() const;
  void set_commit_status(const CommitCheck& check) const;

  std::string await_lookup(const Lookup& wanted) const;
};

// A branch, a tag or a commit. `ancestor` is as RevisionQuestion's.
NamedRevision resolve_revision(const CommandContext& command, const std::string& name,
                               const std::string& ancestor = {});
// A pull request's head as it was when the order was written, with its merge base. Throws bad input
// if it may have moved since: what the maintainer has read is all that may run.
NamedRevision pull_request_head(const CommandContext& command, std::int64_t pull_request,
                                const std::string& ancestor = {});

// A task on the testbed, the suite and the variant that the command names, else on `usual_testbed`
// or the first that will do. Narrows `filter` likewise. The request is the caller's to fill in.
// Foreign code gets only a testbed with an account of its own.
Task plan_task(const CommandContext& command, Focus& filter, bool foreign,
               const std::string& preferred_testbed = {});

// What the case is about.
Focus case_filter(const Case& c);

}  // namespace perfsheriff
