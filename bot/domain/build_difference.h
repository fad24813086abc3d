// The words for two builds of one commit that differ. Each is plain text, in whole sentences.
#pragma once

#include <string>

#include "bot/domain/bisection.h"

namespace perfsheriff {

std::string reason_for_dependency(const BuildDifference& difference);
std::string reason_for_unstable_build(const BuildDifference& difference);

}  // namespace perfsheriff
