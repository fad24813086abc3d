// What the two builds of a comparison say of themselves: the packages that they hold, and the
// commits and versions that their results name.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/domain/task.h"
#include "bot/tasks/desk.h"

namespace perfsheriff {

struct Identities {
  std::vector<FactChange> versions;
  std::vector<std::string> warnings;  // Signs that a build measured is not the build meant.
};

// In each job, build 0 is `before` and build 1 is `after`.
Identities identities_of(std::span<const FinishedJob> jobs, const Revision& before,
                         const Revision& after);

}  // namespace perfsheriff
