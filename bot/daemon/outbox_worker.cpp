#include <memory>

#include "bot/daemon/workers.h"
#include "bot/store/cases.h"
#include "bot/store/orders.h"
#include "bot/store/outbox.h"
#include "bot/store/troubles.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

// Of a message that GitHub refuses for good, as on a deleted issue. It is tried hourly until then.
// Any other is never given up: a revoked token is replaced some day.
constexpr int kTriesOfRefused = 24;

std::string subject_of(const Message& message) {
  return message.order_id != 0 ? fmt::format("the answer to order {}", message.order_id)
                               : fmt::format("case {}", message.case_id);
}

void deliver_for_order(Store& store, Tracker& tracker, const Message& message) {
  const std::int64_t reply = tracker.answer(message, orders::get(store, message.order_id));
  Transaction transaction(store);
  orders::set_reply(store, message.order_id, reply);
  outbox::remove(store, message.id);
  transaction.commit();
}

void deliver(Store& store, Tracker& tracker, const Message& message, Time now) {
  // Counted first, so that after a crash the tracker knows that this try may have worked.
  outbox::count_attempt(store, message.id);
  if (message.order_id != 0) return deliver_for_order(store, tracker, message);
  const Case about = cases::get(store, message.case_id);
  const std::optional<IssueRef> issue = tracker.send(message, about);

  Transaction transaction(store);
  if (issue) cases::set_issue(store, about.id, *issue);
  const bool is_new = issue && (!about.issue || about.issue->repo != issue->repo);
  // The store may have lost the case, and with it what people had decided there.
  if (is_new) orders::hear_again(store, issue->repo, issue->number);
  if (issue && !is_new && issue->url != about.issue->url) {
    const std::string text = fmt::format(
        "the issue of case {} has moved to {}. It is kept up to date there, but commands are heard "
        "only in github.repo and github.source_repo",
        about.id, issue->url);
    troubles::record(store, {Trouble::Kind::Issue, now, text}, about.id);
  }
  outbox::remove(store, message.id);
  transaction.commit();
  if (is_new) log::info("case {} is filed: {}", about.id, issue->url);
  if (!issue && message.kind == Message::Kind::Sync) {
    log::info("case {0} is filed in the store: `perfsheriff show {0}` prints it", about.id);
  }
}

void put_off(Store& store, const Message& message, const std::exception& failure, Time now) {
  if (kind_of(failure) == Error::Kind::GiveUp && message.attempts + 1 >= kTriesOfRefused) {
    const std::string text =
        fmt::format("{} cannot be posted: {}", subject_of(message), failure.what());
    troubles::record(store, {Trouble::Kind::Issue, now, text}, message.case_id);
    outbox::remove(store, message.id);
    return;
  }
  const Retry retry = retry_after(failure, message.attempts + 1, now);
  log::warning("{} will be posted again in {}: {}", subject_of(message),
               format_duration(retry.not_before - now), retry.failure);
  outbox::postpone(store, message.id, retry);
}

}  // namespace

Worker make_postman(const Config& config, Clock& clock, Tracker& tracker) {
  return [&clock, &tracker, store = std::make_shared<Store>(config.state_dir)]() -> Duration {
    const std::optional<Message> message = outbox::next(*store, clock.now());
    if (!message) return kIdlePause;
    try {
      deliver(*store, tracker, *message, clock.now());
    } catch (const std::exception& failure) {
      put_off(*store, *message, failure, clock.now());
    }
    return 0s;
  };
}

}  // namespace perfsheriff
