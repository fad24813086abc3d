#include "runner/measure/canaries.h"

#include <algorithm>
#include <numeric>

#include "core/base/log.h"
#include "core/formats/formats.h"
#include "core/process/process.h"
#include "core/process/supervise.h"
#include "core/process/withheld.h"
#include "runner/measure/output.h"

namespace perfsheriff {
namespace {

constexpr Duration kCanaryTimeout = 1s;
constexpr Duration kCanaryTimeoutWithGpu = 10s;  // CUDA takes seconds to start.

}  // namespace

void sample_canaries(const Lease& lease, const fs::path& log, std::vector<Measurement>& canaries) {
  const fs::path program = program_folder() / "perfsheriff-kernels";
  if (!fs::exists(program)) return;
  const std::vector<Gpu> gpus = lease.gpus(1);
  Launch launch{.arguments = {program, "--benchmark_filter=canary", "--benchmark_format=json"},
                .folder = "/",
                .environment = inheritable(current_environment()),
                .confinement = lease.confinement(lease.cores(1))};
  launch.confinement.account.reset();
  launch.environment.erase("OMP_NUM_THREADS");
  launch.environment["CUDA_VISIBLE_DEVICES"] = gpus.empty() ? "" : gpus[0].uuid();
  ProcessEnding ending =
      supervise(launch, {.timeout = gpus.empty() ? kCanaryTimeout : kCanaryTimeoutWithGpu,
                         .output_limit = kOutputLimit,
                         .log = log});
  if (!ending.failure.empty()) log::warning("the canaries' program {}", ending.failure);

  for (const Measurement& taken : salvage_results(std::move(ending.out)).measurements) {
    if (!taken.value || taken.metric != "time") continue;
    auto canary = std::ranges::find(canaries, taken.name, &Measurement::name);
    if (canary == canaries.end()) canary = canaries.insert(canary, {.name = taken.name});
    std::vector<double>& samples = canary->samples;
    samples.push_back(*taken.value);
    canary->value =
        std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
  }
}

}  // namespace perfsheriff
