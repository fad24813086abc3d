// Finds cases by their briefs, so that the megabytes of evidence in all the others stay unread.
#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff::cases {

// Those about a stalled pipeline that has not recovered, oldest first.
std::vector<Case> lasting_stalls(Store& store);

// The open ones whose issue a person has closed as completed, and that are yet to be checked.
std::vector<Id> claimed(Store& store);

bool key_is_taken(Store& store, std::string_view key);
std::optional<Id> with_key(Store& store, std::string_view key);
bool has_issue(Store& store, std::string_view repo, std::int64_t number);

// The series in which it has, or may yet turn out to have, a step.
std::set<Id> series_in_question(Store& store, Id case_id);

}  // namespace perfsheriff::cases
