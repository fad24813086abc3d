// The code task: it finds what changed in the machine code between two builds and, if the hot code
// has only moved, whether the change in speed is an effect of layout.
//
// 1. One job compares the two builds' machine code. If the suite has a profiler, two profiled runs
//    of each build first show which code is hot.
// 2. If that code has only moved, two more builds show whether PERFSHERIFF_LAYOUT_SEED has
//    any effect.
// 3. If it has, both sides are built and measured in more and more layouts, until the test in
//    bot/analysis/layout.h decides or the budget is spent.
//
// If a build or a run with a seed fails, its job is repeated with other seeds. A test that still
// cannot finish is Undecided, and then nobody is blamed.
#pragma once

#include <optional>
#include <span>

#include "bot/model/task.h"

namespace perfsheriff::tasks {

// The task that examines these changes, which are real and lead from `before` to `after`. It takes
// its testbed, budget, owner and priority from `base`, and those of its cells that hold a change.
//
// Unset if none is a change in speed, or if their suites have neither `binaries` nor a profiler
// that names binaries. Layouts are tested only if all are changes in speed, and share one build.
std::optional<Task> make_code_task(Task base, Revision before, Revision after,
                                   std::span<const ObservedChange> changes);

// What a code task that has ended found. If it failed or was cancelled, that is a remark, and
// the layout test that it was to run is Undecided.
CodeFinding finding_from(const Task& code_task);

}  // namespace perfsheriff::tasks
