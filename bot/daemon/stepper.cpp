// A step takes one event from the inbox and, in one transaction, does all that follows from it.

#include <memory>

#include "bot/cases/life.h"
#include "bot/cases/night.h"
#include "bot/cases/polling.h"
#include "bot/daemon/retry.h"
#include "bot/daemon/workers.h"
#include "bot/store/inbox.h"
#include "bot/store/lookups.h"
#include "bot/store/nightlies.h"
#include "bot/store/tasks.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

void on_task_ended(const Step& step, Id id) {
  const Task task = tasks::get(step.store, id);
  if (task.owner.kind == Owner::Kind::Nightly) on_nightly_measured(step, task);
  if (task.owner.kind == Owner::Kind::Case) on_case_task_ended(step, task);
}

void on_lookup_settled(const Step& step, Id id) {
  const std::optional<Lookup> lookup = lookups::find(step.store, id);
  if (!lookup) return;
  if (lookup->owner.kind == Owner::Kind::Source) on_poll_settled(step, *lookup);
  if (lookup->owner.kind == Owner::Kind::Case) on_people_found(step, *lookup);
  lookups::remove(step.store, id);
}

void handle(const Step& step, const Event& event) {
  switch (event.kind) {
    case Event::Kind::TaskReady:
      return step_task(step, event.subject);
    case Event::Kind::TaskEnded:
      return on_task_ended(step, event.subject);
    case Event::Kind::LookupSettled:
      return on_lookup_settled(step, event.subject);
    case Event::Kind::NightStored:
      return raise_suspicions(step, nightlies::get(step.store, event.subject), event.payload);
    case Event::Kind::CaseOverdue:
      return on_case_overdue(step, event.subject);
  }
}

// An event that cannot be handled is put off, so that it blocks no other.
void take(const Step& step, const Event& event) {
  try {
    Transaction transaction(step.store);
    handle(step, event);
    inbox::remove(step.store, event.id);
    transaction.commit();
  } catch (const std::exception& failure) {
    log::error("event {} {} is put off: {}", name_of(event.kind), event.subject, failure.what());
    inbox::postpone(step.store, event.id, retry_after(failure, event.attempts + 1, step.now));
  }
}

}  // namespace

Worker make_stepper(const Config& config, Clock& clock, const Scope& scope) {
  return [&config, &clock, scope, store = std::make_shared<Store>(config.state_dir)]() -> Duration {
    const Step step{*store, config, clock.now()};
    const bool polled = scope.keep_polling && poll_is_due(step) && start_poll(step);
    const std::optional<Event> event = inbox::next(*store, step.now, scope.task);
    if (event) take(step, *event);
    return polled || event ? 0s : kIdlePause;
  };
}

}  // namespace perfsheriff
