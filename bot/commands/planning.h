// From what a command names to the task that measures it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bot/commands/errand.h"
#include "bot/domain/threads.h"

namespace perfsheriff {

// A branch, a tag or a commit. `ancestor` is as RevisionQuestion's.
NamedRevision revision_named(const Errand& errand, const std::string& name,
                             const std::string& ancestor = {});
// A pull request's head as it was when the order was written, with its merge base. Throws bad input
// if it may have moved since: what the maintainer has read is all that may run.
NamedRevision head_of(const Errand& errand, std::int64_t pull_request,
                      const std::string& ancestor = {});

// A task on the testbed, the suite and the variant that the command names, else on `usual_testbed`
// or the first that will do. Narrows `focus` likewise. The request is the caller's to fill in.
// Foreign code gets only a testbed with an account of its own.
Task plan_task(const Errand& errand, Focus& focus, bool foreign,
               const std::string& usual_testbed = {});

// What the case is about.
Focus focus_on(const Case& c);

}  // namespace perfsheriff
