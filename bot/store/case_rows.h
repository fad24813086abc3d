// A case's `whole_suite`, which can have a row for each of 20,000 series. As part of the case's
// JSON it would be decoded at each visit to its page, and written again every night.
#pragma once

#include <vector>

#include "bot/domain/comparison.h"
#include "bot/store/store.h"

namespace perfsheriff::case_rows {

// In the order in which they were saved.
std::vector<Comparison> of(Store& store, Id case_id);
// Writes only if they differ from those that it has.
void save(Store& store, Id case_id, const std::vector<Comparison>& rows);

}  // namespace perfsheriff::case_rows
