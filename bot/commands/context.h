// The handlers of the commands, and what they work with: the parsed command, the store, and
// functions that start lookups and tasks.
//
// Like a task, a handler keeps no state of its own. If it needs a result that has not arrived, it
// throws Waiting. When the result arrives, the handler runs again from the start and finds
// it in the store. So a command survives a restart without any special code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bot/commands/syntax.h"
#include "bot/model/case.h"
#include "bot/model/command.h"
#include "bot/model/lookup.h"
#include "bot/model/pull_check.h"
#include "bot/model/task.h"
#include "bot/tasks/event_context.h"
#include "core/base/error.h"

namespace perfsheriff::commands {

// One "/perf" line that is being carried out.
struct CommandContext {
  const tasks::EventContext& context;
  CommandRequest& request;
  ParsedCommand parsed;

  // look_up() starts a lookup and await() starts a task, unless an earlier call already did. Both
  // throw Waiting until the answer has arrived, and Error if the lookup or task failed.
  template <class Question>
  typename Question::Answer look_up(const Question& question) const {
    const Lookup wanted = make_lookup({Owner::Kind::CommandRequest, request.id}, question);
    const auto policy = request.from_terminal() ? store::lookups::RetryPolicy::Short
                                                : store::lookups::RetryPolicy::Long;
    return decode<typename Question::Answer>(tasks::await_lookup(context.store, wanted, policy));
  }
  Answer await(Task task) const;

  // Returns the case whose issue the command was written on. Throws bad input if there is none. A
  // case about a stalled pipeline has no builds, so it also throws for any verb but status and cc.
  Case thread_case() const;
};

// Resolves a branch, tag or commit. If `ancestor` is given, the result says whether it descends
// from that revision.
NamedRevision resolve_revision(const CommandContext& command, const std::string& name,
                               const std::string& ancestor = {});
// Resolves a pull request's head and its merge base. Throws bad input if the head may have moved
// since the command was written, because only code that the maintainer has seen may run.
NamedRevision pull_request_head(const CommandContext& command, std::int64_t pull_request,
                                const std::string& ancestor = {});

Selection selection_of(const CommandOptions& options);
// Throws bad input if an option names a suite, testbed or variant that does not exist.
void check_names(const CommandOptions& options, const Config& config);
// Throws bad input in an Actions job, whose token a fork's code must not run beside.
void refuse_fork_in_actions(const Config& config);
// The error for a fork's code that no testbed may run.
Error fork_needs_account();

// Creates a task for the testbed, suite and variant in the command's options, and narrows `filter`
// to match. Without `testbed=` it tries `preferred_testbed` first, and then the others. The caller
// fills in the task's request. `foreign` code, from a fork, runs only on a testbed that has its own
// user account.
Task plan_task(const CommandContext& command, SeriesFilter& filter, bool foreign,
               const std::string& preferred_testbed = {});

// Selects the series that the case is about.
SeriesFilter case_filter(const Case& c);

// One handler for each "/perf" verb but help. A handler returns its reply in Markdown. It may throw
// Waiting, or an Error whose message can quote code in backticks.
//
// To add a command, add its Verb in syntax.h, its usage in syntax.cpp, its handler here, and an
// entry to kHandlers in requests.cpp.

// In measuring_handlers.cpp.
std::string handle_rerun(const CommandContext& command);
std::string handle_compare(const CommandContext& command);
std::string handle_bisect(const CommandContext& command);
std::string handle_verify(const CommandContext& command);
std::string handle_profile(const CommandContext& command);
std::string handle_revert(const CommandContext& command);

// In triage_handlers.cpp.
std::string handle_accept(const CommandContext& command);
std::string handle_noise(const CommandContext& command);
std::string handle_blame(const CommandContext& command);
std::string handle_duplicate(const CommandContext& command);
std::string handle_cc(const CommandContext& command);
std::string handle_status(const CommandContext& command);
std::string handle_cancel(const CommandContext& command);

}  // namespace perfsheriff::commands
