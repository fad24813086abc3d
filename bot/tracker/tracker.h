// The interface to the issue tracker. The outbox gives it messages to deliver, and the lookup
// worker gives it questions to answer. There are two implementations: GitHub, and a local one that
// posts nothing. The text comes from bot/report, and poster.h makes sure that it is posted once.
#pragma once

#include <memory>
#include <optional>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/command.h"
#include "bot/model/lookup.h"
#include "bot/model/pull_check.h"
#include "bot/store/queues.h"
#include "core/base/clock.h"

namespace perfsheriff::tracker {

// Calls may block, may throw Error, and may come from several threads at once.
class Tracker {
 public:
  virtual ~Tracker() = default;

  // Delivers a message about a case. It is idempotent: a retry posts nothing twice. Returns the
  // case's issue, if it has one outside the store.
  virtual std::optional<IssueRef> send(const store::Message& message, const Case& about) = 0;

  // Delivers a message about a `/perf` command, and is idempotent too. Returns the id of the reply
  // to the command, or 0 if there is none.
  virtual std::int64_t answer(const store::Message& message, const CommandRequest& request) = 0;

  // Delivers a message about a pull request's check, and is idempotent too. Returns the id of the
  // check's comment, or 0 if there is none.
  virtual std::int64_t publish(const store::Message& message, PullCheck check) = 0;

  // Registers the handlers for lookups about people, issues and pull requests.
  virtual void add_answerers(Answerers& answerers) = 0;
};

// The GitHub tracker if `github` is configured, or else the local one. The arguments must outlive
// it.
std::unique_ptr<Tracker> make_tracker(const Config& config, Clock& clock);

}  // namespace perfsheriff::tracker
