#pragma once

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff {

// Gives a case that is about to be filed a key that depends on its culprit alone. A store that has
// lost its latest nights raises the same change over another range, and must still find its issue.
void name_after_culprit(Store& store, Case& c);

}  // namespace perfsheriff
