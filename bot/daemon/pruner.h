// Keeps the state folder from growing for ever, by the configuration's `keep`. Builds are pruned by
// the runner, on whichever machine holds them.
#pragma once

#include "bot/daemon/workers.h"

namespace perfsheriff {

// Removes old job folders, downloads and runs, at its start and then every few hours. Each turn
// removes one thing, so that it delays neither a stop nor another writer.
Worker make_pruner(const Config& config, const World& world);

}  // namespace perfsheriff
