#include "bot/cases/claims.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/cases/fix_check.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/triage.h"
#include "bot/report/comments.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"

namespace perfsheriff::cases {
namespace {

// Whether the newest nightly can contain a fix that was merged before the issue was closed.
bool has_build_since(const tasks::EventContext& context, const FixClaim& claim) {
  const bool git = context.config.nightly.source == SourceKind::Git;
  const std::optional<store::StatusEntry> entry = store::status_entries::find(
      context.store, git ? store::StatusEntry::Name::GoodPoll : store::StatusEntry::Name::NewBuild);
  // GitHub's times are whole seconds.
  return entry && entry->time >= std::min<Time>(claim.closed_at + 1s, claim.noticed_at);
}

void schedule_claim(const tasks::EventContext& context, Case c) {
  if (c.claim->stage != FixClaim::Stage::AwaitingBuild || !has_build_since(context, *c.claim))
    return;
  const std::int64_t newest = store::nightlies::latest(context.store, 1).at(0).position;
  for (const Id id : tracked_cases(c)) store::ledger::require_check(context.store, id, newest);
  c.claim->stage = FixClaim::Stage::Checking;
  store::cases::save(context.store, c);
}

void resolve_claim(const tasks::EventContext& context, Case c) {
  const auto is_due = [](const LedgerEntry& balance) {
    return balance.is_outstanding() && balance.due_from != 0;
  };
  const auto awaits_check = [&](Id id) {
    return std::ranges::any_of(store::ledger::balances(context.store, id), is_due);
  };
  if (c.claim->stage != FixClaim::Stage::Checking || c.check ||
      std::ranges::any_of(tracked_cases(c), awaits_check)) {
    return;
  }
  const bool booked =
      !store::ledger::balances(context.store, c.id).empty();  // Not `unstable_build`.
  if (booked && refresh_balances(context.store, c) != CaseState::Open) {
    return apply_ledger_state(
        context, c, fmt::format("{} closed it, and the regression is gone", c.claim->who));
  }
  // Only a measurement may overrule the person who closed the issue.
  const Nightly newest = store::nightlies::latest(context.store, 1).at(0);
  if (!booked || !can_be_measured(context.store, c, newest.revision)) {
    return accept_case(context, c, std::string(c.claim->who),
                       "closed as completed, which cannot be measured");
  }
  c.claim->stage = FixClaim::Stage::Refuted;
  store::outbox::add(context.store, {.kind = store::Message::Kind::Comment,
                                     .case_id = c.id,
                                     .text = report::render_not_fixed(c, context.config)});
  add_to_timeline(context, c, "the regression still stands, so its issue is reopened");
}

}  // namespace

void record_claim(const tasks::EventContext& context, Case& c, const std::string& who,
                  Time closed_at) {
  if (c.claim && c.claim->closed_at == closed_at) return;
  c.claim = FixClaim{.who = who, .closed_at = closed_at, .noticed_at = context.now};
  add_to_timeline(context, c,
                  who + " closed its issue as completed; that is checked on the next build");
  if (!context.config.nightly.at) store::inbox::add_once(context.store, store::event::PollWanted{});
  request_review(context.store);
}

void schedule_claim_checks(const tasks::EventContext& context) {
  for (const Id id : store::cases::claimed(context.store))
    schedule_claim(context, store::cases::get(context.store, id));
}

void resolve_claims(const tasks::EventContext& context) {
  for (const Id id : store::cases::claimed(context.store))
    resolve_claim(context, store::cases::get(context.store, id));
}

}  // namespace perfsheriff::cases
