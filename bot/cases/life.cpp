#include "bot/cases/life.h"

#include <algorithm>

#include "bot/cases/attribution.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/review.h"
#include "bot/domain/identity.h"
#include "bot/store/case_search.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/ledger.h"
#include "bot/store/lookups.h"
#include "bot/store/outbox.h"
#include "bot/store/tasks.h"
#include "bot/tasks/benches.h"
#include "core/base/hash.h"
#include "core/base/log.h"

namespace perfsheriff {

void on_case_task_ended(const Step& step, const Task& task) {
  Case c = cases::get(step.store, task.owner.id);
  request_review(step.store);
  if (take_revert_test(step, c, task)) return;
  if (c.check && c.check->task == task.id) {
    go_on_checking(step, c, task);
  } else if (c.state == CaseState::Confirming) {
    end_confirming(step, c, task);
  } else if (c.state == CaseState::Bisecting) {
    end_bisecting(step, c, task);
  } else if (c.state == CaseState::Explaining) {
    end_explaining(step, c, task);
  }
}

void dismiss(const Step& step, Case& c, Dismissal dismissal, const std::string& reason) {
  c.dismissal = dismissal;
  inbox::remove_timers(step.store, Event::Kind::CaseOverdue, c.id);
  move_to(step, c, CaseState::Dismissed, reason);
}

void add_case(const Step& step, Case& c, const std::string& cause) {
  c.key = short_hash(fmt::format("{} {} {} {}", c.testbed, identity_of(c.base.revision),
                                 identity_of(c.affected.revision), cause));
  c.run_url = step.config.run_url;
  c.raised_at = step.now;
  cases::add(step.store, c);
}

void move_to(const Step& step, Case& c, CaseState state, const std::string& reason) {
  c.state = state;
  c.reason = reason;
  note(step, c, reason);
}

void note(const Step& step, Case& c, const std::string& text) {
  log::info("case {}, {}: {}", c.id, name_of(c.state), text);
  c.timeline.push_back({step.now, text});
  cases::save(step.store, c);
  if (c.filed) outbox::add(step.store, {.kind = Message::Kind::Sync, .case_id = c.id});
}

void stop_work_on(const Step& step, Case& c) {
  const Owner owner{Owner::Kind::Case, c.id};
  for (Task& task : tasks::active_of(step.store, owner)) {
    task.state = TaskState::Cancelled;
    task.failure = "its case was closed";
    tasks::end(step.store, task);
    // The case may be taken up again, and must not take this for the answer that it waits for then.
    inbox::remove_timers(step.store, Event::Kind::TaskEnded, task.id);
  }
  c.check.reset();
  c.revert_tests.clear();
  lookups::remove_owned_by(step.store, owner);
  inbox::remove_timers(step.store, Event::Kind::CaseOverdue, c.id);
}

std::vector<Target> pending_targets(const Case& c) {
  std::vector<Target> targets;
  for (const Signal& signal : c.signals) {
    if (signal.cause == Cause::Pending) targets.push_back({signal.series, signal.threshold});
  }
  return targets;
}

Id start_task(const Step& step, const Case& c, Task task) {
  const auto may_fix_something = [&] {
    const std::set<Id> series = cases::series_in_question(step.store, c.id);
    return std::ranges::any_of(ledger::series_in_debt(step.store),
                               [&](Id id) { return series.contains(id); });
  };
  const bool urgent = std::ranges::any_of(c.signals, &Signal::worse) || may_fix_something();
  task.owner = {Owner::Kind::Case, c.id};
  task.priority = urgent ? Priority::Case : Priority::Background;
  return tasks::start(step.store, task);
}

Id start_task(const Step& step, const Case& c, const Request& request,
              std::span<const Target> targets) {
  return start_task(step, c,
                    {.testbed = c.testbed,
                     .budget = step.config.bisect.budget,
                     .benches = narrow_to(every_bench_on(step.config, c.testbed), targets),
                     .request = request});
}

}  // namespace perfsheriff
