// Changes the machine, only ever when a person asks for it. What was there before is written down
// first, under /run: a reboot forgets both the settings and the note.
#pragma once

#include <string>
#include <vector>

#include "runner/host/health.h"

namespace perfsheriff {

// What a change came to, in words.
struct TuningStep {
  std::string change;
  std::string failure;  // Empty if it was made.
};

struct TuningNote {
  std::vector<Setting> before;  // In the order in which they were changed.
};

// Both throw if they may not write the note.
std::vector<TuningStep> tune(const Host& host, const std::vector<Gpu>& gpus,
                             const std::vector<Finding>& findings);
std::vector<TuningStep> restore(const Host& host, const std::vector<Gpu>& gpus);

bool is_tuned(const Host& host, Setting::Kind kind, const std::string& target);

}  // namespace perfsheriff
