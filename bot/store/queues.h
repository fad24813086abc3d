// The queues that feed the main loop: the inbox of events, the spool that brings webhooks into the
// inbox, and the lookups. The jobs and the outbox are queues too, and have their own headers.
// `backlog` looks at all four stored queues together.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bot/model/command.h"
#include "bot/model/lookup.h"
#include "bot/model/pull_check.h"
#include "bot/model/series.h"
#include "bot/store/store.h"

namespace perfsheriff {

namespace event {

// The task is new, or has new evidence.
struct TaskReady {
  Id task = 0;
};

// The task's owner can read its answer.
struct TaskEnded {
  Id task = 0;
};

// The lookup's owner can read its answer.
struct LookupSettled {
  Id lookup = 0;
};

// The nightly has new points on the testbed.
struct NightStored {
  Id nightly = 0;
  std::string testbed;
};

// `report.wait` has passed since the case was raised.
struct CaseOverdue {
  Id case_id = 0;
};

// The case's issue does not show the newest nightly yet.
struct CaseOutdated {
  Id case_id = 0;
};

// The command request is new, or has a reason to run again.
struct CommandReceived {
  Id request = 0;
};

// GitHub reports that the issue with this number was closed or reopened.
struct IssueMoved {
  std::int64_t issue = 0;
};

// There may be a new build, so poll now.
struct PollWanted {};

// Cases may be ready to enter the ledger, or for a fix check.
struct LedgerDue {};

// GitHub reports that the pull request with this number has changed.
struct PullMoved {
  std::int64_t pull_request = 0;
};

// GitHub reports that a merge group needs its checks, or has ended.
struct MergeGroupMoved {
  MergeGroup group;
};

}  // namespace event

// Something for the main loop to handle. Each event is handled in one transaction.
//
// To add a kind, add its struct above and here, its stored form in queues.cpp, and its handler in
// bot/daemon/event_worker.cpp.
using Event =
    std::variant<event::TaskReady, event::TaskEnded, event::LookupSettled, event::NightStored,
                 event::CaseOverdue, event::CaseOutdated, event::CommandReceived, event::IssueMoved,
                 event::PollWanted, event::LedgerDue, event::PullMoved, event::MergeGroupMoved>;

// The event's stored kind and the number that it is about, such as "task_ready 12".
std::string describe(const Event& event);

namespace inbox {

struct Entry {
  Id id = 0;
  Event event;
  int attempts = 0;
};

// With `not_before`, the event is a timer.
void add(Store& store, const Event& event, std::optional<Time> not_before = {});
// Adds the event unless one of the same kind about the same subject is waiting.
void add_once(Store& store, const Event& event);
// The oldest event that is due. If `task` is set, only that task's TaskReady events count.
std::optional<Entry> next(Store& store, Time now, std::optional<Id> task = {});
// Whether a NightStored event is waiting and has not failed yet.
bool has_unexamined_night(Store& store);
void remove(Store& store, Id entry);
void postpone(Store& store, Id entry, const Retry& retry);
// Removes all waiting events and timers of this kind about this subject.
void remove_all(Store& store, const Event& event);

}  // namespace inbox

// Webhooks must be answered quickly, but SQLite has one writer at a time, and storing a night is
// one long write. So each delivery is first saved as a file, which needs no lock and survives a
// crash. The main loop then moves it into the store.
namespace spool {

// The events that can come from outside. Each only says what to check, so it may be repeated.
using Hint = std::variant<event::IssueMoved, event::PullMoved, event::PollWanted>;

// Safe to call from any thread.
void add(const std::filesystem::path& state_dir, const Hint& hint);
void add(const std::filesystem::path& state_dir, const CommandRequest& request);
void add(const std::filesystem::path& state_dir, const MergeGroup& group);

// Moves all waiting deliveries into the store, oldest first. After a crash some may be moved twice,
// which is harmless.
void drain(const std::filesystem::path& state_dir, Store& store);

}  // namespace spool

namespace lookups {

// How long a failing lookup is retried: `Short` is three attempts within seconds, and `Long` is
// about four days. The limits are in bot/daemon/retry.h.
enum class RetryPolicy { Short, Long };

struct Pending {
  Id id = 0;
  std::string kind;
  RetryPolicy policy = RetryPolicy::Short;
};

void add(Store& store, const Lookup& lookup, RetryPolicy policy);
std::optional<Lookup> find(Store& store, Id id);
std::vector<Lookup> owned_by(Store& store, Owner owner);
// The lookups that are due, oldest first. If `task` is set, only that task's.
std::vector<Pending> due(Store& store, Time now, std::optional<Id> task = {});
void postpone(Store& store, Id id, const Retry& retry);
// Stores the lookup's answer or failure, and notifies its owner through the inbox.
void settle(Store& store, const Lookup& lookup);
void remove(Store& store, Id id);
void remove_owned_by(Store& store, Owner owner);

}  // namespace lookups

namespace backlog {

// A queue entry that has failed, and waits for its next attempt.
struct PendingRetry {
  std::string queue;
  std::string what;
  int attempts = 0;
  Time not_before;
  std::string failure;
};

// Whether anything is running, or is due by `time`. Work moves between queues inside a transaction,
// and this reads all queues in one statement, so it misses nothing.
bool any_due_by(Store& store, Time time, bool with_outbox);
std::vector<PendingRetry> pending_retries(Store& store);
std::size_t unsent_messages(Store& store);
// Makes every retry due now, except those for which a server asked us to wait. Called when the
// cause of the failures may be gone: at a restart, and when a poll works again.
void reset_backoff(Store& store);
// Call when the clock has jumped. Resets the backoff, and shifts all other times by the jump.
void adjust_for_clock_jump(Store& store, Duration jump);
// Why the job's last attempt failed, or an empty string.
std::string failure_of_job(Store& store, std::string_view name);

}  // namespace backlog

}  // namespace perfsheriff
