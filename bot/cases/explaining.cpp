// With the culprit known: who should hear of it, and what it does to everything else.

#include <fmt/core.h>

#include "bot/cases/life.h"
#include "bot/store/cases.h"
#include "bot/store/lookups.h"
#include "bot/store/tasks.h"
#include "core/base/codec.h"

namespace perfsheriff {
namespace {

void ask_for_people(const Step& step, const Case& c, lookups::Patience patience) {
  const PeopleQuestion question{c.culprit->commits.front(), c.culprit->repository_url};
  lookups::add(step.store, lookup_of({Owner::Kind::Case, c.id}, question), patience);
}

void measure_everything(const Step& step, const Case& c) {
  start_task(step, c, CompareRequest{c.culprit->before, c.culprit->after}, {});
}

std::string finding_of(const Case& c) {
  const std::vector<Commit>& commits = c.culprit->commits;
  if (blames_a_commit(c)) {
    return fmt::format("the culprit is {} \"{}\"", short_sha(commits[0].sha), commits[0].subject);
  }
  return fmt::format(
      "the culprit is one of the {} commits from {} to {}, which cannot be told apart",
      commits.size(), short_sha(commits.front().sha), short_sha(commits.back().sha));
}

}  // namespace

void begin_explaining(const Step& step, Case& c) {
  if (blames_a_commit(c)) {
    ask_for_people(step, c, lookups::Patience::Brief);
  } else {
    measure_everything(step, c);
  }
  move_to(step, c, CaseState::Explaining, finding_of(c) + "; measuring all suites there");
}

void on_people_found(const Step& step, const Lookup& lookup) {
  Case c = cases::get(step.store, lookup.owner.id);
  const bool first_try = c.state == CaseState::Explaining &&
                         tasks::active_of(step.store, {Owner::Kind::Case, c.id}).empty();
  if (first_try) measure_everything(step, c);
  if (lookup.answer) {
    c.people = decode<People>(*lookup.answer);
    note(step, c, "looked up the culprit's people");
    return;
  }
  // This never holds back the issue: they are added to it if a later try works.
  if (first_try && !lookup.bad_input) ask_for_people(step, c, lookups::Patience::Long);
  note(step, c, "could not look up the culprit's people: " + lookup.failure);
}

void end_explaining(const Step& step, Case& c, const Task& task) {
  if (task.answer) c.whole_suite = std::get<CompareAnswer>(*task.answer).rows;
  open_case(step, c, finding_of(c));
}

}  // namespace perfsheriff
