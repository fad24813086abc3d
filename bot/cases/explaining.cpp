// With the change narrowed down: what its commit changes, who should hear of it, and then the
// measurements of bot/cases/explanation.h, one after the other.

#include <fmt/core.h>

#include "bot/cases/explanation.h"
#include "bot/cases/leads.h"
#include "bot/cases/life.h"
#include "bot/cases/review.h"
#include "bot/config/rules.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/ledger.h"
#include "bot/store/lookups.h"
#include "bot/store/outbox.h"
#include "bot/store/series.h"
#include "core/base/codec.h"

namespace perfsheriff {
namespace {

template <class Question>
void ask(const Step& step, const Case& c, const Question& question,
         lookups::Patience patience = lookups::Patience::Brief) {
  lookups::add(step.store, lookup_of({Owner::Kind::Case, c.id}, question), patience);
}

std::string finding_of(const Case& c) {
  if (!c.culprit) return c.bisection ? c.bisection->reason : c.reason;
  const std::vector<Commit>& commits = c.culprit->commits;
  if (blames_a_commit(c)) {
    return fmt::format("the culprit is {} \"{}\"", short_sha(commits[0].sha), commits[0].subject);
  }
  return fmt::format(
      "the culprit is one of the {} commits from {} to {}, which cannot be told apart",
      commits.size(), short_sha(commits.front().sha), short_sha(commits.back().sha));
}

// Returns what it has started, or nothing if there is no more to measure.
std::string measure_next(const Step& step, Case& c) {
  std::optional<Task> task = next_explaining_task(step.config, c);
  if (!task) return {};
  start_task(step, c, *task);
  return label_of(task->request);
}

// If the original had a case of its own, all that it does was measured then.
std::vector<Comparison> known_effects_of(const Step& step, const Case& c, const Commit& original) {
  for (const LedgerEntry& entry : ledger::of_cause(step.store, original.sha)) {
    if (entry.case_id == 0 || entry.kind == StepKind::Fix) continue;
    Case other = cases::get(step.store, entry.case_id);
    if (other.testbed == c.testbed) return std::move(other.whole_suite);
  }
  return {};
}

void take_change(const Step& step, Case& c, const Lookup& lookup) {
  if (c.state != CaseState::Explaining) return;
  c.change = lookup.answer ? decode<ChangeFacts>(*lookup.answer) : ChangeFacts();
  request_review(step.store);
  if (lookup.answer) return cases::save(step.store, c);
  note(step, c, "could not look up what the culprit changes: " + lookup.failure);
}

// The issue must not be closed before another testbed's nightlies have caught up with the culprit.
void adopt_other_testbeds(const Step& step, Case& c) {
  if (!c.culprit) return;
  const std::string& sha = c.culprit->commits.back().sha;
  std::set<Id> booked;
  for (const LedgerEntry& entry : ledger::of_cause(step.store, sha)) booked.insert(entry.series);
  std::vector<Signal> more;
  for (const Comparison& row : c.whole_suite) {
    if (row.series.key.testbed == c.testbed || row.verdict != Verdict::Regressed) continue;
    const std::optional<StoredSeries> stored = series::find(step.store, row.series.key);
    const Policy policy = policy_for(step.config, row.series.key);
    if (!stored || policy.ignore || booked.contains(stored->id)) continue;
    more.push_back({.series = row.series,
                    .threshold = policy.threshold,
                    .before = row.before,
                    .after = row.after,
                    .rerun = row,
                    .cause = Cause::Commit,
                    .commit = sha});
  }
  add_missing(c.signals, more);
}

void take_people(const Step& step, Case& c, const Lookup& lookup) {
  const auto question = decode<PeopleQuestion>(lookup.question);
  std::optional<Reverted>& reverted = c.explanation.reverted;
  const bool of_original = reverted && reverted->commit.sha == question.commit.sha;
  if (lookup.answer) (of_original ? reverted->people : c.people) = decode<People>(*lookup.answer);

  ExplainStage& stage = c.explanation.stage;
  const bool awaited = c.state == CaseState::Explaining &&
                       stage == (of_original ? ExplainStage::RevertedPeople : ExplainStage::People);
  if (awaited && reverted && !of_original) {
    stage = ExplainStage::RevertedPeople;
    ask(step, c, PeopleQuestion{reverted->commit, question.repository_url});
  } else if (awaited) {
    measure_next(step, c);
  }
  // Those who are found late are still assigned, and their pull request told.
  if (lookup.answer && !of_original && c.state == CaseState::Open && c.filed) {
    outbox::add(step.store, {.kind = Message::Kind::Notify, .case_id = c.id});
  }
  const std::string whose = of_original ? "the reverted change's" : "the culprit's";
  if (lookup.answer) return note(step, c, fmt::format("looked up {} people", whose));
  // This never holds back the issue: they are added to it if a later try works.
  if (awaited && !lookup.bad_input) ask(step, c, question, lookups::Patience::Long);
  note(step, c, fmt::format("could not look up {} people: {}", whose, lookup.failure));
}

}  // namespace

void begin_explaining(const Step& step, Case& c) {
  c.explanation = {};
  c.change.reset();
  if (blames_a_commit(c)) {
    const Culprit& culprit = *c.culprit;
    ask(step, c,
        ChangeQuestion{culprit.commits.front().sha, culprit.repository, culprit.repository_url,
                       culprit.via.empty() ? culprit.after.commit : culprit.via});
  } else {
    c.change.emplace();
    request_review(step.store);
  }
  move_to(step, c, CaseState::Explaining, finding_of(c));
}

void go_on_explaining(const Step& step, Case& c) {
  if (const std::optional<Commit>& original = c.change->original) {
    c.explanation.reverted = Reverted{.commit = *original,
                                      .parent = c.change->parent,
                                      .effects = known_effects_of(step, c, *original)};
    note(step, c, "the culprit reverts " + short_sha(original->sha));
  }
  if (blames_a_commit(c)) {
    c.explanation.stage = ExplainStage::People;
    ask(step, c, PeopleQuestion{c.culprit->commits.front(), c.culprit->repository_url});
  } else {
    measure_next(step, c);
  }
  inbox::remove_timers(step.store, Event::Kind::CaseOverdue, c.id);
  inbox::add(step.store, {.kind = Event::Kind::CaseOverdue, .subject = c.id},
             c.raised_at + step.config.report.wait);
  move_to(step, c, CaseState::Explaining, finding_of(c) + "; measuring all suites there");
}

void on_case_lookup_settled(const Step& step, const Lookup& lookup) {
  Case c = cases::get(step.store, lookup.owner.id);
  if (lookup.kind == ChangeQuestion::kKind) {
    take_change(step, c, lookup);
  } else {
    take_people(step, c, lookup);
  }
}

void end_explaining(const Step& step, Case& c, const Task& task) {
  take_explaining_answer(c, task);
  if (const std::string next = measure_next(step, c); !next.empty()) {
    return note(step, c, "going on to " + next);
  }
  adopt_other_testbeds(step, c);
  open_case(step, c, finding_of(c));
}

}  // namespace perfsheriff
