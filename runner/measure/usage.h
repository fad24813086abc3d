// Takes the figures of a run that a suite's `measure` requests (core/model/usage.h). Memory and CPU
// time cost nothing, so every run has them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/model/job.h"
#include "runner/host/nvml.h"
#include "runner/workspace/build_directory.h"

namespace perfsheriff::runner {

// Throws if the workload requests a figure that this machine, or one of its GPUs, cannot count.
void require_counters(const Workload& workload, std::span<const Gpu> gpus);

// The joules that these GPUs have used so far. Unset if there is none, or one does not say.
std::optional<double> total_energy(std::span<const Gpu> gpus);

// The total size of the files that match the workload's `binaries`, in the checkout or the prefix.
// Unset, with a warning, if none does.
std::optional<std::uint64_t> size_of_binaries(const BuildDirectory& build,
                                              const Workload& workload);

}  // namespace perfsheriff::runner
