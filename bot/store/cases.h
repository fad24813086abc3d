// The stored cases, their reminders, and the waivers that were given before a case existed.
//
// A case can hold megabytes of evidence, which lists and searches must not read. So saving a case
// also writes a small summary (`case_briefs`) and a row for each of its series (`case_series`).
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/comparison.h"
#include "bot/model/series.h"
#include "bot/store/store.h"

namespace perfsheriff::store {

namespace cases {

// Stores a new case, and sets its id.
void add(Store& store, Case& c);
// Saves everything except `issue`, which only the outbox sets.
void save(Store& store, const Case& c);
void set_issue(Store& store, Id id, const IssueRef& issue);

std::optional<Case> find(Store& store, Id id);
std::optional<Case> find_by_issue(Store& store, std::string_view repo, std::int64_t number);
// Throws if there is none.
Case get(Store& store, Id id);
// Finds a case by its id, or by "#" and its issue's number. Throws bad input if there is none.
Case get_by_name(Store& store, std::string_view name);

// `all` and `in_states` decode whole cases, oldest first. Prefer case_summaries::latest for lists.
std::vector<Case> all(Store& store);
std::vector<Case> in_states(Store& store, std::initializer_list<CaseState> states);
std::size_t count_in(Store& store, CaseState state);

// The searches below read only summaries, and decode no case that they do not return.

// The cases about a stall that has not ended, oldest first.
std::vector<Case> lasting_stalls(Store& store);

// The open cases with a claim of a fix that is still to be checked.
std::vector<Id> claimed(Store& store);

// The other filed cases that the case's nightly raised, oldest first. Dismissed ones are left out.
std::vector<RelatedCase> of_same_night(Store& store, const Case& c);

bool key_is_taken(Store& store, std::string_view key);
std::optional<Id> with_key(Store& store, std::string_view key);
bool has_issue(Store& store, std::string_view repo, std::int64_t number);

// The series in which the case has a step, or may turn out to have one.
std::set<Id> suspected_series(Store& store, Id case_id);

}  // namespace cases

struct CaseSummary {
  // The case without its evidence and timeline, and with only the largest signal of each kind,
  // cause, direction and unit. That is enough for a title.
  Case c;
  std::size_t signals = 0;  // The number of signals in the whole case.
};

// How a testbed's cases have ended.
struct CaseCounts {
  std::size_t suspicions = 0;
  std::size_t undecided = 0;
  std::size_t confirmed = 0;
  std::size_t dismissed = 0;
  std::size_t overruled = 0;         // Marked as noise by a person.
  std::vector<Duration> to_culprit;  // From seeing the affected build to naming the commit.
};

namespace case_summaries {

void save(Store& store, const Case& c);

// Newest first. An empty `states` selects all states.
std::vector<CaseSummary> latest(Store& store, const std::vector<CaseState>& states,
                                std::size_t count = std::numeric_limits<int>::max(),
                                std::size_t skip = 0);
std::size_t count(Store& store, const std::vector<CaseState>& states);
// The latest cases that have a signal in this series, each with that signal's cause.
std::vector<std::pair<CaseSummary, SignalCause>> of_series(Store& store, Id series,
                                                           std::size_t count);
CaseCounts counts_on(Store& store, std::string_view testbed);

}  // namespace case_summaries

// Case::whole_suite, which can have a row for each of 20,000 series. As part of the case's JSON it
// would be decoded at each visit to the case's page, and rewritten every night.
namespace case_rows {

// In the order in which they were saved.
std::vector<Comparison> of(Store& store, Id case_id);
// Writes only if the rows differ from the stored ones.
void save(Store& store, Id case_id, const std::vector<Comparison>& rows);

}  // namespace case_rows

// Waivers that were given on a pull request, before it had a case.
namespace waivers {

void set(Store& store, std::int64_t pull_request, const Waiver& waiver);
std::optional<Waiver> find(Store& store, std::int64_t pull_request);

}  // namespace waivers

// The issues that may still get their one reminder, each with the time from which it has waited.
// bot/cases/follow_up.h explains when they are sent.

namespace reminders {

void add(Store& store, Id case_id, Time since);
// Makes the case's reminder, if it still has one, wait from `since`.
void restart(Store& store, Id case_id, Time since);
// The cases that have waited since `time` or longer, except those still being investigated.
std::vector<Id> waiting_since(Store& store, Time time);
void remove(Store& store, Id case_id);

}  // namespace reminders

}  // namespace perfsheriff::store
