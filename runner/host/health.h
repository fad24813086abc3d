// Checks a machine for causes of timing noise, and fixes those that a setting can fix. Settings
// change only when a person runs `perfsheriff doctor --tune` or `--restore`.
#pragma once

#include <string>
#include <vector>

#include "core/base/names.h"
#include "runner/host/testbed.h"

namespace perfsheriff::runner {

enum class Fitness {
  Ok,
  Unknown,  // The machine does not report it.
  Advice,   // It may add noise.
  Fault,    // It shifts timings by itself. A `strict` testbed refuses to measure.
};
constexpr auto names_of(Fitness) { return names("ok", "unknown", "advice", "fault"); }

// A value to write to a file below the host's root, or to a GPU setting.
struct HostSetting {
  enum class Kind { File, GpuPersistence, GpuClock };

  Kind kind = Kind::File;
  std::string target;  // The file's path, or the GPU's UUID.
  std::string value;
};
constexpr auto names_of(HostSetting::Kind) { return names("file", "gpu_persistence", "gpu_clock"); }

// The result of one check.
struct HostFinding {
  std::string check;
  Fitness status = Fitness::Ok;
  std::string detail;
  std::string remedy;
  std::vector<HostSetting> tuning;  // The settings that fix it, if no reboot is needed.
};

// Runs all checks. It changes nothing.
std::vector<HostFinding> check_host(const Testbed& testbed);
// Returns "tuned server", "untuned server", "laptop" or "virtual machine".
std::string classify_machine(const std::vector<HostFinding>& findings);
// Throws if any finding is a fault. The message lists each fault and its remedy.
void throw_if_unfit(const std::vector<HostFinding>& findings);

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

}  // namespace perfsheriff::runner
