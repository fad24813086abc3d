#pragma once

#include <optional>
#include <string>

#include "bot/domain/series.h"
#include "bot/store/store.h"

namespace perfsheriff {

// Something that calls for a step.
struct Event {
  enum class Kind {
    TaskReady,      // The task is new, or has new evidence.
    TaskEnded,      // Its owner can read its answer.
    LookupSettled,  // Likewise.
    NightStored,    // The nightly has new points on the testbed that the payload names.
    CaseOverdue,    // `report.wait` has passed since the case was raised.
    CaseOutdated,   // Its issue has yet to tell of the newest nightly.
    OrderHeard,
    IssueMoved,  // GitHub says that the issue of that number was closed or reopened.
    PollWanted,  // GitHub says that there may be a new build.
    LedgerDue,   // Cases may be ready to be booked, or to be checked for a fix.
  };

  Id id = 0;
  Kind kind = Kind::TaskReady;
  Id subject = 0;  // The task, the lookup, the nightly, the case or the order.
  std::string payload;
  int attempts = 0;
};

constexpr auto names_of(Event::Kind) {
  return names("task_ready", "task_ended", "lookup_settled", "night_stored", "case_overdue",
               "case_outdated", "order_heard", "issue_moved", "poll_wanted", "ledger_due");
}

namespace inbox {

// An event with a time is a timer.
void add(Store& store, const Event& event, std::optional<Time> not_before = {});
// Unless one of its kind and subject is waiting.
void add_once(Store& store, const Event& event);
// The oldest that is due; if `task` is set, only one that moves that task on.
std::optional<Event> next(Store& store, Time now, std::optional<Id> task = {});
// Whether one of that kind is waiting that has not failed yet.
bool has_fresh(Store& store, Event::Kind kind);
void remove(Store& store, Id event);
void postpone(Store& store, Id event, const Retry& retry);
void remove_timers(Store& store, Event::Kind kind, Id subject);

}  // namespace inbox
}  // namespace perfsheriff
