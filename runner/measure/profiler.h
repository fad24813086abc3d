// Profiles a run: under Linux's `perf`, under Nsight Systems, or with the suite's `profile`
// command, which writes a trace. An error is recorded in the profile, and never fails the job.
//
// perf always samples `cpu-clock`. That event needs no hardware counters, which virtual machines
// lack, and each sample stands for a known time. Profiles hold times and not percentages, which
// would make an unchanged function look faster when another has slowed down.
//
// A sample with its call stack takes 16 KiB, so stacks are a second, slower event. The first run of
// a command in a job records none. It shows how much CPU time the command takes, which sets the
// rate of the later runs, and whether it runs Python, which adds py-spy to them.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "core/model/job.h"
#include "core/model/measurement.h"
#include "core/process/supervise.h"
#include "runner/workspace/command_environment.h"

namespace perfsheriff::runner {

// Whether the workload is profiled by its own `profile` command, which prints no results.
bool writes_trace(const Workload& workload);

// Profiles the runs of one job.
class Profiler {
 public:
  explicit Profiler(const CommandEnvironment& command_env) : command_env_(command_env) {}

  // Returns the launch under the workload's profiler. Throws if that is not installed.
  process::LaunchOptions wrap(process::LaunchOptions launch, const Workload& workload,
                              const BuildDirectory& build) const;

  // Reads the profile of a run that succeeded. `launch` is what `wrap` returned. Errors are
  // returned in Profile::failure.
  Profile read(const process::LaunchOptions& launch, const Workload& workload,
               const BuildDirectory& build, const CommandLogs& logs);

  // Call after a profiled run has failed. If that run recorded call stacks, which perf may refuse,
  // the command is profiled without them from now on, and this returns true: repeat the run.
  bool stop_recording_stacks(const Workload& workload, const BuildDirectory& build);

 private:
  // What the earlier runs of a command under perf have shown.
  struct Seen {
    double cpu_seconds = 0;
    double python_share = 0;  // Of the first run, in the interpreter's main loop.
    bool has_sources = false;
    bool records_stacks = true;
  };
  // The build's root, the suite, the cell and the number of wanted benchmarks.
  using CommandKey = std::tuple<fs::path, std::string, Cell, std::size_t>;

  static CommandKey key_of(const Workload& workload, const BuildDirectory& build) {
    return {build.root, workload.suite, workload.cell, workload.tests.size()};
  }
  Profile read_samples(const process::LaunchOptions& launch, const CommandKey& key,
                       const BuildDirectory& build, const CommandLogs& logs);
  fs::path directory() const { return command_env_.output_file().parent_path(); }

  const CommandEnvironment& command_env_;
  std::map<CommandKey, Seen> seen_;
};

}  // namespace perfsheriff::runner
