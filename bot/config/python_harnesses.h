// How `perfsheriff init` installs a Python project, and runs its pytest or asv benchmarks.
#pragma once

#include <optional>

#include "bot/config/harnesses.h"
#include "bot/config/source_tree.h"

namespace perfsheriff {

std::optional<Harness> pytest_harness(const SourceTree& tree);
std::optional<Harness> asv_harness(const SourceTree& tree);

}  // namespace perfsheriff
