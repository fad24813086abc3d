#pragma once

#include <string>

#include "bot/config/config.h"

namespace perfsheriff {

// Checks that the testbed's scheduler would accept a job, without starting one. Returns a line for
// the user, which is empty for a local testbed. Throws if the job would be rejected.
std::string probe_testbed(const Config& config, const TestbedConfig& testbed);

}  // namespace perfsheriff
