#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff::cases {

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
Case named(Store& store, std::string_view name);

// Oldest first.
std::vector<Case> all(Store& store);
std::vector<Case> in_states(Store& store, std::initializer_list<CaseState> states);
std::size_t count_in(Store& store, CaseState state);

}  // namespace perfsheriff::cases
