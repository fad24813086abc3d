#include "bot/cases/blame.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/cases/duplicates.h"
#include "bot/cases/explain.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/originals.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/queues.h"

namespace perfsheriff {
namespace {

// Only the cause changes. Sizes, positions and partial fixes were measured, and still hold.
void rename_cause(Store& store, const Case& c, const std::string& from, const std::string& to) {
  for (const LedgerEntry& balance : ledger::balances(store, c.id)) {
    for (LedgerEntry entry : ledger::of_series(store, balance.series)) {
      if (entry.case_id != c.id || entry.kind == StepKind::Fix) continue;
      if (!entry.cause.empty() && entry.cause != from) continue;
      entry.cause = to;
      ledger::save(store, entry);
    }
  }
}

std::optional<Case> open_case_that_blames(Store& store, const std::string& sha, Id except) {
  for (const LedgerEntry& entry : ledger::of_cause(store, sha)) {
    if (entry.kind != StepKind::Regression || entry.case_id == 0 || entry.case_id == except)
      continue;
    Case other = cases::get(store, entry.case_id);
    if (other.duplicate_of) other = cases::get(store, other.duplicate_of->id);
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

void name_culprit(const EventContext& context, Case& c, const Culprit& culprit,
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
  lookups::remove_owned_by(context.store, {Owner::Kind::Case, c.id});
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
  ask_for_people(context, c, lookups::RetryPolicy::Long);
  ask_for_original(context, c);
}

std::optional<std::string> named_candidate(Store& store, const Culprit& candidates) {
  for (const Commit& commit : candidates.commits) {
    for (const LedgerEntry& entry : ledger::of_cause(store, commit.sha)) {
      if (entry.kind == StepKind::Fix || entry.case_id == 0) continue;
      const std::optional<Culprit> known = cases::get(store, entry.case_id).culprit;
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

}  // namespace perfsheriff
