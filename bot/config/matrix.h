// A suite's matrix, with `include` and `exclude` as in GitHub Actions, and `explain_only` for the
// cells that nightlies leave out.
#pragma once

#include <vector>

#include "bot/config/setting.h"
#include "core/model/job.h"

namespace perfsheriff {

// A copy of `base` for each cell. `cores`, as an axis or in an `include`, sets the cell's cores.
std::vector<Workload> expand_matrix(const Setting& matrix, const Workload& base);

// A number, or unset for "all".
std::optional<int> read_suite_cores(const Setting& cores);

}  // namespace perfsheriff
