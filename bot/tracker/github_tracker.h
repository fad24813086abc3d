#pragma once

#include <memory>

#include "bot/tracker/tracker.h"

namespace perfsheriff {

std::unique_ptr<Tracker> make_github_tracker(const Config& config, Clock& clock);

}  // namespace perfsheriff
