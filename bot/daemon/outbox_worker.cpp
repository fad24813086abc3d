// The outbox worker, which posts issues, comments and replies.
//
// The model is a transactional outbox with idempotent writes. An event handler never calls GitHub.
// It adds a message, such as "update the issue of case N", to the outbox in the same transaction as
// the decision behind it. This worker sends the message, and removes it only after the tracker has
// accepted it. That gives at-least-once delivery. Each issue and comment carries a hidden marker,
// and the tracker searches for that marker before it creates one, so a repeated message posts
// nothing twice.
//
// The reason is that SQLite and GitHub cannot share a transaction, and GitHub has no idempotency
// keys. A post made before the commit could be repeated after a crash, and one made after the
// commit could be lost. A request that times out may also have succeeded.
//
// Issues and replies are rendered when they are sent, so a delayed message shows the current state.
// The messages of one case or command go out in order, and a failing message delays no other case
// or command.

#include <memory>

#include "bot/daemon/workers.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/pull_checks.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"

namespace perfsheriff::daemon {
namespace {

std::string describe_message(const store::Message& message) {
  if (message.check_id != 0) return fmt::format("the status of check {}", message.check_id);
  return message.request_id != 0 ? fmt::format("the reply to command {}", message.request_id)
                                 : fmt::format("case {}", message.case_id);
}

void deliver_for_command(store::Store& store, tracker::Tracker& tracker,
                         const store::Message& message) {
  const std::int64_t reply =
      tracker.answer(message, store::command_requests::get(store, message.request_id));
  store::Transaction transaction(store);
  store::command_requests::set_reply(store, message.request_id, reply);
  store::outbox::remove(store, message.id);
  transaction.commit();
}

void deliver_for_check(store::Store& store, tracker::Tracker& tracker, store::Message message) {
  const PullCheck check = store::pull_checks::get(store, message.check_id);
  // A commit has one status, which belongs to its latest check.
  if (store::pull_checks::of_commit(store, check.head, check.scope).value_or(check).id !=
      check.id) {
    message.kind = store::Message::Kind::Reply;
  }
  const std::int64_t comment = tracker.publish(message, check);
  store::Transaction transaction(store);
  store::pull_checks::set_comment(store, check.id, comment);
  store::outbox::remove(store, message.id);
  transaction.commit();
}

void deliver(store::Store& store, tracker::Tracker& tracker, const store::Message& message,
             Time now) {
  // The attempt is counted before it is made. After a crash, the tracker then knows that an earlier
  // attempt may have succeeded.
  store::outbox::count_attempt(store, message.id);
  if (message.request_id != 0) return deliver_for_command(store, tracker, message);
  if (message.check_id != 0) return deliver_for_check(store, tracker, message);
  Case c = store::cases::get(store, message.case_id);
  c.related = store::cases::of_same_night(store, c);
  const std::optional<IssueRef> issue = tracker.send(message, c);

  store::Transaction transaction(store);
  if (issue) store::cases::set_issue(store, c.id, *issue);
  const bool is_new = issue && (!c.issue || c.issue->repo != issue->repo);
  // The issue may be an old one whose case the store had lost. Commands on it that failed for lack
  // of a case are run again, which restores what people decided there.
  if (is_new) store::command_requests::retry_failed(store, issue->repo, issue->number);
  if (issue && !c.issue) store::reminders::add(store, c.id, now);
  // The issues that this night brought earlier now link to the new one.
  for (const RelatedCase& other : c.related) {
    if (is_new && other.issue)
      store::outbox::add(store, {.kind = store::Message::Kind::Sync, .case_id = other.id});
  }
  if (issue && !is_new && issue->url != c.issue->url) {
    const std::string text = fmt::format(
        "the issue of case {} has moved to {}. It is kept up to date there, but commands are read "
        "only in github.repo and github.source_repo",
        c.id, issue->url);
    store::alerts::record(store, {store::Alert::Kind::Issue, now, text}, c.id);
  }
  store::outbox::remove(store, message.id);
  transaction.commit();
  if (is_new) log::info("case {} is filed: {}", c.id, issue->url);
  if (!issue && message.kind == store::Message::Kind::Sync) {
    log::info("case {0} is filed in the store: `perfsheriff show {0}` prints it", c.id);
  }
}

void postpone_or_drop(store::Store& store, const store::Message& message,
                      const std::exception& failure, Time now) {
  const std::optional<store::Retry> retry =
      next_retry(kMessageRetries, failure, message.attempts + 1, now);
  if (!retry) {
    const std::string text =
        fmt::format("{} cannot be posted: {}", describe_message(message), failure.what());
    store::alerts::record(store, {store::Alert::Kind::Issue, now, text}, message.case_id);
    store::outbox::remove(store, message.id);
    return;
  }
  log::warning("{} will be posted again in {}: {}", describe_message(message),
               format_duration(retry->not_before - now), retry->failure);
  store::outbox::postpone(store, message.id, *retry);
}

}  // namespace

Worker make_outbox_worker(const Config& config, Clock& clock, tracker::Tracker& tracker) {
  return
      [&clock, &tracker, store = std::make_shared<store::Store>(config.state_dir)]() -> Duration {
        const std::optional<store::Message> message = store::outbox::next(*store, clock.now());
        if (!message) return kIdlePause;
        try {
          deliver(*store, tracker, *message, clock.now());
        } catch (const std::exception& failure) {
          postpone_or_drop(*store, *message, failure, clock.now());
        }
        return 0s;
      };
}

}  // namespace perfsheriff::daemon
