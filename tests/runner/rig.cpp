#include "tests/runner/rig.h"

#include <gtest/gtest.h>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/process/linux.h"

namespace perfsheriff {

Rig::Rig()
    : repo(scratch / "repo"),
      job{.workspace = scratch / "workspace",
          .config_dir = scratch.path(),
          .repositories = {{"", repo.path()}}},
      environment{{"RIG", scratch.path()}, {"PERFSHERIFF_LOCK_DIR", scratch / "locks"}} {
  job.pass_env = {"RIG", "FAKE_NVML"};
  environment["HOME"] = scratch / "home";
  add_gpus(0);  // In place of any real ones.
}

Build& Rig::build(const std::string& command, const TestCommit& commit) {
  return job.builds.emplace_back(Build{{.command = command}, {.commit = repo.commit(commit)}});
}

Workload& Rig::workload(const std::string& command, const std::string& format) {
  return job.workloads.emplace_back(Workload{.suite = "ops", .command = command, .format = format});
}

void Rig::add_gpus(int count) {
  environment["FAKE_NVML"] = scratch.write("nvml/count", std::to_string(count)).parent_path();
  environment["LD_LIBRARY_PATH"] = program_directory() / "nvml";
}

JobDirectory Rig::submit() {
  const std::string name = fmt::format("job-{}/job.json", ++jobs_);
  return {scratch.write(name, encode(job)).parent_path()};
}

process::Command Rig::command(const JobDirectory& directory) const {
  process::Command command{
      .arguments = {program_directory() / "perfsheriff-runner", "run", directory.root},
      .environment = {{"CUDA_VISIBLE_DEVICES", std::nullopt},
                      {"CCACHE_DIR", std::nullopt},
                      {"CCACHE_DISABLE", std::nullopt}},
      .timeout = 5min};
  for (const auto& [name, value] : environment) command.environment[name] = value;
  return command;
}

Running Rig::start(const JobDirectory& directory) const {
  return {command(directory), directory.root / "runner.log"};
}

JobResult Rig::finish(const JobDirectory& directory) const {
  const process::CommandResult done = process::capture(command(directory));
  EXPECT_EQ(done.status, 0) << done.err;
  return decode<JobResult>(read_file(directory.result()));
}

JobResult Rig::run() {
  JobResult result = finish(submit());
  EXPECT_EQ(result.fault.message, "");
  return result;
}

std::string Rig::fault() { return finish(submit()).fault.message; }

std::string Rig::text(std::string_view name) const {
  return process::read_kernel_file(scratch / name).value_or("");
}

bool Rig::appears(std::string_view name) const {
  return eventually([&] { return !text(name).empty(); });
}

std::string print(const std::map<std::string, double>& seconds) {
  return fmt::format("echo '{}'", trim(figures(seconds)));
}

bool is_alive(const std::string& pid) {
  const std::string state = process::find_proc_field(
      process::read_kernel_file("/proc/" + pid + "/status").value_or(""), "State");
  return !pid.empty() && !state.empty() && !state.starts_with('Z');
}

}  // namespace perfsheriff
