#pragma once

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff {

// Gives a case that is about to be filed a key that depends on its culprit alone, or without one on
// its base. A store that has lost its latest nights raises the same change over a wider range, and
// must still find its issue.
void name_after_culprit(Store& store, Case& c);

}  // namespace perfsheriff
