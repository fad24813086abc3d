#pragma once

#include "bot/store/store.h"

namespace perfsheriff {

// Pauses, or resumes, every unfinished task that measures a nightly.
void hold_nightlies(Store& store, bool held);

}  // namespace perfsheriff
