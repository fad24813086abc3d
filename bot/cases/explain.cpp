#include "bot/cases/explain.h"

#include <set>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/cases/bisect.h"
#include "bot/cases/follow_up.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/triage.h"
#include "bot/config/rules.h"
#include "bot/model/case.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/tasks/tasks.h"
#include "core/base/codec.h"

namespace perfsheriff::cases {
namespace {

template <class Question>
void queue_lookup(const tasks::EventContext& context, const Case& c, const Question& question,
                  store::lookups::RetryPolicy policy = store::lookups::RetryPolicy::Short) {
  store::lookups::add(context.store, make_lookup({Owner::Kind::Case, c.id}, question), policy);
}

std::string describe_finding(const Case& c) {
  if (!c.culprit) return c.bisection ? c.bisection->reason : c.reason;
  const std::vector<Commit>& commits = c.culprit->commits;
  if (has_single_culprit(c)) {
    const std::string commit =
        fmt::format("{} \"{}\"", short_sha(commits[0].sha), commits[0].subject);
    if (blames_a_commit(c)) return "the culprit is " + commit;
    if (is_layout_undecided(c)) {
      return fmt::format("the change begins at {}, but may be an effect of code layout", commit);
    }
    return is_layout_effect(c.explanation.code) ? commit + " only moved the code"
                                                : "the change begins at " + commit;
  }
  return fmt::format(
      "the culprit is one of the {} commits from {} to {}, which cannot be told apart",
      commits.size(), short_sha(commits.front().sha), short_sha(commits.back().sha));
}

// Starts the next measurement and returns its label, or an empty string if there is none.
std::string measure_next(const tasks::EventContext& context, Case& c) {
  std::optional<Task> task = next_explaining_task(context.config, c);
  if (!task) return {};
  start_task(context, c, *task);
  return label_of(task->request);
}

// Looks up the culprit's people and pull request, and then goes on to the measurements.
void continue_after_code(const tasks::EventContext& context, Case& c) {
  if (has_single_culprit(c)) {
    c.explanation.stage = ExplainStage::People;
    ask_for_people(context, c);
  } else {
    c.explanation.stage = ExplainStage::Matrix;
    measure_next(context, c);
  }
  add_to_timeline(context, c, "measuring all suites on both sides of the change");
}

// If the reverted commit had its own case, returns the effects that were measured then.
std::vector<Comparison> known_effects_of(const tasks::EventContext& context, const Case& c,
                                         const Commit& original) {
  for (const LedgerEntry& entry : store::ledger::of_cause(context.store, original.sha)) {
    if (entry.case_id == 0 || entry.kind == StepKind::Fix) continue;
    Case other = store::cases::get(context.store, entry.case_id);
    if (other.testbed == c.testbed) return std::move(other.whole_suite);
  }
  return {};
}

void store_change_facts(const tasks::EventContext& context, Case& c, const Lookup& lookup) {
  if (c.state != CaseState::Explaining) return;
  c.change = lookup.answer ? decode<ChangeFacts>(*lookup.answer) : ChangeFacts();
  request_review(context.store);
  if (lookup.answer) return store::cases::save(context.store, c);
  add_to_timeline(context, c,
                  "could not look up what the culprit changes: " + lookup.failure.message);
}

// Adds signals for the regressions that the explanation measured on other testbeds. Otherwise the
// issue could be closed before those testbeds' nightlies have reached the culprit.
void adopt_other_testbeds(const tasks::EventContext& context, Case& c) {
  if (!c.culprit) return;
  const std::string& sha = c.culprit->commits.back().sha;
  std::set<Id> booked;
  for (const LedgerEntry& entry : store::ledger::of_cause(context.store, sha))
    booked.insert(entry.series);
  std::vector<Signal> more;
  for (const Comparison& row : c.whole_suite) {
    if (row.series.key.testbed == c.testbed || row.verdict != Verdict::Regressed) continue;
    const std::optional<store::StoredSeries> stored =
        store::series::find(context.store, row.series.key);
    const SeriesPolicy policy = policy_for(context.config, row.series.key);
    if (!stored || policy.ignore || booked.contains(stored->id)) continue;
    more.push_back({.series = row.series,
                    .threshold = policy.threshold,
                    .before = row.before,
                    .after = row.after,
                    .rerun = row,
                    .cause = SignalCause::Commit,
                    .commit = sha});
  }
  add_missing(c.signals, more);
}

void store_people(const tasks::EventContext& context, Case& c, const Lookup& lookup) {
  const auto question = decode<PeopleQuestion>(lookup.question);
  std::optional<Reverted>& reverted = c.explanation.reverted;
  const bool about_reverted = reverted && reverted->commit.sha == question.commit.sha;
  if (lookup.answer)
    (about_reverted ? reverted->people : c.people) = decode<People>(*lookup.answer);
  // A case that blames nobody keeps no people, so that nothing can call them. It needs only the
  // pull request, whose waiver may cover it.
  if (!blames_a_commit(c))
    c.people = {.pull_request = c.people.pull_request,
                .pull_request_head = c.people.pull_request_head};

  ExplainStage& stage = c.explanation.stage;
  const bool awaited =
      c.state == CaseState::Explaining &&
      stage == (about_reverted ? ExplainStage::RevertedPeople : ExplainStage::People);
  if (awaited && blames_a_commit(c) && reverted && !about_reverted && !c.culprit->pin_update) {
    stage = ExplainStage::RevertedPeople;
    queue_lookup(context, c, PeopleQuestion{reverted->commit, question.repository_url});
  } else if (awaited) {
    measure_next(context, c);
  }
  // If the people are found after the issue was filed, they are still notified.
  if (lookup.answer && !about_reverted && c.state == CaseState::Open && c.filed) {
    // The pull request of a culprit that a person has named is known only now.
    const bool named = c.culprit && !c.culprit->named_by.empty();
    if (const auto waiver = named ? find_advance_waiver(context, c) : std::nullopt) {
      return accept_case(context, c, waiver->who, waiver->reason);
    }
    store::outbox::add(context.store, {.kind = store::Message::Kind::Notify, .case_id = c.id});
  }
  const std::string whose = about_reverted ? "the reverted change's" : "the culprit's";
  if (lookup.answer) return add_to_timeline(context, c, fmt::format("looked up {} people", whose));
  // A failed lookup never delays the issue. The people are added if a later attempt works.
  if (awaited && lookup.failure.kind != Error::Kind::BadInput)
    queue_lookup(context, c, question, store::lookups::RetryPolicy::Long);
  add_to_timeline(context, c,
                  fmt::format("could not look up {} people: {}", whose, lookup.failure.message));
}

bool tests_layout(const std::optional<Task>& task) {
  return task && std::get<CodeRequest>(task->request).tests_layout;
}

}  // namespace

void begin_explaining(const tasks::EventContext& context, Case& c) {
  c.explanation = {};
  c.explanation.awaits_layout_test = tests_layout(plan_code_task(context.config, c));
  // Whoever an earlier explanation has found must not be called before this one's layout test.
  if (c.explanation.awaits_layout_test) c.people = {};
  c.change.reset();
  if (has_single_culprit(c)) {
    const Culprit& culprit = *c.culprit;
    queue_lookup(
        context, c,
        ChangeQuestion{culprit.commits.front().sha, culprit.repository, culprit.repository_url,
                       culprit.via.empty() ? culprit.after.commit : culprit.via});
  } else {
    c.change.emplace();
    request_review(context.store);
  }
  move_to(context, c, CaseState::Explaining, describe_finding(c));
}

void continue_explaining(const tasks::EventContext& context, Case& c) {
  if (const std::optional<Commit>& original = c.change->reverted) {
    c.explanation.reverted = Reverted{.commit = *original,
                                      .parent = c.change->parent,
                                      .effects = known_effects_of(context, c, *original)};
    add_to_timeline(context, c, "the culprit reverts " + short_sha(original->sha));
  }
  if (deserves_an_issue(context.config, c)) ask_for_original(context, c);
  store::inbox::remove_all(context.store, store::event::CaseOverdue{c.id});
  store::inbox::add(context.store, store::event::CaseOverdue{c.id},
                    c.raised_at + context.config.report.wait);
  const std::optional<Task> code = plan_code_task(context.config, c);
  c.explanation.awaits_layout_test = tests_layout(code);
  if (!code) return continue_after_code(context, c);
  c.explanation.stage = ExplainStage::Code;
  start_task(context, c, *code);
  add_to_timeline(context, c, "comparing the machine code on both sides of the change");
}

void ask_for_people(const tasks::EventContext& context, const Case& c,
                    store::lookups::RetryPolicy policy) {
  const Culprit& culprit = *c.culprit;
  queue_lookup(context, c,
               culprit.pin_update ? PeopleQuestion{*culprit.pin_update}
                                  : PeopleQuestion{culprit.commits.front(), culprit.repository_url},
               policy);
}

void on_explanation_lookup(const tasks::EventContext& context, Case& c, const Lookup& lookup) {
  if (lookup.kind == ChangeQuestion::kKind) {
    store_change_facts(context, c, lookup);
  } else {
    store_people(context, c, lookup);
  }
}

void end_explaining(const tasks::EventContext& context, Case& c, const Task& task) {
  take_explaining_answer(c, task);
  if (std::holds_alternative<CodeRequest>(task.request)) {
    move_to(context, c, CaseState::Explaining, describe_finding(c));
    if (task.state != TaskState::Cancelled) return continue_after_code(context, c);
    if (has_single_culprit(c)) ask_for_people(context, c);
  }
  if (const std::string next = measure_next(context, c); !next.empty()) {
    return add_to_timeline(context, c, "going on to " + next);
  }
  adopt_other_testbeds(context, c);
  open_case(context, c, describe_finding(c));
}

}  // namespace perfsheriff::cases
