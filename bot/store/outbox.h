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
#pragma once

#include <optional>
#include <string>

#include "bot/model/series.h"
#include "bot/store/store.h"

namespace perfsheriff {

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

}  // namespace perfsheriff
