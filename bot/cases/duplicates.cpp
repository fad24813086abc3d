#include "bot/cases/duplicates.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/report/comments.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/outbox.h"
#include "core/base/codec.h"

namespace perfsheriff {
namespace {

// The fix of the case or of a duplicate that was entered in the ledger last.
std::optional<Fix> latest_fix(Store& store, const Case& c) {
  LedgerEntry latest{.case_id = c.id};
  for (const Id id : tracked_cases(c)) {
    for (const LedgerEntry& balance : ledger::balances(store, id)) {
      if (balance.kind == StepKind::Fix && balance.id > latest.id) latest = balance;
    }
  }
  return latest.case_id == c.id ? c.fix : cases::get(store, latest.case_id).fix;
}

}  // namespace

void join_cases(const EventContext& context, Case& duplicate, Case& kept, const std::string& why) {
  const RelatedCase target{kept.id, kept.issue};
  for (const Duplicate& earlier : std::exchange(duplicate.duplicates, {})) {
    Case moved = cases::get(context.store, earlier.source.id);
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
  outbox::add(context.store, {.kind = Message::Kind::Comment,
                              .case_id = kept.id,
                              .text = render_joined(kept.duplicates.back())});
  add_to_timeline(context, kept, fmt::format("case {} has joined it: {}", duplicate.id, why));
}

void refresh_duplicates(Store& store, Case& c) {
  for (const Duplicate& known : std::exchange(c.duplicates, {})) {
    Case other = cases::get(store, known.source.id);
    if (!other.duplicate_of || other.duplicate_of->id != c.id) continue;
    Duplicate& duplicate = c.duplicates.emplace_back(Duplicate{.source = {other.id, other.issue}});
    if (blames_a_commit(other)) duplicate.commit = other.culprit->commits.front().sha;
    // Without a balance, as for `unstable_build`, there is nothing that could ever be fixed.
    if (ledger::balances(store, other.id).empty()) continue;
    refresh_balances(store, other);
    duplicate.regressions = own_regressions(other);
    std::erase_if(duplicate.regressions, [&](const Signal& one) { return is_waived(other, one); });
  }
}

void follow_duplicates(const EventContext& context, Case& c) {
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

}  // namespace perfsheriff
