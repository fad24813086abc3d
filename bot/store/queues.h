// The queues around the main loop: the inbox of events, the spool that brings webhooks into the
// inbox, the lookups, and the outbox of posts. The queue of jobs is in tasks.h. `backlog` looks at
// all four stored queues together.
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

namespace perfsheriff::store {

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

// Some kinds of event and lookup are stored under an older name. This gives the present one, for
// logs and messages. A subject after the kind is kept.
std::string plain_kind(std::string_view stored);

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
// about four days. The limits are in bot/daemon/workers.h.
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

// The queue of what is to be posted to the tracker. This is the transactional outbox pattern.
//
// A post to GitHub cannot be part of a SQLite transaction, so posting directly could lose or repeat
// it after a crash. Instead, a message is added in the same transaction as the change that calls
// for it. A worker thread sends it, and removes it only after the tracker has accepted it. That
// gives at-least-once delivery. Each post carries a hidden marker, and a retry first looks for that
// marker, so sending is idempotent and nothing is posted twice.
//
// The messages of one case, command request or pull request check are sent in order. A message that
// is stuck delays no others.

struct Message {
  enum class Kind {
    Sync,     // Create or update the case's issue. The text is rendered at sending.
    Comment,  // Add `text` to the case's issue.
    Notify,   // Assign the issue to the culprit's author, and leave a note on the pull request.
    Remind,   // Add `text` to the case's issue, unless somebody has responded to that.
    React,    // Add a reaction to the request's comment, to show that it was received.
    Reply,    // Create or update the request's reply or the check's comment, likewise.
    Check,    // Update the check's comment, and then its commit status.
  };

  Id id = 0;
  Kind kind = Kind::Sync;
  Id case_id = 0;
  std::string text;  // Markdown.
  // Earlier attempts. Each is counted before it starts, because it may take effect and still fail.
  int attempts = 0;
  Id request_id = 0;  // Set instead of `case_id` for a message about a command request.
  Id check_id = 0;    // Likewise for a pull request's check.
};

constexpr auto names_of(Message::Kind) {
  return names("sync", "comment", "notify", "remind", "react", "reply", "check");
}

namespace outbox {

void add(Store& store, const Message& message);
// The oldest message that is due and is the first of its case, request or check.
std::optional<Message> next(Store& store, Time now);
// The first message after `id`, whether or not it is due.
std::optional<Message> after(Store& store, Id id);
void count_attempt(Store& store, Id message);
void remove(Store& store, Id message);
void postpone(Store& store, Id message, const Retry& retry);

}  // namespace outbox

}  // namespace perfsheriff::store
