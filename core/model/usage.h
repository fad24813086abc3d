// The figures that the runner takes of a whole run, whatever its command prints. A suite chooses
// them with `measure`.
#pragma once

#include "core/base/names.h"

namespace perfsheriff {

enum class Usage { PeakMemory, GpuMemory, CpuTime, Instructions, GpuEnergy, BuildTime, BinarySize };
constexpr auto names_of(Usage) {
  return names("peak_memory", "gpu_memory", "cpu_time", "instructions", "gpu_energy", "build_time",
               "binary_size");
}

}  // namespace perfsheriff
