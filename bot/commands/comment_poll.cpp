#include "bot/commands/comment_poll.h"

#include <algorithm>

#include "bot/cases/claims.h"
#include "bot/cases/follow_up.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/triage.h"
#include "bot/commands/requests.h"
#include "bot/model/command.h"
#include "bot/nightly/polling.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"
#include "core/base/log.h"

namespace perfsheriff::commands {
namespace {

// The owner of the poll. A lookup about one case's issue has the same kind, with the case's id.
constexpr Owner kPollOwner{Owner::Kind::Threads};
// Polling is cheap, because GitHub answers an unchanged list with 304, which costs no quota.
constexpr Duration kCommentPollInterval = 30s;

// Handles an open issue of the bot's that is missing from the store. This happens when the store is
// restored from a backup that is older than the issue.
void recover_lost_issue(const tasks::EventContext& context, const OwnIssue& issue) {
  if (store::cases::has_issue(context.store, context.config.github->repo, issue.number)) return;
  const std::optional<Id> id = store::cases::with_key(context.store, issue.key);
  if (!id) return nightly::measure_lost_range(context, issue.range);
  Case c = store::cases::get(context.store, *id);
  if (c.filed || !is_closed(c)) return;
  c.filed = true;
  cases::add_to_timeline(context, c, "it has an issue that the store had lost");
}

void apply_comment_poll(const tasks::EventContext& context, const Lookup& lookup) {
  const std::optional<store::StatusEntry> last =
      store::status_entries::find(context.store, store::StatusEntry::Name::CommentPoll);
  if (!lookup.answer && (!last || last->text != lookup.failure.message)) {
    log::error("cannot read GitHub's comments: {}", lookup.failure.message);
  }
  store::status_entries::set(context.store, store::StatusEntry::Name::CommentPoll,
                             {context.now, lookup.failure.message});
  if (!lookup.answer) return;
  const auto poll = decode<CommentPoll>(*lookup.answer);
  store::status_entries::set(context.store, store::StatusEntry::Name::PollCursors,
                             {context.now, encode(poll.cursors)});
  for (const std::int64_t issue : poll.closed_or_reopened)
    check_manual_state_change(context, issue);
  for (const OwnIssue& issue : poll.open_issues) recover_lost_issue(context, issue);
  for (const Comment& comment : poll.comments) {
    if (std::optional<CommandRequest> request = parse_command_request(comment, context.config))
      store::command_requests::add(context.store, *request);
  }
  cases::queue_due_reminders(context);
  // Once an hour is enough for another branch's decisions.
  using std::chrono::floor, std::chrono::hours;
  if (last && floor<hours>(last->time) != floor<hours>(context.now))
    cases::refresh_originals(context);
}

void apply_manual_state_change(const tasks::EventContext& context, const Lookup& lookup) {
  const auto change =
      lookup.answer ? decode<ManualStateChangeQuestion::Answer>(*lookup.answer) : std::nullopt;
  Case c = store::cases::get(context.store, lookup.owner.id);
  if (!change || change->open != is_closed(c)) return;
  if (change->open) return cases::reopen_case(context, c, "its issue was reopened by hand");
  const std::string who = change->who.empty() ? "a maintainer" : change->who;
  if (change->completed && !cases::own_regressions(c).empty()) {
    return cases::record_claim(context, c, who, change->closed_at);
  }
  cases::accept_case(context, c, who, "closed by hand");
  c.waiver->by_closing = true;
  store::cases::save(context.store, c);
}

}  // namespace

bool comment_poll_is_due(const tasks::EventContext& context) {
  const std::optional<store::StatusEntry> last =
      store::status_entries::find(context.store, store::StatusEntry::Name::CommentPoll);
  return !last || last->time > context.now ||
         context.now - last->time >= std::min(context.config.nightly.poll, kCommentPollInterval);
}

bool start_comment_poll(const tasks::EventContext& context) {
  if (!context.config.github || !store::lookups::owned_by(context.store, kPollOwner).empty())
    return false;
  std::optional<store::StatusEntry> cursors =
      store::status_entries::find(context.store, store::StatusEntry::Name::PollCursors);
  if (!cursors) {
    cursors = {context.now, encode(PollCursors{.first_start = context.now})};
    store::status_entries::set(context.store, store::StatusEntry::Name::PollCursors, *cursors);
  }
  store::lookups::add(
      context.store,
      make_lookup(kPollOwner, CommentPollQuestion{decode<PollCursors>(cursors->text)}),
      store::lookups::RetryPolicy::Short);
  return true;
}

void check_manual_state_change(const tasks::EventContext& context, std::int64_t issue) {
  if (!context.config.github) return;
  const std::optional<Case> c =
      store::cases::find_by_issue(context.store, context.config.github->repo, issue);
  if (!c) return;
  store::lookups::add(context.store,
                      make_lookup({kPollOwner.kind, c->id}, ManualStateChangeQuestion{issue}),
                      store::lookups::RetryPolicy::Short);
}

void on_threads_lookup_settled(const tasks::EventContext& context, const Lookup& lookup) {
  lookup.owner == kPollOwner ? apply_comment_poll(context, lookup)
                             : apply_manual_state_change(context, lookup);
}

}  // namespace perfsheriff::commands
