#pragma once

#include <string>

#include "bot/config/config.h"

namespace perfsheriff {

// One line on whether the testbed's scheduler would take a job, with none started. Throws if it
// would not. Empty for a local testbed.
std::string probe_testbed(const Config& config, const TestbedConfig& testbed);

}  // namespace perfsheriff
