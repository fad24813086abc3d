// The charts that only a case's page has: its bisection, and its differential flame graphs. Both
// return data for templates/case.html.
#pragma once

#include "bot/model/case.h"
#include "bot/web/view.h"

namespace perfsheriff::web {

// The search as one of the case's own series saw it. A range with several culprits has one
// bisection and a case for each, and those may be about different benchmarks.
View bisection_view(const Case& c);

// One for each of the case's profiles that has call stacks.
View::List flame_graphs(const Case& c);

}  // namespace perfsheriff::web
