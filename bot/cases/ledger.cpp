#include "bot/cases/ledger.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/cases/bisect.h"
#include "bot/cases/claims.h"
#include "bot/cases/explain.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/reconcile.h"
#include "bot/cases/triage.h"
#include "bot/model/case.h"
#include "bot/model/series.h"
#include "bot/report/comments.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"

namespace perfsheriff::cases {
namespace {

// The position of the case's cause, as exactly as it is known, so that two steps in one night's
// range keep their order.
std::int64_t position_of_cause(store::Store& store, const Case& c) {
  std::int64_t position = c.change ? c.change->position : 0;
  if (const VersionStep* step = own_version_step(c)) {
    const std::vector<store::PlacedVersion> all = store::versions::all(store);
    const auto found = std::ranges::find(all, step->after.version, &store::PlacedVersion::version);
    position = found == all.end() ? 0 : found->position;
  }
  const bool in_range = position > c.base.position && position <= c.affected.position;
  return in_range ? position : c.affected.position;
}

bool has_step(std::span<const LedgerEntry> entries, const LedgerEntry& step, bool worse) {
  return std::ranges::any_of(entries, [&](const LedgerEntry& entry) {
    if (!entry.cause.empty()) return entry.cause == step.cause;
    if (entry.kind == StepKind::Machine || !entry.on_branch) return false;
    if (worse) return entry.case_id == step.case_id && entry.kind != StepKind::Fix;
    return entry.position == step.position && entry.factor < 1;
  });
}

// A case whose steps are not in the ledger yet.
struct Unbooked {
  Id id = 0;
  CaseState state = CaseState::Suspected;
  std::string testbed;
  bool ready = false;         // Its cause is known.
  std::int64_t position = 0;  // Of its cause, or the earliest that the cause can have.
  std::set<Id> series;
};

std::vector<Unbooked> unbooked_cases(store::Store& store) {
  std::vector<Unbooked> all;
  for (const auto& [c, signals] : store::case_summaries::latest(
           store, {CaseState::Confirming, CaseState::Bisecting, CaseState::Explaining})) {
    if (c.booked) continue;
    const bool ready = c.state == CaseState::Explaining && c.change;
    // A summary lacks the version steps, so the position needs the whole case.
    const std::int64_t position =
        ready ? entry_for_case(store, store::cases::get(store, c.id)).position : c.base.position;
    all.push_back(
        {c.id, c.state, c.testbed, ready, position, store::cases::suspected_series(store, c.id)});
  }
  std::ranges::sort(all, {}, [](const Unbooked& one) { return std::pair(one.position, one.id); });
  return all;
}

// Whether the case must wait for earlier steps: an improvement may be the fix of one, and a
// regression may be one that has landed again.
bool depends_on_earlier_steps(store::Store& store, const Case& c, const std::set<Id>& series) {
  const auto is_gain = [&](const Signal& signal) { return is_own(c, signal) && !signal.worse; };
  const auto ever_regressed = [&](Id id) {
    return std::ranges::any_of(store::ledger::of_series(store, id), &LedgerEntry::is_outstanding);
  };
  return c.change->reverted || std::ranges::any_of(c.signals, is_gain) ||
         std::ranges::any_of(series, ever_regressed);
}

// Returns the series that still have a change to be booked.
std::set<Id> book_ready_cases(const tasks::EventContext& context, std::span<const Unbooked> all) {
  std::set<Id> busy;
  for (const Unbooked& one : all) {
    if (one.ready) {
      Case c = store::cases::get(context.store, one.id);
      const bool behind = std::ranges::any_of(one.series, [&](Id id) { return busy.contains(id); });
      const bool waits = std::ranges::any_of(c.revert_tests, &RevertTest::task) ||
                         (behind && depends_on_earlier_steps(context.store, c, one.series));
      const Reconciliation outcome =
          waits ? Reconciliation::Waiting : reconcile_with_ledger(context, c);
      if (outcome == Reconciliation::NewChange) continue_explaining(context, c);
      if (outcome != Reconciliation::Waiting) continue;
    }
    busy.insert(one.series.begin(), one.series.end());
  }
  return busy;
}

}  // namespace

std::vector<Signal> own_regressions(const Case& c) {
  std::vector<Signal> own;
  std::ranges::copy_if(c.signals, std::back_inserter(own),
                       [&](const Signal& signal) { return signal.worse && is_own(c, signal); });
  return own;
}

bool still_stands(const Case& c, const Signal& regression) {
  return regression.remains != 1.0 && !is_waived(c, regression);
}

bool has_standing_regression(const Case& c) {
  return std::ranges::any_of(own_regressions(c),
                             [&](const Signal& signal) { return still_stands(c, signal); });
}

Signal* own_signal(Case& c, const SeriesKey& key) {
  const auto found = std::ranges::find_if(
      c.signals, [&](const Signal& one) { return one.series.key == key && is_own(c, one); });
  return found == c.signals.end() ? nullptr : &*found;
}

LedgerEntry entry_for_case(store::Store& store, const Case& c) {
  LedgerEntry step{
      .nightly = c.affected.id, .position = position_of_cause(store, c), .anchor = c.base.position};
  if (c.culprit) {
    const auto named = has_single_culprit(c) ? std::nullopt : named_candidate(store, *c.culprit);
    step.cause = named.value_or(c.culprit->commits.back().sha);
  } else if (const VersionStep* versions = narrowed_version_step(c)) {
    step.cause = name_of(Cause(*versions));
  } else if (has_verdict(c, BisectVerdict::Dependency)) {
    step.kind = StepKind::Dependency;
    step.cause =
        "a dependency at " + to_string(build_id(c.affected.revision));  // The same on all testbeds.
  }
  return step;
}

void book_signal(store::Store& store, LedgerEntry step, Id owner, const Signal& signal) {
  const std::optional<store::StoredSeries> stored = store::series::find(store, signal.series.key);
  if (!stored || !signal.rerun) return;
  step.series = stored->id;
  step.case_id = owner;
  step.factor = harm_factor(*signal.rerun);
  if (has_step(store::ledger::of_series(store, step.series), step, signal.worse)) return;
  if (!signal.worse) {
    if (step.kind != StepKind::Dependency) step.kind = StepKind::Improvement;
    if (is_ratio(step.factor)) store::ledger::add(store, step);
    return;
  }
  if (owner != 0) {
    // An earlier balance that was force-pushed away is replaced. One on the branch is multiplied.
    const std::optional<LedgerEntry> earlier = store::ledger::balance(store, owner, step.series);
    step.remains = step.factor * (earlier && earlier->on_branch ? earlier->remains : 1);
  }
  store::ledger::add(store, step);
}

void book_own_steps(store::Store& store, Case& c) {
  if (has_verdict(c, BisectVerdict::UnstableBuild)) return;
  const LedgerEntry step = entry_for_case(store, c);
  for (const Signal& signal : c.signals) {
    // A signal without a commit is left from an earlier landing, and is already booked under that.
    if (is_own(c, signal) && !(c.culprit && signal.commit.empty())) {
      book_signal(store, step, c.id, signal);
    }
  }
  c.booked = true;
}

LedgerEntry make_fix_entry(const LedgerEntry& balance, LedgerEntry step, double remains) {
  step.series = balance.series;
  step.case_id = balance.case_id;
  step.kind = StepKind::Fix;
  step.factor = is_ratio(balance.remains) ? remains / balance.remains : remains;
  step.remains = remains;
  step.anchor = balance.anchor;
  step.examined = balance.examined;
  step.due_from = remains > 1 ? balance.due_from : 0;
  return step;
}

double remains_or_fixed(const Signal& signal, double remains) {
  // A regression that barely passed its threshold is not fixed by falling barely below it, so it
  // must also have shrunk by half.
  const double original = signal.rerun ? harm_factor(*signal.rerun) : remains;
  const bool gone =
      !analysis::passes(remains - 1, signal.threshold) && remains - 1 < (original - 1) / 2;
  return gone || remains < 1 ? 1 : remains;
}

CaseState refresh_balances(store::Store& store, Case& c) {
  std::map<SeriesKey, LedgerEntry> balances;
  for (LedgerEntry& balance : store::ledger::balances(store, c.id)) {
    const SeriesKey key = store::series::find_by_id(store, balance.series).value().series.key;
    balances[key] = std::move(balance);
  }
  bool any = false;
  bool stands = false;
  bool waived = false;
  for (Signal& signal : c.signals) {
    if (!signal.worse || !is_own(c, signal)) continue;
    any = true;
    if (const auto found = balances.find(signal.series.key); found != balances.end()) {
      const LedgerEntry& balance = found->second;
      // A fix that was force-pushed away still counts until the next fix check has measured it.
      const double known =
          c.state == CaseState::Fixed ? 1 : signal.remains.value_or(balance.remains);
      const double remains =
          balance.due_from == 0 ? balance.remains : std::min(known, balance.remains);
      const bool nothing_fixed = balance.kind != StepKind::Fix && remains == balance.remains;
      signal.remains = nothing_fixed ? std::nullopt : std::optional(remains);
      if (nothing_fixed) signal.fix.reset();
    }
    if (signal.remains != 1.0) (is_waived(c, signal) ? waived : stands) = true;
  }
  refresh_duplicates(store, c);
  for (const Signal& signal : duplicate_regressions(c)) {
    if (signal.remains != 1.0) (is_waived(c, signal) ? waived : stands) = true;
  }
  if (!any) return c.waiver ? CaseState::Accepted : CaseState::Open;
  if (stands) return CaseState::Open;
  return waived ? CaseState::Accepted : CaseState::Fixed;
}

void apply_ledger_state(const tasks::EventContext& context, Case& c, const std::string& reason) {
  const CaseState state = refresh_balances(context.store, c);
  const bool follows_ledger =
      c.state == CaseState::Open || c.state == CaseState::Accepted || c.state == CaseState::Fixed;
  if (!follows_ledger || state == c.state) return add_to_timeline(context, c, reason);
  if (state == CaseState::Open && !c.filed) return open_case(context, c, reason);

  const bool reopens = state == CaseState::Open;
  // A regression that comes back under its waiver gets no comment.
  const bool worth_a_comment = reopens || (c.fix && c.state != CaseState::Fixed);
  if (!reopens) {
    stop_work_on(context, c);
    c.claim.reset();
  }
  c.state = state;
  if (c.filed && worth_a_comment) {
    store::outbox::add(context.store, {.kind = store::Message::Kind::Comment,
                                       .case_id = c.id,
                                       .text = reopens ? report::render_reopened(c, context.config)
                                                       : report::render_fix(c, context.config)});
  }
  move_to(context, c, state, reason);
}

void request_review(store::Store& store) {
  store::inbox::add_once(store, store::event::LedgerDue{});
}

void review_ledger(const tasks::EventContext& context) {
  // A night that has not been analysed may hold more steps. Its detection requests another review.
  if (store::inbox::has_unexamined_night(context.store)) return;
  const std::vector<Unbooked> unbooked = unbooked_cases(context.store);
  const std::set<Id> busy = book_ready_cases(context, unbooked);
  schedule_claim_checks(context);
  for (const TestbedConfig& testbed : context.config.testbeds) {
    // An unconfirmed change may turn out to be the machine's, and to hide others, so fix checks
    // wait.
    const auto is_confirming = [&](const Unbooked& one) {
      return one.state == CaseState::Confirming && one.testbed == testbed.name;
    };
    if (std::ranges::none_of(unbooked, is_confirming)) look_for_fixes(context, testbed.name, busy);
  }
  resolve_claims(context);
}

}  // namespace perfsheriff::cases
