#include "bot/cases/booking.h"

#include <algorithm>
#include <map>

#include "bot/analysis/statistics.h"
#include "bot/cases/leads.h"
#include "bot/cases/life.h"
#include "bot/domain/ends.h"
#include "bot/domain/identity.h"
#include "bot/domain/version_steps.h"
#include "bot/report/closing.h"
#include "bot/store/ledger.h"
#include "bot/store/outbox.h"
#include "bot/store/series.h"
#include "bot/store/versions.h"

namespace perfsheriff {
namespace {

// As exactly as it is known, so that two steps of one night's range keep their order.
std::int64_t position_of_cause(Store& store, const Case& c) {
  std::int64_t position = c.change ? c.change->position : 0;
  if (const VersionStep* step = own_step(c)) {
    const std::vector<PlacedVersion> all = versions::all(store);
    const auto found = std::ranges::find(all, step->after.version, &PlacedVersion::version);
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

}  // namespace

std::vector<Signal> own_regressions(const Case& c) {
  std::vector<Signal> own;
  std::ranges::copy_if(c.signals, std::back_inserter(own),
                       [&](const Signal& signal) { return signal.worse && is_own(c, signal); });
  return own;
}

Signal* own_signal(Case& c, const SeriesKey& key) {
  const auto found = std::ranges::find_if(
      c.signals, [&](const Signal& one) { return one.series.key == key && is_own(c, one); });
  return found == c.signals.end() ? nullptr : &*found;
}

LedgerEntry step_of_case(Store& store, const Case& c) {
  LedgerEntry step{
      .nightly = c.affected.id, .position = position_of_cause(store, c), .anchor = c.base.position};
  if (c.culprit) {
    step.cause = c.culprit->commits.back().sha;
  } else if (const VersionStep* versions = version_step_of(c)) {
    step.cause = name_of(Lead(*versions));
  } else if (has_verdict(c, BisectVerdict::Dependency)) {
    step.kind = StepKind::Dependency;
    step.cause =
        "a dependency at " + identity_of(c.affected.revision);  // The same on all testbeds.
  }
  return step;
}

void book_signal(Store& store, LedgerEntry step, Id owner, const Signal& signal) {
  const std::optional<StoredSeries> stored = series::find(store, signal.series.key);
  if (!stored || !signal.rerun) return;
  step.series = stored->id;
  step.case_id = owner;
  step.factor = harm_factor(*signal.rerun);
  if (has_step(ledger::of_series(store, step.series), step, signal.worse)) return;
  if (!signal.worse) {
    if (step.kind != StepKind::Dependency) step.kind = StepKind::Improvement;
    if (is_ratio(step.factor)) ledger::add(store, step);
    return;
  }
  if (owner != 0) {
    // A step that a force-push took away is replaced, and one that stands is added to.
    const std::optional<LedgerEntry> earlier = ledger::balance(store, owner, step.series);
    step.remains = step.factor * (earlier && earlier->on_branch ? earlier->remains : 1);
  }
  ledger::add(store, step);
}

void book_own_steps(Store& store, Case& c) {
  if (has_verdict(c, BisectVerdict::UnstableBuild)) return;
  const LedgerEntry step = step_of_case(store, c);
  for (const Signal& signal : c.signals) {
    // One that names no commit is left from an earlier landing, and is booked under that.
    if (is_own(c, signal) && !(c.culprit && signal.commit.empty())) {
      book_signal(store, step, c.id, signal);
    }
  }
  c.booked = true;
}

LedgerEntry fix_of(const LedgerEntry& balance, LedgerEntry step, double remains) {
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

double rounded_remains(const Signal& signal, double remains) {
  // A regression just past its threshold is not fixed by falling just short of it.
  const double whole = signal.rerun ? harm_factor(*signal.rerun) : remains;
  const bool gone = !passes(remains - 1, signal.threshold) && remains - 1 < (whole - 1) / 2;
  return gone || remains < 1 ? 1 : remains;
}

CaseState read_ledger(Store& store, Case& c) {
  std::map<SeriesKey, LedgerEntry> balances;
  for (LedgerEntry& balance : ledger::balances(store, c.id)) {
    const SeriesKey key = series::numbered(store, balance.series).value().series.key;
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
      // A fix that a force-push has put in doubt counts until it has been measured again.
      const double known =
          c.state == CaseState::Fixed ? 1 : signal.remains.value_or(balance.remains);
      const double remains =
          balance.due_from == 0 ? balance.remains : std::min(known, balance.remains);
      const bool whole = balance.kind != StepKind::Fix && remains == balance.remains;
      signal.remains = whole ? std::nullopt : std::optional(remains);
      if (whole) signal.fix.reset();
    }
    if (signal.remains != 1.0) (is_waived(c, signal) ? waived : stands) = true;
  }
  if (!any) return c.waiver ? CaseState::Accepted : CaseState::Open;
  if (stands) return CaseState::Open;
  return waived ? CaseState::Accepted : CaseState::Fixed;
}

void settle(const Step& step, Case& c, const std::string& news) {
  const CaseState state = read_ledger(step.store, c);
  const bool follows_ledger =
      c.state == CaseState::Open || c.state == CaseState::Accepted || c.state == CaseState::Fixed;
  if (!follows_ledger || state == c.state) return note(step, c, news);
  if (state == CaseState::Open && !c.filed) return open_case(step, c, news);

  const bool reopens = state == CaseState::Open;
  // A regression that comes back under its waiver is no news.
  const bool worth_a_comment = reopens || (c.fix && c.state != CaseState::Fixed);
  if (!reopens) {
    stop_work_on(step, c);
    c.claim.reset();
  }
  c.state = state;
  if (c.filed && worth_a_comment) {
    outbox::add(step.store,
                {.kind = Message::Kind::Comment,
                 .case_id = c.id,
                 .text = reopens ? render_relapse(c, step.config) : render_fix(c, step.config)});
  }
  move_to(step, c, state, news);
}

}  // namespace perfsheriff
