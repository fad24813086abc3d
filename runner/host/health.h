// How fit a machine is for measuring. Looking changes nothing.
#pragma once

#include <string>
#include <vector>

#include "core/base/names.h"
#include "runner/host/testbed.h"

namespace perfsheriff {

enum class Fitness {
  Ok,
  Unknown,  // The machine does not say.
  Advice,   // It adds noise, or may.
  Fault,    // It moves timings by itself. A strict testbed refuses to measure.
};
constexpr auto names_of(Fitness) { return names("ok", "unknown", "advice", "fault"); }

// A value for a file below the host's root, or for one of a GPU's switches.
struct Setting {
  enum class Kind { File, GpuPersistence, GpuClock };

  Kind kind = Kind::File;
  std::string target;  // The path, or the UUID.
  std::string value;
};
constexpr auto names_of(Setting::Kind) { return names("file", "gpu_persistence", "gpu_clock"); }

struct Finding {
  std::string check;
  Fitness status = Fitness::Ok;
  std::string detail;
  std::string remedy;
  std::vector<Setting> tuning;  // What mends it, where that takes no reboot.
};

std::vector<Finding> examine(const Testbed& testbed);
// "tuned server", "untuned server", "laptop" or "virtual machine".
std::string kind_of_machine(const std::vector<Finding>& findings);
// Throws, with each fault and its remedy.
void refuse_if_unfit(const std::vector<Finding>& findings);

}  // namespace perfsheriff
