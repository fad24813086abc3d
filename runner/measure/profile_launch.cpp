#include "runner/measure/profile_launch.h"

#include <algorithm>

#include <unistd.h>

#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/formats/samples.h"
#include "core/process/process.h"

namespace perfsheriff::runner {
namespace {

constexpr const char* kLargestRecording = "--max-size=2G";
// perf copies this many bytes of the stack for each sample, and unwinds them later from the
// binary's .eh_frame. So the code needs neither frame pointers nor debug information.
constexpr const char* kCallGraph = "--call-graph=dwarf,16384";

// The variables that perf changes for its child, or that we change for perf. They are restored for
// the command: with perf's directory first on PATH, a suite would run the system's python and not
// its build's. perf itself gets our values, since it must load nothing from the build.
constexpr auto kChangedVariables =
    names("PATH", "PREFIX", "PERF_BUILDID_DIR", "PERF_CONFIG", "DEBUGINFOD_URLS", "LD_AUDIT",
          "LD_LIBRARY_PATH", "LD_PRELOAD");
// CAP_SYS_ADMIN, CAP_SETPCAP and CAP_PERFMON, which older versions of setpriv know by number only.
constexpr const char* kDropProfilerRights = "--bounding-set=-sys_admin,-setpcap,-cap_38";

// py-spy and nsys print among their child's results, and py-spy drops its exit status. So an inner
// script saves both, and an outer one gives them back. In each script, $0 is the directory.
constexpr const char* kSaveOutput = R"("$@" > "$0/stdout"; echo $? > "$0/status")";
constexpr const char* kRestoreOutput = R"sh("$@" > "$0/profiler.log"
[ -s "$0/status" ] || { cat "$0/profiler.log" >&2; exit 1; }
cat "$0/stdout"
exit "$(< "$0/status")")sh";

// py-spy gives up unless its child is Python from the start, and a command may reach Python late.
// So its child is a Python that waits until py-spy reports that it samples, and then runs the
// command. $1 is py-spy, $2 its rate and $3 its file.
constexpr const char* kRunPySpy = R"(
python=$(python3 -I -S -c 'import sys; print(sys.executable)') &&
  "$1" record --rate "$2" --output "$0/$3" --format raw --subprocesses --nonblocking --nolineno \
    --full-filenames -- "$python" -I -S -c '
import os, subprocess, sys, time
for attempt in range(1000):
    if os.path.getsize(sys.argv[1]):
        sys.exit(subprocess.call(sys.argv[2:]))
    time.sleep(0.01)' "$0/profiler.log" "${@:4}"
[ -e "$0/stdout" ] || "${@:4}")";

void prepend(process::LaunchOptions& launch, const std::vector<std::string>& arguments) {
  launch.arguments.insert(launch.arguments.begin(), arguments.begin(), arguments.end());
}

std::vector<std::string> bash_script(const char* script, const fs::path& directory) {
  return {process::find_program("bash").value_or("/bin/bash"),
          "--noprofile",
          "--norc",
          "-c",
          script,
          directory};
}

process::LaunchOptions with_own_output(process::LaunchOptions launch, const fs::path& directory,
                                       const std::vector<std::string>& profiler) {
  prepend(launch, bash_script(kSaveOutput, directory));
  prepend(launch, profiler);
  prepend(launch, bash_script(kRestoreOutput, directory));
  return launch;
}

}  // namespace

process::LaunchOptions under_perf(process::LaunchOptions launch, const fs::path& directory,
                                  const PerfRates& rates) {
  const std::optional<fs::path> perf = process::find_program("perf");
  if (!perf) {
    throw give_up(
        "`perf` is not installed on this machine. It is in linux-perf on Debian, and in "
        "linux-tools-generic on Ubuntu");
  }
  std::vector<std::string> arguments{
      *perf, "record", fmt::format("--event=cpu-clock/freq={},call-graph=no/", rates.self_times)};
  if (rates.stacks) {
    arguments.push_back(
        fmt::format("--event=cpu-clock/freq={},name={}/", *rates.stacks, formats::kStackEvent));
    arguments.emplace_back(kCallGraph);
  }
  arguments.insert(arguments.end(),
                   {kLargestRecording, "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
                    "--output=" + (directory / kPerfFile).string(), "--"});
  // As root, perf needs capabilities that would allow a sandbox escape, so its child drops them.
  const std::optional<fs::path> setpriv = process::find_program("setpriv");
  if (launch.sandbox && setpriv && ::geteuid() == 0 && !launch.confinement.account) {
    launch.sandbox->for_profiler = true;
    arguments.insert(arguments.end(), {*setpriv, kDropProfilerRights});
  }
  arguments.push_back(process::find_program("env").value_or("/usr/bin/env"));
  for (const std::string_view name : kChangedVariables) {
    arguments.push_back(fmt::format("--unset={}", name));
  }
  for (const auto& [name, value] : launch.environment) {
    if (std::ranges::count(kChangedVariables, name) > 0) arguments.push_back(name + "=" + value);
  }
  prepend(launch, arguments);
  for (const std::string_view name : kChangedVariables) {
    launch.environment.erase(std::string(name));
    std::string ours = read_variable(std::string(name));
    if (!ours.empty()) launch.environment[std::string(name)] = std::move(ours);
  }
  launch.environment["PERF_CONFIG"] = "/dev/null";
  launch.environment["DEBUGINFOD_URLS"] = "";
  return launch;
}

process::LaunchOptions under_py_spy(process::LaunchOptions launch, const fs::path& directory,
                                    const fs::path& py_spy) {
  // py-spy looks at each process once. So keep bash from becoming its last command through `exec`.
  launch.arguments.back() += "\nexit";
  std::vector<std::string> profiler = bash_script(kRunPySpy, directory);
  profiler.insert(profiler.end(), {py_spy, std::to_string(kPythonRate), kPySpyFile});
  return with_own_output(std::move(launch), directory, profiler);
}

process::LaunchOptions under_nsys(process::LaunchOptions launch, const fs::path& directory) {
  const std::optional<fs::path> nsys = process::find_program("nsys");
  if (!nsys) {
    throw give_up("`nsys` is not on this machine's PATH. It comes with NVIDIA's Nsight Systems");
  }
  // Only CUDA's own activity is traced, which needs no privileges and leaves the clocks alone. By
  // default, a CUDA graph would hide its kernels.
  return with_own_output(std::move(launch), directory,
                         {*nsys, "profile", "--trace=cuda", "--cuda-graph-trace=node",
                          "--sample=none", "--cpuctxsw=none", "--wait=primary", "--export=sqlite",
                          "--output=" + (directory / kNsysFile).replace_extension().string()});
}

}  // namespace perfsheriff::runner
