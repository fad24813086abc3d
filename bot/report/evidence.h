// The parts of an issue below its summary. Each is Markdown, or empty if it has nothing to say,
// and lists at most `rows` things, counting the rest.
#pragma once

#include <cstddef>
#include <string>

#include "bot/config/config.h"
#include "bot/report/findings.h"

namespace perfsheriff {

// The commits that cannot be told apart, without their authors.
std::string candidate_list(const Case& c, const Config& config, std::size_t rows);
std::string range_and_bisection(const Case& c, const Config& config, std::size_t rows);
std::string machine_and_versions(const Case& c, std::size_t rows);

}  // namespace perfsheriff
