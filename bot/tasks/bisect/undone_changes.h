// Matches a change with the later step that undoes it. A change that lands, is reverted and lands
// again makes three steps, and only the last one may be blamed.
#pragma once

#include <vector>

#include "bot/tasks/bisect/build_sequence.h"
#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

// Moves from the steps to `findings` the effects that a later step undoes, and those that undo
// them. Waits for the lookups that it needs.
void set_aside_undone(RangeSearch& searcher, const BuildSequence& sequence,
                      std::vector<ChangePoint>& steps, Findings& findings);

}  // namespace perfsheriff::bisection
