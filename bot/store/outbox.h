#pragma once

#include <optional>
#include <string>

#include "bot/model/series.h"
#include "bot/store/store.h"

namespace perfsheriff {

// Something in the outbox.
struct Message {
  enum class Kind {
    Sync,     // Bring the case's issue up to date. It is rendered when it is sent.
    Comment,  // Add `text` to the case's issue.
    Notify,   // Assign the issue to the culprit's author, and leave a note on the pull request.
    React,    // Show the order's author that it was heard.
    Reply,    // Bring the order's reply up to date. It too is rendered when it is sent.
    Check,    // Likewise for the order's mark on a commit.
  };

  Id id = 0;
  Kind kind = Kind::Sync;
  Id case_id = 0;
  std::string text;  // Markdown.
  // Earlier tries. Each is counted before it starts, and may have worked even though it failed.
  int attempts = 0;
  Id request_id = 0;  // In place of a case.
};

constexpr auto names_of(Message::Kind) {
  return names("sync", "comment", "notify", "react", "reply", "check");
}

namespace outbox {

void add(Store& store, const Message& message);
std::optional<Message> next(Store& store, Time now);
// The first after `id`, due or not.
std::optional<Message> after(Store& store, Id id);
void count_attempt(Store& store, Id message);
void remove(Store& store, Id message);
void postpone(Store& store, Id message, const Retry& retry);

}  // namespace outbox

}  // namespace perfsheriff
