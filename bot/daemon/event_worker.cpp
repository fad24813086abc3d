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

namespace perfsheriff::daemon {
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
  void check(store::Store& store, Time now);

 private:
  std::function<Duration()> uptime_;
  // The wall-clock time at which the uptime was zero, as of the last check.
  std::optional<Time> boot_time_;
};

// Smaller adjustments, such as NTP makes, are too small to matter to any timer.
constexpr Duration kMinClockJump = 5min;

// Detects a jump back that happened while no daemon ran: the last poll is then in the future. A
// jump ahead cannot be told from time that has passed.
Duration jump_since_last_poll(store::Store& store, Time now) {
  Time latest = now;
  for (const store::StatusEntry::Name name :
       {store::StatusEntry::Name::Poll, store::StatusEntry::Name::CommentPoll}) {
    latest = std::max(latest, store::status_entries::get(store, name).time);
  }
  return now - latest;
}

void shift_stored_times(store::Store& store, Duration jump, Time now) {
  const auto move = [&](store::StatusEntry::Name name) {
    if (const std::optional<store::StatusEntry> entry = store::status_entries::find(store, name)) {
      store::status_entries::set(store, name, {std::min(entry->time + jump, now), entry->text});
    }
  };
  store::Transaction transaction(store);
  move(store::StatusEntry::Name::NewBuild);
  move(store::StatusEntry::Name::GoodNight);
  move(store::StatusEntry::Name::Quiet);
  // After a jump ahead the polls are left to fall due, which is right if the machine was asleep.
  if (jump < 0s) {
    move(store::StatusEntry::Name::Poll);
    move(store::StatusEntry::Name::CommentPoll);
  }
  store::backlog::adjust_for_clock_jump(store, jump);
  store::alerts::record(
      store, {store::Alert::Kind::Clock, now,
              fmt::format("the clock jumped {} by {}. Timers have moved with it",
                          jump < 0s ? "back" : "ahead", format_duration(std::chrono::abs(jump)))});
  transaction.commit();
}

void ClockJumpDetector::check(store::Store& store, Time now) {
  if (!uptime_) return;
  const Time boot_time = now - uptime_();
  const Duration jump = boot_time_ ? boot_time - *boot_time_ : jump_since_last_poll(store, now);
  if (std::chrono::abs(jump) >= kMinClockJump) shift_stored_times(store, jump, now);
  boot_time_ = boot_time;
}

void on_task_ended(const tasks::EventContext& context, Id id) {
  const Task task = store::tasks::get(context.store, id);
  if (task.owner.kind == Owner::Kind::Nightly) nightly::on_nightly_measured(context, task);
  if (task.owner.kind == Owner::Kind::Case) cases::on_case_task_ended(context, task);
  if (task.owner.kind == Owner::Kind::PullCheck) pulls::advance_check(context, task.owner.id);
  if (task.owner.kind == Owner::Kind::CommandRequest)
    commands::advance_command_request(context, task.owner.id);
}

void on_task_ready(const tasks::EventContext& context, Id id, tasks::ReplayCache& cache) {
  const Owner owner = store::tasks::get(context.store, id).owner;
  tasks::replay_task(context, id, cache);
  if (owner.kind == Owner::Kind::CommandRequest) commands::show_progress(context, owner.id);
}

void on_poll_wanted(const tasks::EventContext& context) {
  // A poll that is already running may have missed the new build, so ask again in a second.
  if (!nightly::start_poll(context)) {
    store::inbox::add(context.store, store::event::PollWanted{}, context.now + 1s);
  }
}

// If a poll succeeds after a failed one, an outage is over. Pending retries then become due at
// once.
void reset_backoff_if_recovered(const tasks::EventContext& context, const Lookup& lookup,
                                Owner poller, store::StatusEntry::Name last_poll) {
  if (lookup.owner != poller || !lookup.answer) return;
  if (!store::status_entries::get(context.store, last_poll).text.empty()) {
    store::backlog::reset_backoff(context.store);
  }
}

void on_lookup_settled(const tasks::EventContext& context, Id id) {
  const std::optional<Lookup> lookup = store::lookups::find(context.store, id);
  if (!lookup) return;
  // A command or a check reads its lookups again each time it advances, and removes them itself.
  if (lookup->owner.kind == Owner::Kind::CommandRequest)
    return commands::advance_command_request(context, lookup->owner.id);
  if (lookup->owner == pulls::kPullWatchOwner) {
    pulls::on_watch_lookup_settled(context, *lookup);
  } else if (lookup->owner.kind == Owner::Kind::PullCheck) {
    return pulls::advance_check(context, lookup->owner.id);
  }
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Threads},
                             store::StatusEntry::Name::CommentPoll);
  reset_backoff_if_recovered(context, *lookup, {Owner::Kind::Source},
                             store::StatusEntry::Name::Poll);
  if (lookup->owner.kind == Owner::Kind::Threads)
    commands::on_threads_lookup_settled(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Source) nightly::on_poll_answered(context, *lookup);
  if (lookup->owner.kind == Owner::Kind::Case) cases::on_case_lookup_answered(context, *lookup);
  store::lookups::remove(context.store, id);
}

// Routes each kind of event to its handler.
struct EventRouter {
  const tasks::EventContext& context;
  const LoopScope& scope;
  tasks::ReplayCache& cache;

  void operator()(const store::event::TaskReady& one) const {
    on_task_ready(context, one.task, cache);
  }
  void operator()(const store::event::TaskEnded& one) const { on_task_ended(context, one.task); }
  void operator()(const store::event::LookupSettled& one) const {
    on_lookup_settled(context, one.lookup);
  }
  void operator()(const store::event::NightStored& one) const {
    nightly::raise_cases(context, store::nightlies::get(context.store, one.nightly), one.testbed);
  }
  void operator()(const store::event::CaseOverdue& one) const {
    cases::on_case_overdue(context, one.case_id);
  }
  void operator()(const store::event::CaseOutdated& one) const {
    cases::update_open_case(context, one.case_id);
  }
  void operator()(const store::event::CommandReceived& one) const {
    commands::advance_command_request(context, one.request);
  }
  void operator()(const store::event::IssueMoved& one) const {
    commands::check_manual_state_change(context, one.issue);
  }
  void operator()(store::event::PollWanted) const {
    if (scope.poll_builds) on_poll_wanted(context);
  }
  void operator()(store::event::LedgerDue) const { cases::review_ledger(context); }
  void operator()(const store::event::PullMoved& one) const {
    pulls::on_pull_moved(context, one.pull_request);
  }
  void operator()(const store::event::MergeGroupMoved& one) const {
    pulls::on_merge_group(context, one.group);
  }
};

// Guards against a crash loop. An event that kills the process, for example by exhausting memory,
// would be handled first after every restart. So each attempt is recorded before it starts, and one
// that is already on record counts as failed.
void record_attempt(const tasks::EventContext& context, const store::inbox::Entry& entry) {
  const std::string name = fmt::format("{} {}", entry.id, entry.attempts);
  if (store::status_entries::get(context.store, store::StatusEntry::Name::LastEvent).text == name) {
    throw try_again("its last try was cut short");
  }
  store::status_entries::set(context.store, store::StatusEntry::Name::LastEvent,
                             {context.now, name});
}

// Handles the event in one transaction. If that fails, the event is postponed, so that it does not
// block the others.
void process_event(const tasks::EventContext& context, const store::inbox::Entry& entry,
                   const LoopScope& scope, tasks::ReplayCache& cache) {
  try {
    record_attempt(context, entry);
    store::Transaction transaction(context.store);
    std::visit(EventRouter{context, scope, cache}, entry.event);
    store::inbox::remove(context.store, entry.id);
    transaction.commit();
  } catch (const std::exception& failure) {
    log::error("event {} is postponed: {}", store::plain_kind(store::describe(entry.event)),
               failure.what());
    store::inbox::postpone(
        context.store, entry.id,
        next_retry(kEventRetries, failure, entry.attempts + 1, context.now).value());
  }
}

}  // namespace

Worker make_event_worker(const Config& config, const Services& services, const LoopScope& scope) {
  return [&config, &clock = services.clock, scope,
          jump_detector = ClockJumpDetector(services.uptime), cache = tasks::ReplayCache(),
          store = std::make_shared<store::Store>(config.state_dir)]() mutable -> Duration {
    if (scope.keep_polling) store::spool::drain(config.state_dir, *store);
    const tasks::EventContext context{*store, config, clock.now()};
    jump_detector.check(*store, context.now);
    const bool polled = scope.keep_polling && scope.poll_builds && nightly::poll_is_due(context) &&
                        nightly::start_poll(context);
    const bool polled_comments = scope.keep_polling && commands::comment_poll_is_due(context) &&
                                 commands::start_comment_poll(context);
    if (polled_comments) pulls::start_pull_poll(context, false);
    const std::optional<store::inbox::Entry> entry =
        store::inbox::next(*store, context.now, scope.task);
    if (entry) process_event(context, *entry, scope, cache);
    return polled || polled_comments || entry ? 0s : kIdlePause;
  };
}

}  // namespace perfsheriff::daemon
