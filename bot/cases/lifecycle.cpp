#include "bot/cases/lifecycle.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/cases/bisect.h"
#include "bot/cases/confirm.h"
#include "bot/cases/explain.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/follow_up.h"
#include "bot/cases/ledger.h"
#include "bot/cases/reconcile.h"
#include "bot/cases/triage.h"
#include "bot/model/series.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/queues.h"
#include "bot/store/tasks.h"
#include "bot/tasks/derive.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::cases {
namespace {

// Gives a case that is about to be filed a key that depends only on its culprit or, without one, on
// its base. A store that has lost its latest nights raises the same change over a wider range, and
// must still find the existing issue.
void assign_stable_key(store::Store& store, Case& c) {
  if (c.filed || c.signals.empty()) return;
  const std::string key =
      short_hash(c.culprit ? "culprit " + c.culprit->commits.back().sha
                           : fmt::format("{} {} since {}", c.testbed, name_of(c.signals[0].kind),
                                         to_string(build_id(c.base.revision))));
  // If an earlier case has this key, the two must not share an issue.
  if (!store::cases::key_is_taken(store, key)) c.key = key;
}

// Why a case has started a task.
enum class TaskPurpose { Confirmation, Bisection, Explanation, RevertTest, FixCheck };

// Revert tests and fix checks record their tasks' ids. The others are known by their requests.
TaskPurpose purpose_of(const Case& c, const Task& task) {
  if (std::ranges::count(c.revert_tests, task.id, &RevertTest::task) > 0)
    return TaskPurpose::RevertTest;
  if (c.check && c.check->task == task.id) return TaskPurpose::FixCheck;
  if (std::holds_alternative<BisectRequest>(task.request)) return TaskPurpose::Bisection;
  const auto* compare = std::get_if<CompareRequest>(&task.request);
  // A confirmation that an earlier release has stored has no levels.
  const bool confirms =
      compare != nullptr && (!compare->nightly_levels.empty() || c.state == CaseState::Confirming);
  return confirms ? TaskPurpose::Confirmation : TaskPurpose::Explanation;
}

}  // namespace

void on_case_task_ended(const tasks::EventContext& context, const Task& task) {
  Case c = store::cases::get(context.store, task.owner.id);
  request_review(context.store);
  switch (purpose_of(c, task)) {
    case TaskPurpose::Confirmation:
      if (c.state == CaseState::Confirming) end_confirming(context, c, task);
      return;
    case TaskPurpose::Bisection:
      if (c.state == CaseState::Bisecting) end_bisecting(context, c, task);
      return;
    case TaskPurpose::Explanation:
      if (c.state == CaseState::Explaining) end_explaining(context, c, task);
      return;
    case TaskPurpose::RevertTest:
      return end_revert_test(context, c, task);
    case TaskPurpose::FixCheck:
      return continue_fix_check(context, c, task);
  }
}

void on_case_lookup_answered(const tasks::EventContext& context, const Lookup& lookup) {
  Case c = store::cases::get(context.store, lookup.owner.id);
  if (lookup.kind == OriginalIssueQuestion::kKind) return store_original_issue(context, c, lookup);
  on_explanation_lookup(context, c, lookup);
}

void on_case_overdue(const tasks::EventContext& context, Id id) {
  Case c = store::cases::get(context.store, id);
  if (c.filed || !deserves_an_issue(context.config, c)) return;
  // Until it is in the ledger, an improvement or a revert may turn out to be another case's fix.
  const bool may_be_a_fix =
      std::ranges::none_of(c.signals, &Signal::worse) || (c.change && c.change->reverted);
  if (c.booked ? refresh_balances(context.store, c) == CaseState::Fixed : may_be_a_fix) return;
  if (c.booked) assign_stable_key(context.store, c);
  c.filed = true;
  update_from_nightlies(context, c);
  add_to_timeline(context, c, "filing what is known so far, since report.wait has passed");
}

void open_case(const tasks::EventContext& context, Case& c, const std::string& reason) {
  if (!c.booked && reconcile_with_ledger(context, c) != Reconciliation::NewChange) return;
  book_own_steps(context.store, c);
  request_review(context.store);
  update_from_nightlies(context, c);
  if (const std::optional<Waiver> waiver = find_advance_waiver(context, c)) {
    accept_case(context, c, waiver->who, waiver->reason);
    return;
  }
  assign_stable_key(context.store, c);
  store::inbox::remove_all(context.store, store::event::CaseOverdue{c.id});
  const CaseState state = refresh_balances(context.store, c);
  if (state == CaseState::Fixed && !c.filed) {
    return move_to(context, c, state, reason + ", and it was fixed before it could be filed");
  }
  c.filed = c.filed || deserves_an_issue(context.config, c);
  // An issue that was filed early calls its people only now.
  if (c.state < CaseState::Open) store::reminders::restart(context.store, c.id, context.now);
  move_to(context, c, CaseState::Open, reason);
  if (state != CaseState::Open) {
    apply_ledger_state(context, c, "it was fixed or waived while it was being explained");
  } else if (c.filed && blames_a_commit(c)) {
    store::outbox::add(context.store, {.kind = store::Message::Kind::Notify, .case_id = c.id});
  }
}

void dismiss(const tasks::EventContext& context, Case& c, Dismissal dismissal,
             const std::string& reason) {
  c.dismissal = dismissal;
  store::inbox::remove_all(context.store, store::event::CaseOverdue{c.id});
  move_to(context, c, CaseState::Dismissed, reason);
}

void add_case(const tasks::EventContext& context, Case& c, const std::string& cause) {
  c.key = short_hash(fmt::format("{} {} {} {}", c.testbed, to_string(build_id(c.base.revision)),
                                 to_string(build_id(c.affected.revision)), cause));
  c.run_url = context.config.run_url;
  c.raised_at = context.now;
  store::cases::add(context.store, c);
}

void move_to(const tasks::EventContext& context, Case& c, CaseState state,
             const std::string& reason) {
  c.state = state;
  if (c.duplicate_of && state != CaseState::Dismissed) {
    store::inbox::add_once(context.store, store::event::CaseOutdated{c.duplicate_of->id});
    c.duplicate_of.reset();
    c.dismissal.reset();
  }
  // An open case is no longer being explained, so no layout test is to come.
  if (state == CaseState::Open && std::exchange(c.explanation.awaits_layout_test, false)) {
    c.explanation.code.layout = {.outcome = LayoutOutcome::Undecided,
                                 .reason = "the work on this case was stopped before it had ended"};
  }
  const bool is_new_reason = c.reason != reason;
  c.reason = reason;
  add_to_timeline(context, c,
                  is_new_reason ? reason : fmt::format("the case is {}", name_of(state)));
}

void add_to_timeline(const tasks::EventContext& context, Case& c, const std::string& text) {
  log::info("case {}, {}: {}", c.id, name_of(c.state), text);
  c.timeline.push_back({context.now, text});
  store::cases::save(context.store, c);
  if (c.duplicate_of)
    store::inbox::add_once(context.store, store::event::CaseOutdated{c.duplicate_of->id});
  if (c.filed)
    store::outbox::add(context.store, {.kind = store::Message::Kind::Sync, .case_id = c.id});
}

void stop_work_on(const tasks::EventContext& context, Case& c) {
  const Owner owner{Owner::Kind::Case, c.id};
  for (const Task& task : store::tasks::active_of(context.store, owner)) {
    store::tasks::cancel(context.store, task, "its case was closed");
    // If the case is resumed, it must not mistake this cancellation for the result of its new task.
    store::inbox::remove_all(context.store, store::event::TaskEnded{task.id});
  }
  c.check.reset();
  c.revert_tests.clear();
  store::lookups::remove_owned_by(context.store, owner);
  store::inbox::remove_all(context.store, store::event::CaseOverdue{c.id});
}

std::vector<SeriesThreshold> pending_targets(const Case& c) {
  std::vector<SeriesThreshold> targets;
  for (const Signal& signal : c.signals) {
    if (signal.cause == SignalCause::Pending) targets.push_back({signal.series, signal.threshold});
  }
  return targets;
}

Id start_task(const tasks::EventContext& context, const Case& c, Task task) {
  const auto may_fix_something = [&] {
    const std::set<Id> series = store::cases::suspected_series(context.store, c.id);
    return std::ranges::any_of(store::ledger::regressed_series(context.store),
                               [&](Id id) { return series.contains(id); });
  };
  const bool urgent = std::ranges::any_of(c.signals, &Signal::worse) || may_fix_something();
  task.owner = {Owner::Kind::Case, c.id};
  task.priority = urgent ? Priority::Case : Priority::Background;
  return store::tasks::start(context.store, task);
}

Id start_task(const tasks::EventContext& context, const Case& c, const Request& request,
              std::span<const SeriesThreshold> targets) {
  Task task{.testbed = c.testbed,
            .budget = context.config.bisect.budget,
            .cells = tasks::narrow_to(tasks::all_cells_on(context.config, c.testbed), targets),
            .request = request};
  tasks::bisect_on_shared_benchmarks(context.store, task, c.base.position, c.affected.position);
  return start_task(context, c, std::move(task));
}

}  // namespace perfsheriff::cases
