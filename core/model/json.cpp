// The JSON form of jobs and their results, for `encode` and `decode` in core/base/codec.h. A field
// that is missing from its struct's list here is neither stored nor sent to the runner.
#include "core/base/json_fields.h"
#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff {

PERFSHERIFF_FIELDS(Measurement, name, metric, unit, better, status, value, samples, reason,
                   selector, identity)
PERFSHERIFF_FIELDS(Results, format, commit, environment, measurements)

PERFSHERIFF_FIELDS(Pin, name, commit)
PERFSHERIFF_FIELDS(PinFile, companion, in, file, pattern)
PERFSHERIFF_FIELDS(Overlay, commit, globs)
PERFSHERIFF_FIELDS(Package, name, version)
PERFSHERIFF_FIELDS(Revision, commit, version, companions, submodules, overlay, packages, revert,
                   copy, from_pin_files, pin_failure, layout_seed)
PERFSHERIFF_FIELDS(Recipe, command, setup, timeout, venv, incremental, env, install, commit_command,
                   index_url, files, submodules, pin_files)
PERFSHERIFF_FIELDS(Build, recipe, revision)

PERFSHERIFF_FIELDS(WantedTest, name, selector)
PERFSHERIFF_FIELDS(Workload, suite, cell, command, format, env, cores, gpus, timeout, memory, tests,
                   profile, explain_only, measure, binaries)
PERFSHERIFF_FIELDS(Machine, core_count, core_list, gpu_count, gpu_list, shield, strict, canaries,
                   user, sandbox, writable, readable)
PERFSHERIFF_FIELDS(BotAssets, state_dir, secret_files, read_only, holds_secret)
PERFSHERIFF_FIELDS(Repository, name, path, failure, failure_may_pass)
PERFSHERIFF_STORED_AS(Download, {"directory", "folder"})
PERFSHERIFF_FIELDS(Download, version, directory)
PERFSHERIFF_FIELDS(Job, builds, workloads, rounds, seed, canaries, profile, never_repeats,
                   hashes_reads, counts_instructions, compares_code, batch, id, machine, workspace,
                   config_dir, cache_size, keep_builds, needed_builds, repositories, submodules,
                   downloads, testbed, pass_env, foreign, assets, lists_sources)

PERFSHERIFF_FIELDS(LaunchSettings, registers, shared_bytes, grid, block)
PERFSHERIFF_FIELDS(ProfileEntry, name, shapes, calls, self_seconds, activity, binary, source,
                   launch)
PERFSHERIFF_FIELDS(CallNode, name, depth, seconds)
PERFSHERIFF_FIELDS(Profile, entries, failure, call_tree, python_call_tree, remark)
PERFSHERIFF_FIELDS(BuildOutcome, build, status, started, duration, reason, log, commit, packages,
                   tools, batch, made_at, made_in, compiled_sources)
PERFSHERIFF_FIELDS(Run, build, workload, round, status, reason, log, started, duration, disturbance,
                   peak_memory, peak_gpu_memory, cpu_time, instructions, gpu_energy, binary_size,
                   results, profile, earlier_runs, files_read)
PERFSHERIFF_FIELDS(CodeTraits, address, size, instructions, stack_accesses, vector_bits, divisions,
                   registers, spill_bytes, shared_bytes, load_bytes, double_instructions,
                   tensor_instructions)
PERFSHERIFF_FIELDS(CodeDifference, name, binary, architecture, change, hot, before, after,
                   new_calls, excerpt)
PERFSHERIFF_FIELDS(CodeComparison, functions, compared, changed, moved, overall, remarks)

// In result.json a failure is its message, with two flags beside it for its kind. Bad input has no
// flag, so it reads as a permanent failure.
void set_field(Json& object, const char* key, const Failure& failure) {
  set_field(object, key, failure.message);
  set_field(object, "fault_may_pass", failure.kind == Error::Kind::TryAgain);
  set_field(object, "machine_is_unfit", failure.kind == Error::Kind::UnfitMachine);
}

void read_field(const Json& object, const char* key, Failure& failure) {
  bool may_pass = false;
  bool unfit = false;
  read_field(object, key, failure.message);
  read_field(object, "fault_may_pass", may_pass);
  read_field(object, "machine_is_unfit", unfit);
  failure.kind = may_pass ? Error::Kind::TryAgain
                 : unfit  ? Error::Kind::UnfitMachine
                          : Error::Kind::GiveUp;
}

PERFSHERIFF_FIELDS(JobResult, builds, runs, fingerprint, canaries, code, kept_builds, fault)

PERFSHERIFF_CODEC(Facts)
PERFSHERIFF_CODEC(Revision)
PERFSHERIFF_CODEC(Build)
PERFSHERIFF_CODEC(Job)
PERFSHERIFF_CODEC(BuildOutcome)
PERFSHERIFF_CODEC(Run)
PERFSHERIFF_CODEC(JobResult)

}  // namespace perfsheriff
