#include "bot/commands/comment_poll.h"

#include <algorithm>

#include "bot/cases/booking.h"
#include "bot/cases/life.h"
#include "bot/cases/polling.h"
#include "bot/cases/review.h"
#include "bot/cases/waivers.h"
#include "bot/commands/requests.h"
#include "bot/domain/threads.h"
#include "bot/store/case_search.h"
#include "bot/store/cases.h"
#include "bot/store/lookups.h"
#include "bot/store/marks.h"
#include "bot/store/orders.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

// With an id, the lookup is about that case's issue.
constexpr Owner kThreads{Owner::Kind::Threads};
// An unchanged list is answered with 304, which costs no quota.
constexpr Duration kBetweenPolls = 30s;

// An open issue of ours that the store does not know: it was filed after the backup that the store
// is restored from.
void recover(const Step& step, const OwnIssue& issue) {
  if (cases::has_issue(step.store, step.config.github->repo, issue.number)) return;
  const std::optional<Id> id = cases::with_key(step.store, issue.key);
  if (!id) return measure_lost_range(step, issue.range);
  Case c = cases::get(step.store, *id);
  if (c.filed || !is_closed(c)) return;
  c.filed = true;
  note(step, c, "it has an issue that the store had lost");
}

void take_news(const Step& step, const Lookup& lookup) {
  const std::optional<Mark> last = marks::find(step.store, Mark::Name::CommentPoll);
  if (!lookup.answer && (!last || last->text != lookup.failure)) {
    log::error("cannot read GitHub's comments: {}", lookup.failure);
  }
  marks::set(step.store, Mark::Name::CommentPoll, {step.now, lookup.failure});
  if (!lookup.answer) return;
  const auto news = decode<ThreadNews>(*lookup.answer);
  marks::set(step.store, Mark::Name::Bookmarks, {step.now, encode(news.bookmarks)});
  for (const std::int64_t issue : news.moved_by_hand) ask_for_hand_move(step, issue);
  for (const OwnIssue& issue : news.open_issues) recover(step, issue);
  for (const Remark& remark : news.remarks) {
    if (std::optional<Order> order = order_in(remark, step.config)) orders::add(step.store, *order);
  }
}

void take_hand_move(const Step& step, const Lookup& lookup) {
  const auto move = lookup.answer ? decode<HandMoveQuestion::Answer>(*lookup.answer) : std::nullopt;
  Case c = cases::get(step.store, lookup.owner.id);
  if (!move || move->open != is_closed(c)) return;
  if (move->open) return reopen_case(step, c, "its issue was reopened by hand");
  const std::string who = move->who.empty() ? "a maintainer" : move->who;
  if (move->completed && !own_regressions(c).empty()) {
    return hear_claim(step, c, who, move->closed_at);
  }
  accept_case(step, c, who, "closed by hand");
  c.waiver->by_closing = true;
  cases::save(step.store, c);
}

}  // namespace

bool news_is_due(const Step& step) {
  const std::optional<Mark> last = marks::find(step.store, Mark::Name::CommentPoll);
  return !last || last->time > step.now ||
         step.now - last->time >= std::min(step.config.nightly.poll, kBetweenPolls);
}

bool ask_for_news(const Step& step) {
  if (!step.config.github || !lookups::owned_by(step.store, kThreads).empty()) return false;
  std::optional<Mark> read = marks::find(step.store, Mark::Name::Bookmarks);
  if (!read) {
    read = {step.now, encode(Bookmarks{.first_start = step.now})};
    marks::set(step.store, Mark::Name::Bookmarks, *read);
  }
  lookups::add(step.store, lookup_of(kThreads, NewsQuestion{decode<Bookmarks>(read->text)}),
               lookups::Patience::Brief);
  return true;
}

void ask_for_hand_move(const Step& step, std::int64_t issue) {
  if (!step.config.github) return;
  const std::optional<Case> c = cases::find_by_issue(step.store, step.config.github->repo, issue);
  if (!c) return;
  lookups::add(step.store, lookup_of({kThreads.kind, c->id}, HandMoveQuestion{issue}),
               lookups::Patience::Brief);
}

void on_threads_lookup_settled(const Step& step, const Lookup& lookup) {
  lookup.owner == kThreads ? take_news(step, lookup) : take_hand_move(step, lookup);
}

}  // namespace perfsheriff
