// Changes the machine, only ever when a person asks for it. What was there before is written down
// first, under /run: a reboot forgets both the settings and the note.
#pragma once

#include <string>
#include <vector>

#include "runner/host/health.h"

namespace perfsheriff {

// One attempt to change a setting, described for the user.
struct TuningStep {
  std::string change;
  std::string failure;  // Empty if it succeeded.
};

// The settings' values from before tuning.
struct SavedSettings {
  std::vector<HostSetting> before;  // In the order in which they were changed.
};

// tune_host() applies the findings' settings, and restore_host() undoes them. The old values are
// first saved under /run, so a reboot clears both the settings and the saved values. Both throw if
// they cannot write that file.
std::vector<TuningStep> tune_host(const Host& host, const std::vector<Gpu>& gpus,
                                  const std::vector<HostFinding>& findings);
std::vector<TuningStep> restore_host(const Host& host, const std::vector<Gpu>& gpus);

// Whether tune_host() has changed this setting, and it has not been restored.
bool is_tuned(const Host& host, HostSetting::Kind kind, const std::string& target);

}  // namespace perfsheriff
