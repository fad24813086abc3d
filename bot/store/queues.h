#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/command.h"
#include "bot/model/lookup.h"
#include "bot/model/series.h"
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
    CommandReceived,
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
void remove_all(Store& store, Event::Kind kind, Id subject);

}  // namespace inbox

namespace spool {

// Safe to call from any thread.
void add(const std::filesystem::path& state_dir, const CommandRequest& request);
// Only its kind and its subject are kept.
void add(const std::filesystem::path& state_dir, const Event& event);

// Moves all that is waiting, oldest first. After a crash some may be moved twice, which is
// harmless.
void drain(const std::filesystem::path& state_dir, Store& store);

}  // namespace spool

namespace lookups {

// How long a lookup is retried: for some seconds, or for some hours.
enum class RetryPolicy { Short, Long };

struct Pending {
  Id id = 0;
  std::string kind;
  RetryPolicy policy = RetryPolicy::Short;
};

void add(Store& store, const Lookup& lookup, RetryPolicy policy);
std::optional<Lookup> find(Store& store, Id id);
std::vector<Lookup> owned_by(Store& store, Owner owner);
// Oldest first; if `task` is set, only that task's.
std::vector<Pending> due(Store& store, Time now, std::optional<Id> task = {});
void postpone(Store& store, Id id, const Retry& retry);
// Stores its answer or its failure, and tells its owner through the inbox.
void apply_ledger_state(Store& store, const Lookup& lookup);
void remove(Store& store, Id id);
void remove_owned_by(Store& store, Owner owner);

}  // namespace lookups

namespace backlog {

// Something that has failed, and waits for its next try.
struct PendingRetry {
  std::string queue;
  std::string what;
  int attempts = 0;
  Time not_before;
  std::string failure;
};

// Whether anything is running, or due by then. Work passes from queue to queue inside a
// transaction, and this reads them all at one instant, so it misses nothing.
bool any_due_by(Store& store, Time time, bool with_outbox);
std::vector<PendingRetry> pending_retries(Store& store);
std::size_t unsent_messages(Store& store);
// Makes every retry due that nobody asked us to wait for. A restart often follows a repair.
void reset_backoff(Store& store);
// The same, and moves all other times along with a clock that has jumped.
void adjust_for_clock_jump(Store& store, Duration jump);
// Why the job's last try failed, if it did.
std::string failure_of_job(Store& store, std::string_view name);

}  // namespace backlog

}  // namespace perfsheriff
