// The event worker. Each call takes one event from the inbox, and stores all that follows from it
// in one transaction. handle_event() routes each kind of event to its handler.

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>

#include <fmt/core.h>

#include "bot/cases/follow_up.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/commands/comment_poll.h"
#include "bot/commands/requests.h"
#include "bot/daemon/workers.h"
#include "bot/nightly/detection.h"
#include "bot/nightly/polling.h"
#include "bot/nightly/recording.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"
#include "bot/store/store.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"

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
  for (const StatusEntry::Name name : {StatusEntry::Name::Poll, StatusEntry::Name::CommentPoll}) {
    latest = std::max(latest, status_entries::find(store, name).value_or(StatusEntry()).time);
  }
  return now - latest;
}

void shift_stored_times(Store& store, Duration jump, Time now) {
  const auto move = [&](StatusEntry::Name name) {
    if (const std::optional<StatusEntry> entry = status_entries::find(store, name)) {
      status_entries::set(store, name, {std::min(entry->time + jump, now), entry->text});
    }
  };
  Transaction transaction(store);
  move(StatusEntry::Name::NewBuild);
  move(StatusEntry::Name::GoodNight);
  move(StatusEntry::Name::Quiet);
  // After a jump ahead the polls are left to fall due, which is right if the machine was asleep.
  if (jump < 0s) {
    move(StatusEntry::Name::Poll);
    move(StatusEntry::Name::CommentPoll);
  }
  backlog::adjust_for_clock_jump(store, jump);
  alerts::record(
      store, {Alert::Kind::Clock, now,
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

void on_task_ended(const EventContext& context, Id id) {
  const Task task = tasks::get(context.store, id);
  if (task.owner.kind == Owner::Kind::Nightly) on_nightly_measured(context, task);
  if (task.owner.kind == Owner::Kind::Case) on_case_task_ended(context, task);
  if (task.owner.kind == Owner::Kind::CommandRequest)
    advance_command_request(context, task.owner.id);
}

void on_task_ready(const EventContext& context, Id id, ReplayCache& cache) {
  const Owner owner = tasks::get(context.store, id).owner;
  replay_task(context, id, cache);
  if (owner.kind == Owner::Kind::CommandRequest) show_progress(context, owner.id);
}

void on_poll_wanted(const EventContext& context) {
  // A poll that is already running may have missed the new build, so ask again in a second.
  if (!start_poll(context)) {
    inbox::add(context.store, {.kind = Event::Kind::PollWanted}, context.now + 1s);
  }
}

// If a poll succeeds after a failed one, an outage is over. Pending retries then become due at
// once.
void reset_backoff_if_recovered(const EventContext& context, const Lookup& lookup, Owner poller,
                                StatusEntry::Name last_poll) {
  if (lookup.owner != poller || !lookup.answer) return;
  if (!status_entries::find(context.store, last_poll).value_or(StatusEntry()).text.empty()) {
    backlog::reset_backoff(context.store);
  }
}

void on_lookup_settled(const EventContext& context, Id id) {
  const std::optional<Lookup> lookup = lookups::find(context.store, id);
  if (!lookup) return;
  // A command reads its lookups again each time it advances, and removes them itself.
  if (lookup->owner.kind == Owner::Kind::CommandRequest)
    return advance_command_request(context, lookup->owner.id);
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Threads},
                             StatusEntry::Name::CommentPoll);
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Source}, StatusEntry::Name::Poll);
  if (lookup->owner.kind == Owner::Kind::Threads) on_threads_lookup_settled(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Source) on_poll_answered(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Case) on_case_lookup_answered(context, *lookup);
  lookups::remove(context.store, id);
}

void handle_event(const EventContext& context, const Event& event, ReplayCache& cache) {
  switch (event.kind) {
    case Event::Kind::TaskReady:
      return on_task_ready(context, event.subject, cache);
    case Event::Kind::TaskEnded:
      return on_task_ended(context, event.subject);
    case Event::Kind::LookupSettled:
      return on_lookup_settled(context, event.subject);
    case Event::Kind::NightStored:
      return raise_cases(context, nightlies::get(context.store, event.subject), event.payload);
    case Event::Kind::CaseOverdue:
      return on_case_overdue(context, event.subject);
    case Event::Kind::CaseOutdated:
      return update_open_case(context, event.subject);
    case Event::Kind::CommandReceived:
      return advance_command_request(context, event.subject);
    case Event::Kind::IssueMoved:
      return check_manual_state_change(context, event.subject);
    case Event::Kind::PollWanted:
      return on_poll_wanted(context);
    case Event::Kind::LedgerDue:
      return review_ledger(context);
  }
}

// Guards against a crash loop. An event that kills the process, for example by exhausting memory,
// would be handled first after every restart. So each attempt is recorded before it starts, and one
// that is already on record counts as failed.
void record_attempt(const EventContext& context, const Event& event) {
  const std::string name = fmt::format("{} {}", event.id, event.attempts);
  if (status_entries::find(context.store, StatusEntry::Name::LastEvent)
          .value_or(StatusEntry())
          .text == name) {
    throw try_again("its last try was cut short");
  }
  status_entries::set(context.store, StatusEntry::Name::LastEvent, {context.now, name});
}

// Handles the event in one transaction. If that fails, the event is postponed, so that it does not
// block the others.
void process_event(const EventContext& context, const Event& event, const LoopScope& scope,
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
    const EventContext context{*store, config, clock.now()};
    jump_detector.check(*store, context.now);
    const bool polled =
        scope.keep_polling && scope.poll_builds && poll_is_due(context) && start_poll(context);
    const bool polled_comments =
        scope.keep_polling && comment_poll_is_due(context) && start_comment_poll(context);
    const std::optional<Event> event = inbox::next(*store, context.now, scope.task);
    if (event) process_event(context, *event, scope, cache);
    return polled || polled_comments || event ? 0s : kIdlePause;
  };
}

}  // namespace perfsheriff
