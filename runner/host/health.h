// How fit a machine is for measuring. Looking changes nothing.
#pragma once

#include <string>
#include <vector>

#include "core/base/names.h"
#include "runner/host/testbed.h"

namespace perfsheriff {

enum class Fitness {
  Ok,       // The machine does not report it.
  Unknown,  // It may add noise.
  Advice,   // It shifts timings by itself. A `strict` testbed refuses to measure.
  Fault,    // It moves timings by itself. A strict testbed refuses to measure.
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

}  // namespace perfsheriff
