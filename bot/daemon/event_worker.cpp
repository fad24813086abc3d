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

class ClockWatch {
 public:
  explicit ClockWatch(std::function<Duration()> uptime) : uptime_(std::move(uptime)) {}

  // To be called before each step.
  void look(Store& store, Time now);

 private:
  std::function<Duration()> uptime_;
  std::optional<Time> boot_;  // When the uptime was zero, by the clock as it last stood.
};

// A smaller step, as NTP takes, makes nothing early or late by enough to matter.
constexpr Duration kLeastJump = 5min;

// While no daemon ran. A jump ahead then looks like time that has passed.
Duration jump_since_last_poll(Store& store, Time now) {
  Time latest = now;
  for (const Mark::Name name : {Mark::Name::Poll, Mark::Name::CommentPoll}) {
    latest = std::max(latest, marks::find(store, name).value_or(Mark()).time);
  }
  return now - latest;
}

void follow(Store& store, Duration jump, Time now) {
  const auto move = [&](Mark::Name name) {
    if (const std::optional<Mark> mark = marks::find(store, name)) {
      marks::set(store, name, {std::min(mark->time + jump, now), mark->text});
    }
  };
  Transaction transaction(store);
  move(Mark::Name::NewBuild);
  move(Mark::Name::GoodNight);
  move(Mark::Name::Quiet);
  // After a jump ahead the polls fall due, as they should if the machine has slept.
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

void ClockWatch::look(Store& store, Time now) {
  if (!uptime_) return;
  const Time boot = now - uptime_();
  const Duration jump = boot_ ? boot - *boot_ : jump_since_last_poll(store, now);
  if (std::chrono::abs(jump) >= kLeastJump) follow(store, jump, now);
  boot_ = boot;
}

void on_task_ended(const Step& step, Id id) {
  const Task task = tasks::get(step.store, id);
  if (task.owner.kind == Owner::Kind::Nightly) on_nightly_measured(step, task);
  if (task.owner.kind == Owner::Kind::Case) on_case_task_ended(step, task);
  if (task.owner.kind == Owner::Kind::Order) step_order(step, task.owner.id);
}

void on_task_ready(const Step& step, Id id, ReplayCache& cache) {
  const Owner owner = tasks::get(step.store, id).owner;
  step_task(step, id, cache);
  if (owner.kind == Owner::Kind::Order) show_progress(step, owner.id);
}

void on_poll_wanted(const Step& step) {
  // The poll that is under way may have looked too early.
  if (!start_poll(step)) inbox::add(step.store, {.kind = Event::Kind::PollWanted}, step.now + 1s);
}

// A poll that works again shows that an outage is over, so what it held up need wait no longer.
void hasten_if_back(const Step& step, const Lookup& lookup, Owner poller, Mark::Name last_poll) {
  if (lookup.owner != poller || !lookup.answer) return;
  if (!marks::find(step.store, last_poll).value_or(Mark()).text.empty())
    backlog::hasten(step.store);
}

void on_lookup_settled(const Step& step, Id id) {
  const std::optional<Lookup> lookup = lookups::find(step.store, id);
  if (!lookup) return;
  // An order reads its lookups again at each step, and removes them itself.
  if (lookup->owner.kind == Owner::Kind::Order) return step_order(step, lookup->owner.id);
  hasten_if_back(step, *lookup, {Owner::Kind::Threads}, Mark::Name::CommentPoll);
  hasten_if_back(step, *lookup, {Owner::Kind::Source}, Mark::Name::Poll);
  if (lookup->owner.kind == Owner::Kind::Threads) on_threads_lookup_settled(step, *lookup);
  if (lookup->owner.kind == Owner::Kind::Source) on_poll_settled(step, *lookup);
  if (lookup->owner.kind == Owner::Kind::Case) on_case_lookup_settled(step, *lookup);
  lookups::remove(step.store, id);
}

void handle(const Step& step, const Event& event, ReplayCache& cache) {
  switch (event.kind) {
    case Event::Kind::TaskReady:
      return on_task_ready(step, event.subject, cache);
    case Event::Kind::TaskEnded:
      return on_task_ended(step, event.subject);
    case Event::Kind::LookupSettled:
      return on_lookup_settled(step, event.subject);
    case Event::Kind::NightStored:
      return raise_suspicions(step, nightlies::get(step.store, event.subject), event.payload);
    case Event::Kind::CaseOverdue:
      return on_case_overdue(step, event.subject);
    case Event::Kind::CaseOutdated:
      return follow_case(step, event.subject);
    case Event::Kind::OrderHeard:
      return step_order(step, event.subject);
    case Event::Kind::IssueMoved:
      return ask_for_hand_move(step, event.subject);
    case Event::Kind::PollWanted:
      return on_poll_wanted(step);
    case Event::Kind::LedgerDue:
      return review_ledger(step);
  }
}

// A step that kills the process, as by using up its memory, would be the first of every restart.
void note_the_try(const Step& step, const Event& event) {
  const std::string name = fmt::format("{} {}", event.id, event.attempts);
  if (marks::find(step.store, Mark::Name::Step).value_or(Mark()).text == name) {
    throw try_again("its last try was cut short");
  }
  marks::set(step.store, Mark::Name::Step, {step.now, name});
}

// An event that cannot be handled is put off, so that it blocks no other.
void take(const Step& step, const Event& event, const Scope& scope, ReplayCache& cache) {
  try {
    note_the_try(step, event);
    Transaction transaction(step.store);
    if (scope.poll_builds || event.kind != Event::Kind::PollWanted) handle(step, event, cache);
    inbox::remove(step.store, event.id);
    transaction.commit();
  } catch (const std::exception& failure) {
    log::error("event {} {} is put off: {}", name_of(event.kind), event.subject, failure.what());
    inbox::postpone(step.store, event.id, retry_after(failure, event.attempts + 1, step.now));
  }
}

}  // namespace

Worker make_stepper(const Config& config, const World& world, const Scope& scope) {
  return [&config, &clock = world.clock, scope, watch = ClockWatch(world.uptime),
          cache = ReplayCache(),
          store = std::make_shared<Store>(config.state_dir)]() mutable -> Duration {
    if (scope.keep_polling) spool::drain(config.state_dir, *store);
    const Step step{*store, config, clock.now()};
    watch.look(*store, step.now);
    const bool polled =
        scope.keep_polling && scope.poll_builds && poll_is_due(step) && start_poll(step);
    const bool listened = scope.keep_polling && news_is_due(step) && ask_for_news(step);
    const std::optional<Event> event = inbox::next(*store, step.now, scope.task);
    if (event) take(step, *event, scope, cache);
    return polled || listened || event ? 0s : kIdlePause;
  };
}

}  // namespace perfsheriff
