#include "runner/job.h"

#include <algorithm>
#include <set>

#include <unistd.h>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/model/state_directory.h"
#include "core/process/tree.h"
#include "runner/code/inspector.h"
#include "runner/host/fingerprint.h"
#include "runner/host/health.h"
#include "runner/measure/measurer.h"
#include "runner/workspace/build_directory.h"
#include "runner/workspace/command_environment.h"

namespace perfsheriff::runner {
namespace {

void apply_entry(JournalEntry entry, JobResult& result) {
  if (entry.run) result.runs.push_back(std::move(*entry.run));
  if (!entry.build) return;
  // A build appears twice if it was evicted between two starts of the runner. The last entry
  // counts.
  const std::size_t index = entry.build->build;
  std::erase_if(result.builds, [&](const BuildOutcome& one) { return one.build == index; });
  if (entry.build->status != Status::Ok) {
    std::erase_if(result.runs, [&](const Run& run) { return run.build == index; });
  }
  result.builds.push_back(std::move(*entry.build));
}

constexpr int kFailure = 3;

// Masks secrets in what was read from a command's result files. Its log is masked as it is written.
Run without_secrets(Run run) {
  run.reason = redact(run.reason);
  run.profile.failure = redact(run.profile.failure);
  for (auto& [name, value] : run.results.environment) value = redact(value);
  for (Measurement& one : run.results.measurements) one.reason = redact(one.reason);
  return run;
}

// Makes a job's builds and takes its runs. Results are kept in the journal and not in memory, so
// that the process which forks each run stays small.
class JobRunner {
 public:
  JobRunner(const Job& job, const JobDirectory& directory, const Testbed& testbed,
            const Facts& fingerprint)
      : job_(job),
        directory_(directory),
        testbed_(testbed),
        command_env_(job, directory, testbed.account),
        builder_(job, directory, command_env_, locks_, testbed.account,
                 toolchain_facts(fingerprint)) {
    for (const Workload& workload : job.workloads) {
      cores_ = std::max(cores_, testbed.cores.count_for(workload));
      gpus_ = std::max(gpus_, testbed.gpu_count_for(workload));
    }
  }

  void run(JobResult& result) {
    const std::vector<RunId> runs = build_all();
    result.kept_builds = builder_.kept_builds();
    if (job_.builds.empty()) return;
    const Build& build =
        job_.builds.at(runs.empty() ? 0 : std::ranges::min(runs, {}, &RunId::build).build);
    result.fingerprint.merge(job_tool_versions(
        job_, build, runs.empty() ? fs::path() : builder_.directory_for(build).source()));
    if (!runs.empty()) measure(runs, result);
    if (job_.compares_code) return compare_code(result);
    if (builder_.discard_layout_builds()) result.kept_builds = builder_.kept_builds();
  }

 private:
  void measure(const std::vector<RunId>& runs, JobResult& result) {
    const Lease lease(testbed_, locks_, cores_, gpus_);
    Measurer measurer(job_, directory_, testbed_, lease, builder_, command_env_);
    const auto canaries = [&] {
      if (!job_.canaries || !job_.machine.canaries) return;
      sample_canaries(lease, CommandLogs(directory_, "canaries").next(), result.canaries);
    };
    canaries();
    for (const RunId& id : runs) {
      const Run run = without_secrets(measurer.take(id));
      if (run.status != Status::Ok) throw_if_disk_full();
      append_to_journal(directory_.journal(), {.run = run});
    }
    canaries();
  }

  // The result is not in the journal, so a restarted runner compares again.
  void compare_code(JobResult& result) const {
    const JobResult done = recover_journal(directory_.journal());
    if (std::ranges::count(done.builds, Status::Ok, &BuildOutcome::status) != 2) return;
    // Disassembling would disturb another runner's runs, as building would.
    const FileDescriptor busy = locks_.enter(MachineUse::Building);
    result.code = compare_machine_code(job_, directory_, builder_, command_env_, done.runs);
  }

  // If the disk is full, a failed run says nothing about its commit.
  void throw_if_disk_full() const {
    for (const fs::path& directory : {job_.workspace, directory_.root}) {
      if (disk_is_full(directory)) throw try_again("the disk of {} is full", directory.string());
    }
  }

  // Makes or finds every build, and returns the runs that the journal does not have yet.
  std::vector<RunId> build_all() {
    const JobResult done = recover_journal(directory_.journal());
    std::set<std::size_t> built;
    for (std::size_t index = 0; index < job_.builds.size(); ++index) {
      const auto known = std::ranges::find(done.builds, index, &BuildOutcome::build);
      if (known != done.builds.end() && known->status != Status::Ok) continue;
      BuildOutcome outcome = builder_.provide(index);
      if (job_.lists_sources && outcome.status == Status::Ok) {
        outcome.compiled_sources =
            list_compiled_sources(builder_.directory_for(job_.builds[index]));
      }
      if (outcome.status == Status::Ok) built.insert(index);
      if (known == done.builds.end() || outcome.duration > 0s) {
        append_to_journal(directory_.journal(), {.build = outcome});
      }
    }
    std::set<RunId> taken;
    for (const Run& run : done.runs) taken.insert({run.round, run.workload, run.build});
    std::vector<RunId> runs = shuffled_rounds(job_);
    std::erase_if(runs,
                  [&](const RunId& id) { return !built.contains(id.build) || taken.contains(id); });
    return runs;
  }

  const Job& job_;
  const JobDirectory& directory_;
  const Testbed& testbed_;
  MachineLocks locks_;
  CommandEnvironment command_env_;
  Builder builder_;
  std::size_t cores_ = 1;
  std::size_t gpus_ = 0;
};

// The workspace of a job that names none, such as a pull request from a fork. It is deleted when
// the job ends.
fs::path temporary_workspace(const JobDirectory& directory) {
  return scratch_directory(directory) / "workspace";
}

void clean_up(const JobDirectory& directory) noexcept {
  try {
    remove_stale_shields(Host());
    remove_tree(scratch_directory(directory));
    fs::permissions(directory.root, fs::perms::owner_all);  // Revoke the testbed user's access.
  } catch (const std::exception& failure) {
    log::write(log::Level::Warning, failure.what());
  }
}

// Relative paths in a job start at the job's directory.
Job read_job(const JobDirectory& directory) {
  Job job = decode<Job>(read_file(directory.job()), directory.job().string());
  job.workspace =
      job.workspace.empty() ? temporary_workspace(directory) : directory.root / job.workspace;
  for (Repository& repository : job.repositories)
    repository.path = directory.root / repository.path;
  for (Repository& repository : job.submodules) repository.path = directory.root / repository.path;
  return job;
}

JobResult compute_result(const Job& job, const JobDirectory& directory) {
  JobResult result;
  try {
    const Testbed testbed(Host(), job.machine, find_gpus());
    result.fingerprint = read_fingerprint(testbed, job.workspace / "compilers");
    if (job.machine.strict) throw_if_unfit(check_host(testbed));
    JobRunner(job, directory, testbed, result.fingerprint).run(result);
  } catch (const std::exception& failure) {
    result.fault = to_failure(failure);
    log::error("{}", result.fault.message);
  }
  clean_up(directory);
  if (job.workspace == temporary_workspace(directory)) result.kept_builds.clear();
  JobResult done = recover_journal(directory.journal());
  result.builds = std::move(done.builds);
  result.runs = std::move(done.runs);
  return result;
}

}  // namespace

JobResult recover_journal(const fs::path& path) {
  JobResult result;
  if (!fs::exists(path)) return result;
  const std::string text = read_file(path);
  std::size_t valid_length = 0;
  try {
    for (std::size_t end = 0; (end = text.find('\n', valid_length)) != std::string::npos;
         valid_length = end + 1) {
      apply_entry(
          decode<JournalEntry>(text.substr(valid_length, end - valid_length), path.string()),
          result);
    }
  } catch (const Error& error) {
    log::warning("the rest of the journal is done again: {}", error.what());
  }
  if (valid_length < text.size()) fs::resize_file(path, valid_length);
  std::ranges::sort(result.builds, {}, &BuildOutcome::build);
  return result;
}

void append_to_journal(const fs::path& path, const JournalEntry& entry) {
  append_file(path, encode(entry) + "\n");
}

int run_job(const JobDirectory& directory) {
  const Job job = read_job(directory);
  const std::optional<FileLock> lock = try_claim_process_lock(directory.lock());
  if (!lock) log::info("another runner has the job in {}", directory.root.string());
  if (!lock || fs::exists(directory.result())) return 0;
  // Processes are left over only if all of an earlier runner's own were killed at once.
  if (fs::exists(directory.logs())) process::kill_processes_with_variable(job_marker(directory));
  make_private(directory.root);
  std::error_code reported_later;
  // Create it now, so that it is made private below.
  fs::create_directories(job.workspace, reported_later);
  if (!job.assets.state_dir.empty()) make_state_private(job.assets.state_dir);
  write_file(directory.pid(), std::to_string(::getpid()) + "\n");

  const auto work = [&] {
    try {
      write_file(directory.result(), encode(compute_result(job, directory)));
      return 0;
    } catch (const std::exception& failure) {
      log::error("{}", failure.what());
      return kFailure;
    }
  };
  return process::run_guarded(work, [&] { clean_up(directory); });
}

}  // namespace perfsheriff::runner
