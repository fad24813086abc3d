#pragma once

#include <functional>
#include <span>

#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/line.h"
#include "bot/tasks/bisect/searcher.h"

namespace perfsheriff::bisection {

// Searches a line whose good end may lack the benchmark. The build that adds it has changed
// nothing: it is noted and not blamed, and the line may be cut to start there. Throws Waiting.
Outcome search_main_line(Searcher& searcher, std::span<const Bench> benches,
                         std::span<const Target> targets, Line& line, Findings& findings,
                         const std::function<void(std::span<const Step>)>& on_proven = {});

}  // namespace perfsheriff::bisection
