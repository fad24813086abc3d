#include "bot/executors/probe.h"

#include <algorithm>

#include "bot/executors/actions.h"
#include "bot/executors/parcel.h"
#include "bot/executors/slurm_cluster.h"
#include "bot/executors/slurm_queue.h"
#include "bot/github/actions.h"
#include "bot/github/api.h"
#include "core/base/error.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// A job that asks for the most resources that any real job on the testbed may need.
Job largest_job(const Config& config, const TestbedConfig& testbed) {
  Job job{.machine = testbed.machine};
  for (const SuiteConfig& suite : config.suites) {
    if (!suite.testbeds.empty() && std::ranges::count(suite.testbeds, testbed.name) == 0) continue;
    job.builds.push_back({suite.recipe});
    job.rounds = std::max(job.rounds, suite.runs);
    job.workloads.insert(job.workloads.end(), suite.workloads.begin(), suite.workloads.end());
  }
  return job;
}

Captured test_submission(const Job& job, const SlurmConfig& config, Duration limit) {
  Command sbatch = slurm::make_command({"sbatch", "--test-only", "--wrap=true"});
  std::ranges::copy(slurm::resource_options(job, config, limit),
                    std::back_inserter(sbatch.arguments));
  sbatch.timeout = 1min;
  return capture(sbatch);
}

// Returns the time limit that a real job would end up with. --test-only cannot tell us: it accepts
// a limit that is too long for the partition, or for a QOS without DenyOnLimit, although the job
// would then wait forever.
Duration time_limit_to_test(const Job& job, const TestbedConfig& testbed) {
  const SlurmConfig& config = testbed.slurm;
  Duration limit = config.time_limit.value_or(slurm::max_job_duration(job));
  const auto keep_within = [&](std::string_view whose, std::optional<Duration> most) {
    if (!most || limit <= *most) return;
    limit = *most;
    if (!config.time_limit) return;
    throw bad_input("Slurm would not run a job of {}: its {} allows {}. Lower `time_limit`",
                    testbed.name, whose, format_duration(*most));
  };
  // A QOS may override the partition's limit.
  const auto names_qos = [](const std::string& option) { return option.starts_with("--qos="); };
  if (!config.time_limit || std::ranges::none_of(config.options, names_qos)) {
    keep_within("partition", slurm::partition_time_limit(config));
  }
  keep_within("QOS", slurm::qos_time_limit(config));
  return limit;
}

std::string probe_slurm(const Job& job, const TestbedConfig& testbed) {
  using slurm::Rejection;
  for (Duration limit = time_limit_to_test(job, testbed);;) {
    const Captured captured = test_submission(job, testbed.slurm, limit);
    if (captured.status == 0) {
      return fmt::format("Slurm would take a job of {}, with a time limit of {}", testbed.name,
                         format_duration(limit));
    }
    const std::string error_text = printable(replace_all(trim(captured.err), "\n", "; "));
    const Rejection rejection = slurm::parse_rejection(error_text);
    const std::optional<Duration> shorter =
        rejection == Rejection::TooLongForPolicy && !testbed.slurm.time_limit
            ? slurm::shorter_time_limit(testbed.slurm, limit, rejection)
            : std::nullopt;
    if (!shorter) {
      const bool may_pass =
          rejection == Rejection::Transient || rejection == Rejection::TooManyJobs;
      throw Error(may_pass ? Error::Kind::TryAgain : Error::Kind::BadInput,
                  fmt::format("Slurm would not take a job of {}: {}", testbed.name,
                              captured.timed_out ? "no answer" : error_text));
    }
    limit = *shorter;
  }
}

// On Enterprise Server, upload-artifact 4 and later fail, but only after the whole job has run.
void require_usable_upload(const GitHubConfig& home, const TestbedConfig& testbed) {
  constexpr std::string_view kUpload = "uses: actions/upload-artifact@v";
  if (!home.api_url.ends_with("/api/v3")) return;
  const std::string path = ".github/workflows/" + testbed.actions.workflow;
  const std::string text =
      github::Api(home, system_clock()).file(home.repo, path, testbed.actions.ref).value_or("");
  const std::size_t at = text.find(kUpload);
  if (at == std::string::npos || text.substr(at + kUpload.size()).starts_with('3')) return;
  throw bad_input(
      "{} of {} uses a version of actions/upload-artifact that Enterprise Server cannot run. "
      "Change "
      "it to v3.2.2",
      path, home.repo);
}

std::string probe_actions(const Config& config, const Job& job, const TestbedConfig& testbed) {
  make_payload(config, testbed, job);
  const GitHubConfig home = workflow_repository(config, testbed);
  github::Client client(home, system_clock());
  github::Actions(client, home.repo).require_workflow(testbed.actions.workflow);
  require_usable_upload(home, testbed);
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
