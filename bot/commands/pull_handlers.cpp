#include "bot/commands/pull_handlers.h"

#include <algorithm>

#include "bot/cases/triage.h"
#include "bot/commands/requests.h"
#include "bot/config/rules.h"
#include "bot/pulls/check.h"
#include "bot/pulls/objections.h"
#include "bot/report/markdown.h"
#include "bot/report/pull_check.h"
#include "bot/store/cases.h"
#include "bot/store/pull_checks.h"
#include "bot/store/queues.h"
#include "core/base/text.h"

namespace perfsheriff::commands {
namespace {

// GitHub's times are whole seconds, and its clock is not ours.
constexpr Duration kClockTolerance = 5s;

void require_a_testbed(const Config& config, const PullCheck& check) {
  const std::vector<Task> planned = pulls::plan_comparisons(config, check);
  if (planned.empty()) throw bad_input("no testbed runs those benchmarks");
  if (!check.foreign) return;
  refuse_fork_in_actions(config);
  // Where the check is automatic it may be required. It then goes on and reports its suites as not
  // run, which a maintainer can waive.
  if (check.scope == PullCheck::Scope::Whole && config.pull_requests.check != CheckMode::Command) {
    return;
  }
  for (const TestbedConfig& testbed : config.testbeds) {
    if (pulls::may_run_forks(testbed) && std::ranges::count(planned, testbed.name, &Task::testbed))
      return;
  }
  throw fork_needs_account();
}

// Starts a check for the command, or joins the one that is measuring the same head.
Id request_check(const CommandContext& command) {
  const tasks::EventContext& context = command.context;
  const Comment& comment = command.request.comment;
  check_names(command.parsed.options, context.config);
  const NamedRevision head = pull_request_head(command, comment.thread);
  if (!head.merge_base) throw bad_input("the pull request shares no history with its base");
  if (head.merge_base->commit == head.revision.commit) {
    throw bad_input("its base holds all of the pull request already. Name two commits, as `A..B`");
  }
  PullCheck check{
      .pull_request = comment.thread,
      .scope = command.parsed.options.any() ? PullCheck::Scope::Partial : PullCheck::Scope::Whole,
      .head = head.revision.commit,
      .base_branch = command.look_up(PullQuestion{comment.thread, comment.written_at}).base_branch,
      .foreign = head.foreign,
      .selection = selection_of(command.parsed.options)};
  require_a_testbed(context.config, check);

  const std::optional<PullCheck> last = store::pull_checks::latest(context.store, comment.thread);
  if (last && last->is_active() && last->scope == check.scope && last->head == check.head &&
      last->base_branch == check.base_branch) {
    check = *last;
  }
  check.requests.push_back(command.request.id);
  if (std::ranges::count(check.cc, comment.author) == 0) check.cc.push_back(comment.author);
  if (check.id == 0) return pulls::start_check(context, check);
  pulls::save_and_publish(context, check);
  return check.id;
}

void show_check_progress(const CommandContext& command, PullCheck& check) {
  const tasks::EventContext& context = command.context;
  std::vector<std::string> lines;
  for (const Task& task : pulls::active_tasks(context.store, check)) {
    lines.push_back(fmt::format("- It is {}", queue_status(context, task)));
  }
  const std::string progress = join(lines, "\n");
  if (check.scope == PullCheck::Scope::Partial) {
    command.request.progress =
        report::markdown::paragraphs({report::render_check(check), progress});
    store::outbox::add(context.store,
                       {.kind = store::Message::Kind::Reply, .request_id = command.request.id});
  } else if (std::exchange(check.progress, progress) != progress) {
    store::pull_checks::save(context.store, check);
    store::outbox::add(context.store, {.kind = store::Message::Kind::Reply, .check_id = check.id});
  }
  set_progress_timer(context, command.request);
}

// In GitHub Actions another job has measured the pull request, and only its comment has the result.
void adopt_recorded_checks(const CommandContext& command) {
  const tasks::EventContext& context = command.context;
  const std::int64_t pull_request = command.request.comment.thread;
  std::vector<PullCheck> recorded = command.look_up(RecordedChecksQuestion{pull_request});
  pulls::adopt_recorded_waivers(context, recorded);
  for (PullCheck& check : recorded) {
    const std::optional<PullCheck> own = store::pull_checks::latest(context.store, pull_request);
    if (check.state == PullCheck::State::Done && (!own || own->started_at < check.started_at)) {
      store::pull_checks::add(context.store, check);
    }
  }
}

// The check whose result the author of `/perf accept` has seen. A push that came after the comment
// must not widen the waiver.
std::optional<PullCheck> check_to_waive(const CommandContext& command) {
  const Comment& comment = command.request.comment;
  std::optional<PullCheck> chosen;
  for (PullCheck& check :
       store::pull_checks::of_pull_request(command.context.store, comment.thread)) {
    const bool seen = check.started_at <= comment.written_at + kClockTolerance ||
                      std::ranges::any_of(check.requests, [&](Id request) {
                        return request <= command.request.id;
                      });
    if (check.state != PullCheck::State::Done || check.selection.variant || !seen) continue;
    if (chosen && chosen->head != check.head) break;
    // Of the newest head's checks, prefer a whole one that has something to waive.
    const bool whole = check.scope == PullCheck::Scope::Whole;
    if (!chosen || (whole && result_of(check) != CheckResult::Success)) chosen = std::move(check);
    if (whole) break;
  }
  return chosen;
}

bool is_waived_by(const CommandOptions& options, const Objection& objection) {
  const SeriesKey& key = objection.row.series.key;
  return objection.is_open() && (!options.tests || matches_name(*options.tests, key)) &&
         options.suite.value_or(key.suite) == key.suite &&
         options.testbed.value_or(key.testbed) == key.testbed;
}

Waiver waiver_by(const CommandContext& command, const std::string& head) {
  return {.who = command.request.comment.author,
          .reason = command.parsed.arguments.front(),
          .time = command.context.now,
          .partial = command.parsed.options.testbed.has_value(),
          .head = head};
}

// The Actions job that compares a fork cannot post, so its sizes are unknown here.
std::string accept_head_of_fork(const CommandContext& command) {
  const std::int64_t pull_request = command.request.comment.thread;
  if (command.parsed.options.any()) {
    throw bad_input("the results of a fork's job are not known here, so none can be selected");
  }
  const std::string head = pull_request_head(command, pull_request).revision.commit;
  Waiver waiver = waiver_by(command, head);
  waiver.any_size = true;
  cases::waive_in_advance(command.context, pull_request, waiver);
  pulls::start_check(command.context, {.pull_request = pull_request,
                                       .head = head,
                                       .foreign = true,
                                       .state = PullCheck::State::Done,
                                       .noteworthy = true});
  return fmt::format(
      "Accepted in advance: whatever {} measures. Run its job again to make that pass. A push "
      "needs a new waiver, since a fork's job cannot record sizes.",
      short_sha(head));
}

std::vector<PullCheck> active_checks_of_thread(const CommandContext& command) {
  if (!command.request.on_pull_request) return {};
  std::vector<PullCheck> checks = store::pull_checks::active(command.context.store);
  std::erase_if(checks, [&](const PullCheck& check) {
    return check.pull_request != command.request.comment.thread;
  });
  return checks;
}

}  // namespace

std::string compare_pull_request(const CommandContext& command) {
  if (command.request.pull_check == 0) command.request.pull_check = request_check(command);
  PullCheck check = store::pull_checks::get(command.context.store, command.request.pull_check);
  if (check.is_active()) {
    show_check_progress(command, check);
    throw tasks::Waiting{};
  }
  if (check.scope == PullCheck::Scope::Whole) return "";
  if (check.state != PullCheck::State::Done) throw bad_input("{}", check.reason);
  return report::render_check(check);
}

std::string accept_on_pull_request(const CommandContext& command) {
  const tasks::EventContext& context = command.context;
  const Comment& comment = command.request.comment;
  if (!context.config.run_url.empty() &&
      command.look_up(PullQuestion{comment.thread, comment.written_at}).from_fork) {
    return accept_head_of_fork(command);
  }
  adopt_recorded_checks(command);
  const std::optional<PullCheck> seen = check_to_waive(command);
  if (!seen)
    throw bad_input("a waiver is for a measured size, so let `/perf compare` finish first");
  Waiver waiver = waiver_by(command, seen->head);
  for (const Objection& objection : seen->objections) {
    if (is_waived_by(command.parsed.options, objection)) waiver.sizes.push_back(objection.row);
  }
  if (waiver.sizes.empty()) throw bad_input("the last comparison found no regression to waive");
  cases::waive_in_advance(context, comment.thread, waiver);

  // The latest whole check may be of a later head, and its comment records the waiver.
  for (PullCheck& check : store::pull_checks::of_pull_request(context.store, comment.thread)) {
    if (check.id != seen->id && (check.superseded || check.scope != PullCheck::Scope::Whole)) {
      continue;
    }
    check.waiver = store::waivers::find(context.store, comment.thread);
    check.job_budget.reset();
    pulls::apply_waiver(check);
    pulls::save_and_publish(context, check);
  }
  return fmt::format(
      "Accepted in advance: {}, at the size measured on {}. That holds for later pushes and for "
      "the merged commit, unless they make it worse.{}",
      pluralize(waiver.sizes.size(), "result"), short_sha(seen->head),
      std::ranges::any_of(waiver.sizes, cases::is_unmeasured)
          ? " What could not be measured is accepted for this head only."
          : "");
}

std::vector<Task> tasks_of_checks(const CommandContext& command) {
  std::vector<Task> found;
  for (const PullCheck& check : active_checks_of_thread(command)) {
    std::ranges::move(pulls::active_tasks(command.context.store, check), std::back_inserter(found));
  }
  return found;
}

std::size_t cancel_checks(const CommandContext& command) {
  std::vector<PullCheck> checks = active_checks_of_thread(command);
  // A later command's check is not this command's to cancel.
  std::erase_if(checks, [&](const PullCheck& check) {
    return !check.requests.empty() && check.requests.back() > command.request.id;
  });
  for (PullCheck& check : checks) {
    check.cancelled_by_hand = true;
    pulls::cancel_check(command.context, check,
                        "it was cancelled by " + command.request.comment.author);
  }
  return checks.size();
}

}  // namespace perfsheriff::commands
