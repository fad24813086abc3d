// The event worker. Each call takes one event from the inbox, and stores all that follows from it
// in one transaction. handle_event() routes each kind of event to its handler.

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>

#include <fmt/core.h>

#include "bot/cases/aftermath.h"
#include "bot/cases/life.h"
#include "bot/cases/night.h"
#include "bot/cases/polling.h"
#include "bot/cases/review.h"
#include "bot/commands/listening.h"
#include "bot/commands/orders.h"
#include "bot/daemon/workers.h"
#include "bot/store/backlog.h"
#include "bot/store/inbox.h"
#include "bot/store/lookups.h"
#include "bot/store/marks.h"
#include "bot/store/nightlies.h"
#include "bot/store/spool.h"
#include "bot/store/store.h"
#include "bot/store/tasks.h"
#include "bot/store/troubles.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

// Detects that the system clock was set, and shifts the store's times along with it.
//
// The store holds wall-clock times, because those survive a restart. Without the shift, a jump
// ahead would look like days without a nightly. After a jump back, retries and timers would wait
// for the old time to come round again.
class ClockJumpDetector {
 public:
  explicit ClockJumpDetector(std::function<Duration()> uptime) : uptime_(std::move(uptime)) {}

  // Call this before handling each event.
  void check(Store& store, Time now);

 private:
  std::function<Duration()> uptime_;
  // The wall-clock time at which the uptime was zero, as of the last check.
  std::optional<Time> boot_time_;
};

// Smaller adjustments, such as NTP makes, are too small to matter to any timer.
constexpr Duration kMinClockJump = 5min;

// Detects a jump back that happened while no daemon ran: the last poll is then in the future. A
// jump ahead cannot be told from time that has passed.
Duration jump_since_last_poll(Store& store, Time now) {
  Time latest = now;
  for (const Mark::Name name : {Mark::Name::Poll, Mark::Name::CommentPoll}) {
    latest = std::max(latest, marks::find(store, name).value_or(Mark()).time);
  }
  return now - latest;
}

void shift_stored_times(Store& store, Duration jump, Time now) {
  const auto move = [&](Mark::Name name) {
    if (const std::optional<Mark> entry = marks::find(store, name)) {
      marks::set(store, name, {std::min(entry->time + jump, now), entry->text});
    }
  };
  Transaction transaction(store);
  move(Mark::Name::NewBuild);
  move(Mark::Name::GoodNight);
  move(Mark::Name::Quiet);
  // After a jump ahead the polls are left to fall due, which is right if the machine was asleep.
  if (jump < 0s) {
    move(Mark::Name::Poll);
    move(Mark::Name::CommentPoll);
  }
  backlog::shift(store, jump);
  troubles::record(
      store, {Trouble::Kind::Clock, now,
              fmt::format("the clock jumped {} by {}. Timers have moved with it",
                          jump < 0s ? "back" : "ahead", format_duration(std::chrono::abs(jump)))});
  transaction.commit();
}

void ClockJumpDetector::check(Store& store, Time now) {
  if (!uptime_) return;
  const Time boot_time = now - uptime_();
  const Duration jump = boot_time_ ? boot_time - *boot_time_ : jump_since_last_poll(store, now);
  if (std::chrono::abs(jump) >= kMinClockJump) shift_stored_times(store, jump, now);
  boot_time_ = boot_time;
}

void on_task_ended(const Step& context, Id id) {
  const Task task = tasks::get(context.store, id);
  if (task.owner.kind == Owner::Kind::Nightly) on_nightly_measured(context, task);
  if (task.owner.kind == Owner::Kind::Case) on_case_task_ended(context, task);
  if (task.owner.kind == Owner::Kind::Order) step_order(context, task.owner.id);
}

void on_task_ready(const Step& context, Id id, ReplayCache& cache) {
  const Owner owner = tasks::get(context.store, id).owner;
  step_task(context, id, cache);
  if (owner.kind == Owner::Kind::Order) show_progress(context, owner.id);
}

void on_poll_wanted(const Step& context) {
  // A poll that is already running may have missed the new build, so ask again in a second.
  if (!start_poll(context)) {
    inbox::add(context.store, {.kind = Event::Kind::PollWanted}, context.now + 1s);
  }
}

// If a poll succeeds after a failed one, an outage is over. Pending retries then become due at
// once.
void reset_backoff_if_recovered(const Step& context, const Lookup& lookup, Owner poller,
                                Mark::Name last_poll) {
  if (lookup.owner != poller || !lookup.answer) return;
  if (!marks::find(context.store, last_poll).value_or(Mark()).text.empty()) {
    backlog::hasten(context.store);
  }
}

void on_lookup_settled(const Step& context, Id id) {
  const std::optional<Lookup> lookup = lookups::find(context.store, id);
  if (!lookup) return;
  // A command reads its lookups again each time it advances, and removes them itself.
  if (lookup->owner.kind == Owner::Kind::Order) return step_order(context, lookup->owner.id);
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Threads}, Mark::Name::CommentPoll);
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Source}, Mark::Name::Poll);
  if (lookup->owner.kind == Owner::Kind::Threads) on_threads_lookup_settled(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Source) on_poll_settled(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Case) on_case_lookup_settled(context, *lookup);
  lookups::remove(context.store, id);
}

void handle_event(const Step& context, const Event& event, ReplayCache& cache) {
  switch (event.kind) {
    case Event::Kind::TaskReady:
      return on_task_ready(context, event.subject, cache);
    case Event::Kind::TaskEnded:
      return on_task_ended(context, event.subject);
    case Event::Kind::LookupSettled:
      return on_lookup_settled(context, event.subject);
    case Event::Kind::NightStored:
      return raise_suspicions(context, nightlies::get(context.store, event.subject), event.payload);
    case Event::Kind::CaseOverdue:
      return on_case_overdue(context, event.subject);
    case Event::Kind::CaseOutdated:
      return follow_case(context, event.subject);
    case Event::Kind::OrderHeard:
      return step_order(context, event.subject);
    case Event::Kind::IssueMoved:
      return ask_for_hand_move(context, event.subject);
    case Event::Kind::PollWanted:
      return on_poll_wanted(context);
    case Event::Kind::LedgerDue:
      return review_ledger(context);
  }
}

// Guards against a crash loop. An event that kills the process, for example by exhausting memory,
// would be handled first after every restart. So each attempt is recorded before it starts, and one
// that is already on record counts as failed.
void record_attempt(const Step& context, const Event& event) {
  const std::string name = fmt::format("{} {}", event.id, event.attempts);
  if (marks::find(context.store, Mark::Name::Step).value_or(Mark()).text == name) {
    throw try_again("its last try was cut short");
  }
  marks::set(context.store, Mark::Name::Step, {context.now, name});
}

// Handles the event in one transaction. If that fails, the event is postponed, so that it does not
// block the others.
void process_event(const Step& context, const Event& event, const LoopScope& scope,
                   ReplayCache& cache) {
  try {
    record_attempt(context, event);
    Transaction transaction(context.store);
    if (scope.poll_builds || event.kind != Event::Kind::PollWanted) {
      handle_event(context, event, cache);
    }
    inbox::remove(context.store, event.id);
    transaction.commit();
  } catch (const std::exception& failure) {
    log::error("event {} {} is postponed: {}", name_of(event.kind), event.subject, failure.what());
    inbox::postpone(context.store, event.id, retry_after(failure, event.attempts + 1, context.now));
  }
}

}  // namespace

Worker make_event_worker(const Config& config, const Services& services, const LoopScope& scope) {
  return [&config, &clock = services.clock, scope,
          jump_detector = ClockJumpDetector(services.uptime), cache = ReplayCache(),
          store = std::make_shared<Store>(config.state_dir)]() mutable -> Duration {
    if (scope.keep_polling) spool::drain(config.state_dir, *store);
    const Step context{*store, config, clock.now()};
    jump_detector.check(*store, context.now);
    const bool polled =
        scope.keep_polling && scope.poll_builds && poll_is_due(context) && start_poll(context);
    const bool polled_comments =
        scope.keep_polling && news_is_due(context) && ask_for_news(context);
    const std::optional<Event> event = inbox::next(*store, context.now, scope.task);
    if (event) process_event(context, *event, scope, cache);
    return polled || polled_comments || event ? 0s : kIdlePause;
  };
}

}  // namespace perfsheriff
