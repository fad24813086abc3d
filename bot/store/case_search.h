// Finds cases by their briefs, so that the megabytes of evidence in all the others stay unread.
#pragma once

#include <string_view>
#include <vector>

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff::cases {

// Those about a stalled pipeline that has not recovered, oldest first.
std::vector<Case> lasting_stalls(Store& store);

bool key_is_taken(Store& store, std::string_view key);

}  // namespace perfsheriff::cases
