#include "bot/daemon/clock_watch.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/store/backlog.h"
#include "bot/store/marks.h"
#include "bot/store/troubles.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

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

}  // namespace

void ClockWatch::look(Store& store, Time now) {
  if (!uptime_) return;
  const Time boot = now - uptime_();
  const Duration jump = boot_ ? boot - *boot_ : jump_since_last_poll(store, now);
  if (std::chrono::abs(jump) >= kLeastJump) follow(store, jump, now);
  boot_ = boot;
}

}  // namespace perfsheriff
