#pragma once

#include <vector>

#include "bot/domain/case.h"

namespace perfsheriff {

// The name of the FactChange between the commits that two builds' own results name.
inline constexpr const char* kReportedCommit = "commit named by the results";

struct Ends {
  const Revision& before;
  const Revision& after;
};

// The two published versions to which a case without a culprit is narrowed, if any.
const VersionStep* version_step_of(const Case& c);

// The two nearest builds that are known to differ by the case's change. They point into the case.
Ends ends_of(const Case& c);

// The versions and the facts about the machine that differ: between those two builds, and else
// between the case's two nightlies.
std::vector<FactChange> differences_of(const Case& c);

// The packages, companions and submodules that two revisions pin differently.
std::vector<FactChange> pins_that_differ(const Revision& before, const Revision& after);
// The facts that differ, with "none" on the side that lacks one.
std::vector<FactChange> facts_that_differ(Facts before, Facts after);
// Adds those of `more` whose names are new.
void add_changes(std::vector<FactChange>& changes, const std::vector<FactChange>& more);

}  // namespace perfsheriff
