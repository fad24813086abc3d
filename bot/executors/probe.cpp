#include "bot/executors/probe.h"

#include <algorithm>

#include "bot/executors/actions.h"
#include "bot/executors/parcel.h"
#include "bot/executors/slurm_queue.h"
#include "bot/github/actions.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// It asks for all that any job there may.
Job largest_job(const Config& config, const TestbedConfig& testbed) {
  Job job{.machine = testbed.machine};
  for (const SuiteConfig& suite : config.suites) {
    if (!suite.testbeds.empty() && std::ranges::count(suite.testbeds, testbed.name) == 0) continue;
    job.builds.push_back({suite.recipe});
    job.workloads.insert(job.workloads.end(), suite.workloads.begin(), suite.workloads.end());
  }
  return job;
}

std::string probe_slurm(const Job& job, const TestbedConfig& testbed) {
  Command sbatch = slurm::command_of({"sbatch", "--test-only", "--wrap=true"});
  const Duration limit = testbed.slurm.time_limit.value_or(1min);
  std::ranges::copy(slurm::resources_for(job, testbed.slurm, limit),
                    std::back_inserter(sbatch.arguments));
  sbatch.timeout = 1min;
  const Captured said = capture(sbatch);
  if (said.status == 0) return fmt::format("Slurm would take a job of {}", testbed.name);
  const std::string complaint = printable(replace_all(trim(said.err), "\n", "; "));
  throw Error(slurm::is_lasting_refusal(complaint) ? Error::Kind::BadInput : Error::Kind::TryAgain,
              fmt::format("Slurm would not take a job of {}: {}", testbed.name,
                          said.timed_out ? "no answer" : complaint));
}

std::string probe_actions(const Config& config, const Job& job, const TestbedConfig& testbed) {
  parcel_for(config, testbed, job);
  const GitHubConfig home = home_of_workflow(config, testbed);
  github::Client client(home, system_clock());
  github::Actions(client, home.repo).require_workflow(testbed.actions.workflow);
  return fmt::format("{} has the workflow {} for {}. Starting it takes `actions: write`", home.repo,
                     testbed.actions.workflow, testbed.name);
}

}  // namespace

std::string probe_testbed(const Config& config, const TestbedConfig& testbed) {
  if (testbed.executor == ExecutorKind::Local) return {};
  const Job job = largest_job(config, testbed);
  return testbed.executor == ExecutorKind::Slurm ? probe_slurm(job, testbed)
                                                 : probe_actions(config, job, testbed);
}

}  // namespace perfsheriff
