// The event worker. Each call takes one event from the inbox, and stores all that follows from it
// in one transaction. EventRouter routes each kind of event to its handler.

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
#include "bot/pulls/check.h"
#include "bot/pulls/watch.h"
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
    latest = std::max(latest, status_entries::get(store, name).time);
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
  if (task.owner.kind == Owner::Kind::PullCheck) advance_check(context, task.owner.id);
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
    inbox::add(context.store, event::PollWanted{}, context.now + 1s);
  }
}

// If a poll succeeds after a failed one, an outage is over. Pending retries then become due at
// once.
void reset_backoff_if_recovered(const EventContext& context, const Lookup& lookup, Owner poller,
                                StatusEntry::Name last_poll) {
  if (lookup.owner != poller || !lookup.answer) return;
  if (!status_entries::get(context.store, last_poll).text.empty()) {
    backlog::reset_backoff(context.store);
  }
}

void on_lookup_settled(const EventContext& context, Id id) {
  const std::optional<Lookup> lookup = lookups::find(context.store, id);
  if (!lookup) return;
  // A command or a check reads its lookups again each time it advances, and removes them itself.
  if (lookup->owner.kind == Owner::Kind::CommandRequest)
    return advance_command_request(context, lookup->owner.id);
  if (lookup->owner == kPullWatchOwner) {
    on_watch_lookup_settled(context, *lookup);
  } else if (lookup->owner.kind == Owner::Kind::PullCheck) {
    return advance_check(context, lookup->owner.id);
  }
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Threads},
                             StatusEntry::Name::CommentPoll);
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Source}, StatusEntry::Name::Poll);
  if (lookup->owner.kind == Owner::Kind::Threads) on_threads_lookup_settled(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Source) on_poll_answered(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Case) on_case_lookup_answered(context, *lookup);
  lookups::remove(context.store, id);
}

// Routes each kind of event to its handler.
struct EventRouter {
  const EventContext& context;
  const LoopScope& scope;
  ReplayCache& cache;

  void operator()(const event::TaskReady& one) const { on_task_ready(context, one.task, cache); }
  void operator()(const event::TaskEnded& one) const { on_task_ended(context, one.task); }
  void operator()(const event::LookupSettled& one) const { on_lookup_settled(context, one.lookup); }
  void operator()(const event::NightStored& one) const {
    raise_cases(context, nightlies::get(context.store, one.nightly), one.testbed);
  }
  void operator()(const event::CaseOverdue& one) const { on_case_overdue(context, one.case_id); }
  void operator()(const event::CaseOutdated& one) const { update_open_case(context, one.case_id); }
  void operator()(const event::CommandReceived& one) const {
    advance_command_request(context, one.request);
  }
  void operator()(const event::IssueMoved& one) const {
    check_manual_state_change(context, one.issue);
  }
  void operator()(event::PollWanted) const {
    if (scope.poll_builds) on_poll_wanted(context);
  }
  void operator()(event::LedgerDue) const { review_ledger(context); }
  void operator()(const event::PullMoved& one) const { on_pull_moved(context, one.pull_request); }
  void operator()(const event::MergeGroupMoved& one) const { on_merge_group(context, one.group); }
};

// Guards against a crash loop. An event that kills the process, for example by exhausting memory,
// would be handled first after every restart. So each attempt is recorded before it starts, and one
// that is already on record counts as failed.
void record_attempt(const EventContext& context, const inbox::Entry& entry) {
  const std::string name = fmt::format("{} {}", entry.id, entry.attempts);
  if (status_entries::get(context.store, StatusEntry::Name::LastEvent).text == name) {
    throw try_again("its last try was cut short");
  }
  status_entries::set(context.store, StatusEntry::Name::LastEvent, {context.now, name});
}

// Handles the event in one transaction. If that fails, the event is postponed, so that it does not
// block the others.
void process_event(const EventContext& context, const inbox::Entry& entry, const LoopScope& scope,
                   ReplayCache& cache) {
  try {
    record_attempt(context, entry);
    Transaction transaction(context.store);
    std::visit(EventRouter{context, scope, cache}, entry.event);
    inbox::remove(context.store, entry.id);
    transaction.commit();
  } catch (const std::exception& failure) {
    log::error("event {} is postponed: {}", plain_kind(describe(entry.event)), failure.what());
    inbox::postpone(context.store, entry.id,
                    next_retry(kEventRetries, failure, entry.attempts + 1, context.now).value());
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
    if (polled_comments) start_pull_poll(context, false);
    const std::optional<inbox::Entry> entry = inbox::next(*store, context.now, scope.task);
    if (entry) process_event(context, *entry, scope, cache);
    return polled || polled_comments || entry ? 0s : kIdlePause;
  };
}

}  // namespace perfsheriff
