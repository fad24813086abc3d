#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/comparison.h"
#include "bot/store/store.h"

namespace perfsheriff {

namespace cases {

// Gives it its id.
void add(Store& store, Case& c);
// All but its issue, which is the outbox's to set.
void save(Store& store, const Case& c);
void set_issue(Store& store, Id id, const IssueRef& issue);

std::optional<Case> find(Store& store, Id id);
std::optional<Case> find_by_issue(Store& store, std::string_view repo, std::int64_t number);
// Throws if there is none.
Case get(Store& store, Id id);
// By its number, or by "#" and its issue's. Throws bad input if there is none.
Case get_by_name(Store& store, std::string_view name);

// Oldest first.
std::vector<Case> all(Store& store);
std::vector<Case> in_states(Store& store, std::initializer_list<CaseState> states);
std::size_t count_in(Store& store, CaseState state);

// Those about a stalled pipeline that has not recovered, oldest first.
std::vector<Case> lasting_stalls(Store& store);

// The open ones whose issue a person has closed as completed, and that are yet to be checked.
std::vector<Id> claimed(Store& store);

bool key_is_taken(Store& store, std::string_view key);
std::optional<Id> with_key(Store& store, std::string_view key);
bool has_issue(Store& store, std::string_view repo, std::int64_t number);

// The series in which it has, or may yet turn out to have, a step.
std::set<Id> suspected_series(Store& store, Id case_id);

}  // namespace cases

struct CaseSummary {
  // Without its evidence, its timeline and all but the largest signal of each sort. That is enough
  // for a title.
  Case c;
  std::size_t signals = 0;  // Of the whole case.
};

// What has become of a testbed's cases.
struct CaseCounts {
  std::size_t suspicions = 0;
  std::size_t undecided = 0;
  std::size_t confirmed = 0;
  std::size_t dismissed = 0;
  std::size_t overruled = 0;         // A person called it noise.
  std::vector<Duration> to_culprit;  // From seeing the affected build to naming the commit.
};

namespace case_summaries {

void save(Store& store, const Case& c);

// Newest first. With no states, in any.
std::vector<CaseSummary> latest(Store& store, const std::vector<CaseState>& states,
                                std::size_t count, std::size_t skip = 0);
std::size_t count(Store& store, const std::vector<CaseState>& states);
// The latest cases that have a signal of this series, each with what caused that signal.
std::vector<std::pair<CaseSummary, SignalCause>> of_series(Store& store, Id series,
                                                           std::size_t count);
CaseCounts counts_on(Store& store, std::string_view testbed);

}  // namespace case_summaries

namespace case_rows {

// In the order in which they were saved.
std::vector<Comparison> of(Store& store, Id case_id);
// Writes only if they differ from those that it has.
void save(Store& store, Id case_id, const std::vector<Comparison>& rows);

}  // namespace case_rows

namespace waivers {

void set(Store& store, std::int64_t pull_request, const Waiver& waiver);
std::optional<Waiver> find(Store& store, std::int64_t pull_request);

}  // namespace waivers

}  // namespace perfsheriff
