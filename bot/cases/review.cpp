#include "bot/cases/review.h"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "bot/cases/attribution.h"
#include "bot/cases/booking.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/life.h"
#include "bot/cases/waivers.h"
#include "bot/report/closing.h"
#include "bot/store/briefs.h"
#include "bot/store/case_search.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/ledger.h"
#include "bot/store/marks.h"
#include "bot/store/nightlies.h"
#include "bot/store/outbox.h"

namespace perfsheriff {
namespace {

// A case whose steps are not in the ledger yet.
struct Unbooked {
  Id id = 0;
  CaseState state = CaseState::Suspected;
  std::string testbed;
  bool ready = false;         // Its cause is known.
  std::int64_t position = 0;  // Of its cause, or the earliest that its cause can have.
  std::set<Id> series;
};

std::vector<Unbooked> unbooked_cases(Store& store) {
  constexpr std::size_t kAll = std::numeric_limits<int>::max();
  std::vector<Unbooked> all;
  for (const auto& [c, signals] : briefs::latest(
           store, {CaseState::Confirming, CaseState::Bisecting, CaseState::Explaining}, kAll)) {
    if (c.booked) continue;
    const bool ready = c.state == CaseState::Explaining && c.change;
    // A brief has no steps between versions, which only the whole case can place.
    const std::int64_t position =
        ready ? step_of_case(store, cases::get(store, c.id)).position : c.base.position;
    all.push_back(
        {c.id, c.state, c.testbed, ready, position, cases::series_in_question(store, c.id)});
  }
  std::ranges::sort(all, {}, [](const Unbooked& one) { return std::pair(one.position, one.id); });
  return all;
}

// Whether earlier steps can change what it is: a gain may be a fix, and a loss may be a return.
bool depends_on_order(Store& store, const Case& c, const std::set<Id>& series) {
  const auto is_gain = [&](const Signal& signal) { return is_own(c, signal) && !signal.worse; };
  const auto has_cases = [&](Id id) {
    return std::ranges::any_of(ledger::of_series(store, id), &LedgerEntry::stands);
  };
  return c.change->original || std::ranges::any_of(c.signals, is_gain) ||
         std::ranges::any_of(series, has_cases);
}

// Returns the series that still have a change to be booked.
std::set<Id> book_ready_cases(const Step& step, std::span<const Unbooked> all) {
  std::set<Id> busy;
  for (const Unbooked& one : all) {
    if (one.ready) {
      Case c = cases::get(step.store, one.id);
      const bool behind = std::ranges::any_of(one.series, [&](Id id) { return busy.contains(id); });
      const bool waits = std::ranges::any_of(c.revert_tests, &RevertTest::task) ||
                         (behind && depends_on_order(step.store, c, one.series));
      const Attribution outcome = waits ? Attribution::Waiting : attribute(step, c);
      if (outcome == Attribution::Own) go_on_explaining(step, c);
      if (outcome != Attribution::Waiting) continue;
    }
    busy.insert(one.series.begin(), one.series.end());
  }
  return busy;
}

// Whether the newest nightly can hold a fix that was merged when the issue was closed.
bool has_build_since(const Step& step, const Claim& claim) {
  const bool git = step.config.nightly.source == SourceKind::Git;
  const std::optional<Mark> mark =
      marks::find(step.store, git ? Mark::Name::GoodPoll : Mark::Name::NewBuild);
  // GitHub's times are whole seconds.
  return mark && mark->time >= std::min<Time>(claim.closed_at + 1s, claim.heard_at);
}

void schedule_claim(const Step& step, Case c) {
  if (c.claim->stage != Claim::Stage::AwaitingBuild || !has_build_since(step, *c.claim)) return;
  ledger::require_check(step.store, c.id, nightlies::latest(step.store, 1).at(0).position);
  c.claim->stage = Claim::Stage::Checking;
  cases::save(step.store, c);
}

void judge_claim(const Step& step, Case c) {
  const auto is_due = [](const LedgerEntry& balance) {
    return balance.stands() && balance.due_from != 0;
  };
  if (c.claim->stage != Claim::Stage::Checking || c.check ||
      std::ranges::any_of(ledger::balances(step.store, c.id), is_due)) {
    return;
  }
  if (ledger::balances(step.store, c.id).empty()) {  // As for builds that differ by chance.
    return accept_case(step, c, std::string(c.claim->who),
                       "closed as completed, which cannot be measured");
  }
  if (read_ledger(step.store, c) != CaseState::Open) {
    return settle(step, c, fmt::format("{} closed it, and nothing of it stands", c.claim->who));
  }
  c.claim->stage = Claim::Stage::Refuted;
  outbox::add(
      step.store,
      {.kind = Message::Kind::Comment, .case_id = c.id, .text = render_refutation(c, step.config)});
  note(step, c, "the regression still stands, so its issue is reopened");
}

}  // namespace

void request_review(Store& store) { inbox::add_once(store, {.kind = Event::Kind::LedgerDue}); }

void review_ledger(const Step& step) {
  // A night that is yet to be analysed may hold more steps. Its analysis asks for a review again.
  if (inbox::has_fresh(step.store, Event::Kind::NightStored)) return;
  const std::vector<Unbooked> unbooked = unbooked_cases(step.store);
  const std::set<Id> busy = book_ready_cases(step, unbooked);
  for (const Id id : cases::claimed(step.store)) schedule_claim(step, cases::get(step.store, id));
  for (const TestbedConfig& testbed : step.config.testbeds) {
    // Until a change is confirmed, it may turn out to be the machine's, and to hide others.
    const auto is_confirming = [&](const Unbooked& one) {
      return one.state == CaseState::Confirming && one.testbed == testbed.name;
    };
    if (std::ranges::none_of(unbooked, is_confirming)) look_for_fixes(step, testbed.name, busy);
  }
  for (const Id id : cases::claimed(step.store)) judge_claim(step, cases::get(step.store, id));
}

void hear_claim(const Step& step, Case& c, const std::string& who, Time closed_at) {
  if (c.claim && c.claim->closed_at == closed_at) return;
  c.claim = Claim{.who = who, .closed_at = closed_at, .heard_at = step.now};
  note(step, c, who + " closed its issue as completed; that is checked on the next build");
  if (!step.config.nightly.at) inbox::add_once(step.store, {.kind = Event::Kind::PollWanted});
  request_review(step.store);
}

}  // namespace perfsheriff
