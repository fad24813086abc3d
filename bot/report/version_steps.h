#pragma once

#include <cstddef>
#include <string>

#include "bot/config/config.h"
#include "bot/domain/case.h"

namespace perfsheriff {

// What lies between the case's two published versions: the versions that were skipped, and the
// commits or the packages that may be the cause. Markdown, with at most `rows` in each list. Empty
// if the case has a culprit, or no such step.
std::string version_step_section(const Case& c, const Config& config, std::size_t rows);

}  // namespace perfsheriff
