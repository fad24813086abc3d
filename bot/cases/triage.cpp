#include "bot/cases/triage.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/cases/explain.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/follow_up.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/report/comments.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "core/base/codec.h"
#include "core/base/text.h"

namespace perfsheriff::cases {
namespace {

void close_by_hand(const tasks::EventContext& context, Case& c, CaseState state,
                   const std::string& reason) {
  stop_work_on(context, c);
  book_own_steps(context.store, c);
  c.claim.reset();
  request_review(context.store);
  move_to(context, c, state, reason);
}

// The waived level becomes the baseline, so any further regression gets a case of its own.
void add_to_waiver(const tasks::EventContext& context, Case& c, std::span<const Signal> signals) {
  for (const Signal& signal : signals) {
    if (signal.rerun) c.waiver->sizes.push_back(*signal.rerun);
    if (const auto stored = store::series::find(context.store, signal.series.key)) {
      store::series::raise_baseline(context.store, stored->id, c.affected.position);
    }
  }
}

}  // namespace

void accept_case(const tasks::EventContext& context, Case& c, const std::string& who,
                 const std::string& reason) {
  c.waiver = Waiver{who, reason, context.now};
  add_to_waiver(context, c, own_regressions(c));
  close_by_hand(context, c, CaseState::Accepted, fmt::format("waived by {}: {}", who, reason));
}

void accept_in_part(const tasks::EventContext& context, Case& c, const std::string& who,
                    const std::string& reason, std::span<const Signal> signals) {
  Waiver waiver{.who = who, .reason = reason, .time = context.now, .partial = true};
  if (c.waiver) {
    waiver.sizes = c.waiver->sizes;
    waiver.reason = fmt::format("{} (and by {}: {})", reason, c.waiver->who, c.waiver->reason);
  }
  c.waiver = std::move(waiver);
  add_to_waiver(context, c, signals);
  if (refresh_balances(context.store, c) == CaseState::Open) {
    add_to_timeline(
        context, c,
        fmt::format("{} waived {}: {}", who, pluralize(signals.size(), "signal"), reason));
  } else {
    close_by_hand(context, c, CaseState::Accepted, fmt::format("waived by {}: {}", who, reason));
  }
}

void mark_as_noise(const tasks::EventContext& context, Case& c, const std::string& who) {
  close_by_hand(context, c, CaseState::Noise, fmt::format("{} called it noise", who));
}

void reopen_case(const tasks::EventContext& context, Case& c, const std::string& reason) {
  c.claim.reset();
  c.waiver.reset();
  c.dismissal.reset();
  move_to(context, c, CaseState::Open, reason);
}

void waive_in_advance(const tasks::EventContext& context, std::int64_t pull_request,
                      Waiver waiver) {
  if (std::optional<Waiver> earlier = store::waivers::find(context.store, pull_request)) {
    if (earlier->time > waiver.time) std::swap(*earlier, waiver);
    const bool same_head = earlier->head == waiver.head;
    std::set<SeriesKey> named;
    for (const Comparison& row : waiver.sizes) named.insert(row.series.key);
    for (Comparison& row : earlier->sizes) {
      if (named.contains(row.series.key) || (!same_head && is_unmeasured(row))) continue;
      waiver.sizes.push_back(std::move(row));
    }
    waiver.any_size = waiver.any_size || (same_head && earlier->any_size);
    waiver.partial = waiver.partial || earlier->partial;
  }
  store::waivers::set(context.store, pull_request, waiver);
}

std::optional<Waiver> find_advance_waiver(const tasks::EventContext& context, const Case& c) {
  if (!has_single_culprit(c) || !c.people.pull_request || !has_people_of_the_project(*c.culprit))
    return {};
  std::optional<Waiver> waiver = store::waivers::find(context.store, *c.people.pull_request);
  if (!waiver) return {};
  const bool same_head = waiver->head == c.people.pull_request_head;
  if (!same_head) std::erase_if(waiver->sizes, is_unmeasured);
  const auto is_covered = [&](const Signal& signal) {
    if (waiver->any_size && same_head) return true;
    const auto on_its_testbed = [&](const Comparison& row) {
      return row.series.key == signal.series.key;
    };
    return covers(*waiver, signal) &&
           (!waiver->partial || std::ranges::any_of(waiver->sizes, on_its_testbed));
  };
  const std::vector<Signal> own = own_regressions(c);
  if (own.empty() || !std::ranges::all_of(own, is_covered)) return {};
  return waiver;
}

bool covers(const Waiver& waiver, const Signal& signal) {
  if (!signal.rerun) return false;
  const SeriesKey& wanted = signal.rerun->series.key;
  const bool has_own_size = row_for(waiver.sizes, wanted) != nullptr;
  return std::ranges::any_of(waiver.sizes, [&](const Comparison& waived) {
    SeriesKey key = waived.series.key;
    if (!has_own_size) key.testbed = wanted.testbed;
    return key == wanted && is_no_worse(waived, *signal.rerun, signal.threshold);
  });
}

bool is_unmeasured(const Comparison& row) {
  return row.series.key.name.empty() ||
         (row.verdict == Verdict::Inconclusive &&
          (!row.change || row.rounds < analysis::kInterimAnalyses.front()));
}

bool is_no_worse(const Comparison& waived, const Comparison& now, double threshold) {
  if (waived.status_after != now.status_after) return false;
  // Sizes are compared as ratios, since the noise of a change grows with the change.
  if (waived.change && now.change) {
    return change_size(now.change) <= change_size(waived.change) + std::log1p(threshold);
  }
  return !waived.change && !now.change && waived.after == now.after;
}

namespace {

// Only the cause changes. Sizes, positions and partial fixes were measured, and still hold.
void rename_cause(store::Store& store, const Case& c, const std::string& from,
                  const std::string& to) {
  for (const LedgerEntry& balance : store::ledger::balances(store, c.id)) {
    for (LedgerEntry entry : store::ledger::of_series(store, balance.series)) {
      if (entry.case_id != c.id || entry.kind == StepKind::Fix) continue;
      if (!entry.cause.empty() && entry.cause != from) continue;
      entry.cause = to;
      store::ledger::save(store, entry);
    }
  }
}

std::optional<Case> open_case_that_blames(store::Store& store, const std::string& sha, Id except) {
  for (const LedgerEntry& entry : store::ledger::of_cause(store, sha)) {
    if (entry.kind != StepKind::Regression || entry.case_id == 0 || entry.case_id == except)
      continue;
    Case other = store::cases::get(store, entry.case_id);
    if (other.duplicate_of) other = store::cases::get(store, other.duplicate_of->id);
    if (other.id != except && other.state == CaseState::Open && other.filed &&
        blames_a_commit(other)) {
      return other;
    }
  }
  return std::nullopt;
}

}  // namespace

const Culprit* candidates_of(const Case& c) {
  if (!c.culprit) return nullptr;
  if (c.culprit->commits.size() > 1 || is_layout_undecided(c)) return &*c.culprit;
  if (c.culprit->named_by.empty() || !c.bisection) return nullptr;
  const std::vector<Culprit>& found = c.bisection->culprits;
  const auto same_builds = std::ranges::find_if(found, [&](const Culprit& one) {
    return one.commits.size() > 1 && one.before == c.culprit->before &&
           one.after == c.culprit->after;
  });
  return same_builds == found.end() ? nullptr : &*same_builds;
}

void name_culprit(const tasks::EventContext& context, Case& c, const Culprit& culprit,
                  const ChangeFacts& change) {
  const Commit& commit = culprit.commits.front();
  rename_cause(context.store, c, entry_for_case(context.store, c).cause, commit.sha);
  for (Signal& signal : c.signals) {
    // A signal without a commit is left from an earlier landing, and stays so.
    if (!is_own(c, signal) || (c.culprit && signal.commit.empty())) continue;
    signal.cause = SignalCause::Commit;
    signal.commit = commit.sha;
  }
  // Answers about a commit that was named earlier must not call that commit's people.
  store::lookups::remove_owned_by(context.store, {Owner::Kind::Case, c.id});
  c.culprit = culprit;
  c.change = change;
  c.people = {};
  c.original.reset();
  book_own_steps(context.store, c);
  move_to(context, c, CaseState::Open,
          fmt::format("{} named {} \"{}\" as the culprit", culprit.named_by, short_sha(commit.sha),
                      commit.subject));

  if (std::optional<Case> other = open_case_that_blames(context.store, commit.sha, c.id)) {
    return join_cases(context, c, *other, culprit.named_by + " named the same culprit");
  }
  ask_for_people(context, c, store::lookups::RetryPolicy::Long);
  ask_for_original(context, c);
}

std::optional<std::string> named_candidate(store::Store& store, const Culprit& candidates) {
  for (const Commit& commit : candidates.commits) {
    for (const LedgerEntry& entry : store::ledger::of_cause(store, commit.sha)) {
      if (entry.kind == StepKind::Fix || entry.case_id == 0) continue;
      const std::optional<Culprit> known = store::cases::get(store, entry.case_id).culprit;
      if (known && !known->named_by.empty()) return commit.sha;
    }
  }
  return std::nullopt;
}

void forget_named_culprit(Case& c) {
  if (!c.culprit || c.culprit->named_by.empty()) return;
  for (Signal& signal : c.signals) {
    if (!is_own(c, signal)) continue;
    signal.cause = SignalCause::Unexplained;
    signal.commit.clear();
  }
  c.culprit.reset();
  c.people = {};
  c.original.reset();
}

namespace {

// The fix of the case or of a duplicate that was entered in the ledger last.
std::optional<Fix> latest_fix(store::Store& store, const Case& c) {
  LedgerEntry latest{.case_id = c.id};
  for (const Id id : tracked_cases(c)) {
    for (const LedgerEntry& balance : store::ledger::balances(store, id)) {
      if (balance.kind == StepKind::Fix && balance.id > latest.id) latest = balance;
    }
  }
  return latest.case_id == c.id ? c.fix : store::cases::get(store, latest.case_id).fix;
}

}  // namespace

void join_cases(const tasks::EventContext& context, Case& duplicate, Case& kept,
                const std::string& why) {
  const RelatedCase target{kept.id, kept.issue};
  for (const Duplicate& earlier : std::exchange(duplicate.duplicates, {})) {
    Case moved = store::cases::get(context.store, earlier.source.id);
    if (!moved.duplicate_of || moved.duplicate_of->id != duplicate.id) continue;
    moved.duplicate_of = target;
    add_to_timeline(context, moved, fmt::format("case {} tracks it now", kept.id));
    kept.duplicates.push_back(earlier);
  }
  duplicate.claim.reset();
  duplicate.duplicate_of = target;
  dismiss(context, duplicate, Dismissal::Joined,
          fmt::format("it is a duplicate of case {}: {}", kept.id, why));

  std::erase_if(kept.duplicates, [&](const auto& one) { return one.source.id == duplicate.id; });
  kept.duplicates.push_back({.source = {duplicate.id, duplicate.issue}});
  refresh_balances(context.store, kept);
  store::outbox::add(context.store, {.kind = store::Message::Kind::Comment,
                                     .case_id = kept.id,
                                     .text = report::render_joined(kept.duplicates.back())});
  add_to_timeline(context, kept, fmt::format("case {} has joined it: {}", duplicate.id, why));
}

void refresh_duplicates(store::Store& store, Case& c) {
  for (const Duplicate& known : std::exchange(c.duplicates, {})) {
    Case other = store::cases::get(store, known.source.id);
    if (!other.duplicate_of || other.duplicate_of->id != c.id) continue;
    Duplicate& duplicate = c.duplicates.emplace_back(Duplicate{.source = {other.id, other.issue}});
    if (blames_a_commit(other)) duplicate.commit = other.culprit->commits.front().sha;
    // Without a balance, as for `unstable_build`, there is nothing that could ever be fixed.
    if (store::ledger::balances(store, other.id).empty()) continue;
    refresh_balances(store, other);
    duplicate.regressions = own_regressions(other);
    std::erase_if(duplicate.regressions, [&](const Signal& one) { return is_waived(other, one); });
  }
}

void follow_duplicates(const tasks::EventContext& context, Case& c) {
  const std::string before = encode(c);
  const CaseState state = refresh_balances(context.store, c);
  if (encode(c) == before) return;
  if (c.state == CaseState::Open && state != CaseState::Open) c.fix = latest_fix(context.store, c);
  apply_ledger_state(context, c, "a duplicate of it has changed");
}

std::string name_for_people(const RelatedCase& other) {
  return other.issue ? fmt::format("#{}", other.issue->number) : fmt::format("case {}", other.id);
}

std::vector<Signal> duplicate_regressions(const Case& c) {
  std::vector<Signal> all;
  for (const Duplicate& duplicate : c.duplicates) {
    all.insert(all.end(), duplicate.regressions.begin(), duplicate.regressions.end());
  }
  return all;
}

std::optional<RelatedCase> standing_duplicate(const Case& c) {
  const auto stands = [&](const Signal& one) { return still_stands(c, one); };
  for (const Duplicate& duplicate : c.duplicates) {
    if (std::ranges::any_of(duplicate.regressions, stands)) return duplicate.source;
  }
  return std::nullopt;
}

std::vector<Id> tracked_cases(const Case& c) {
  std::vector<Id> ids{c.id};
  for (const Duplicate& duplicate : c.duplicates) ids.push_back(duplicate.source.id);
  return ids;
}

}  // namespace perfsheriff::cases
