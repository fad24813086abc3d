#include "runner/measure/profiler.h"

#include <algorithm>
#include <map>

#include <unistd.h>

#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/trace.h"
#include "core/process/process.h"
#include "core/process/supervise.h"
#include "runner/measure/output.h"

namespace perfsheriff {
namespace {

// Not a round number, which could run in lockstep with a timer in the program.
constexpr const char* kFrequency = "--freq=2999";
constexpr const char* kLargestRecording = "--max-size=2G";
constexpr Duration kReportTimeout = 10min;
constexpr double kNanosecond = 1e-9;

// The variables that perf changes for its child, or that we change for perf. They are restored for
// the command: with perf's directory first on PATH, a suite would run the system's python and not
// its build's. perf itself gets our values, since it must load nothing from the build.
constexpr auto kChangedVariables =
    names("PATH", "PREFIX", "PERF_BUILDID_DIR", "PERF_CONFIG", "DEBUGINFOD_URLS", "LD_AUDIT",
          "LD_LIBRARY_PATH", "LD_PRELOAD");
// CAP_SYS_ADMIN, CAP_SETPCAP and CAP_PERFMON, which older versions of setpriv know by number only.
constexpr const char* kDropProfilerRights = "--bounding-set=-sys_admin,-setpcap,-cap_38";

// Removes the suffix that a compiler adds to distinguish copies of a function, as in "f.isra.0",
// "f() [clone .cold]" and "f::h0123…".
std::string_view without_suffix(std::string_view symbol) {
  constexpr std::size_t kRustHash = 19;
  for (const char* suffix :
       {" [clone ", ".isra.", ".constprop.", ".part.", ".cold", ".llvm.", ".lto_priv."}) {
    symbol = symbol.substr(0, symbol.find(suffix, 1));
  }
  const std::size_t hash = symbol.rfind("::h");
  const bool hashed = hash != std::string_view::npos && hash + kRustHash == symbol.size() &&
                      is_hex(symbol.substr(hash + 3));
  return hashed ? symbol.substr(0, hash) : symbol;
}

// `symbol` is "[.] name", or "[k] name" in the kernel.
std::string entry_name(std::string_view library, std::string_view symbol) {
  const bool in_kernel = symbol.starts_with("[k]");
  symbol = trim(symbol.substr(std::min<std::size_t>(3, symbol.size())));
  // Group unnamed code by library: addresses differ between builds, and JIT code is named by its
  // PID.
  if (symbol.starts_with("0x") || symbol.find_first_not_of('0') == std::string_view::npos) {
    if (library.starts_with("[JIT]") || library.starts_with("perf-")) library = "[JIT]";
    return fmt::format("{} (no symbols)", in_kernel ? "[kernel]" : library);
  }
  return fmt::format("{}{}", without_suffix(symbol), in_kernel ? " [kernel]" : "");
}

// A trace is parsed in memory, which takes about twice its size.
constexpr std::size_t kLargestTrace = std::size_t{2} << 30;
// Each run's profile is stored, so limit it. Further entries are too small to explain anything.
constexpr std::size_t kMaxProfileEntries = 1'000;
constexpr std::size_t kLongestName = 500;

std::vector<ProfileEntry> read_traces(const CommandEnvironment& command_env) {
  std::vector<ProfileEntry> entries;
  const std::vector<OutputFile> files = list_output_files(command_env);
  if (files.empty()) throw give_up("the `profile` command wrote no trace to $PERFSHERIFF_OUTPUT");
  for (const OutputFile& file : files) {
    std::ranges::move(read_trace(read_output_file(file, kLargestTrace), file.origin),
                      std::back_inserter(entries));
  }
  return entries;
}

// Merges entries with the same name and shapes, and sorts them, largest first. Those beyond the
// limit are summed into one unnamed entry.
std::vector<ProfileEntry> aggregate_entries(const std::vector<ProfileEntry>& entries) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> indexes;
  std::vector<ProfileEntry> merged;
  for (const ProfileEntry& entry : entries) {
    const std::pair key{first_bytes(entry.name, kLongestName),
                        first_bytes(entry.shapes, kLongestName)};
    const auto [index, is_new] = indexes.try_emplace(key, merged.size());
    if (is_new) merged.push_back({std::string(key.first), std::string(key.second)});
    ProfileEntry& sum = merged[index->second];
    sum.self_seconds += entry.self_seconds;
    if (entry.calls) sum.calls = sum.calls.value_or(0) + *entry.calls;
  }
  std::ranges::stable_sort(merged, std::greater(), &ProfileEntry::self_seconds);
  if (merged.size() <= kMaxProfileEntries) return merged;
  ProfileEntry rest;
  for (; merged.size() >= kMaxProfileEntries; merged.pop_back()) {
    rest.self_seconds += merged.back().self_seconds;
  }
  merged.push_back(rest);
  return merged;
}

}  // namespace

LaunchOptions wrap_in_perf(LaunchOptions launch, const fs::path& data) {
  const std::optional<fs::path> perf = find_program("perf");
  if (!perf) {
    throw give_up(
        "`perf` is not installed on this machine. It is in linux-perf on Debian, and in "
        "linux-tools-generic on Ubuntu");
  }
  std::vector<std::string> arguments{*perf,
                                     "record",
                                     "--event=cpu-clock",
                                     kFrequency,
                                     kLargestRecording,
                                     "--no-buildid",
                                     "--no-buildid-cache",
                                     "--no-bpf-event",
                                     "--output=" + data.string(),
                                     "--"};
  // As root, perf needs capabilities that would allow a sandbox escape, so its child drops them.
  const std::optional<fs::path> setpriv = find_program("setpriv");
  if (launch.sandbox && setpriv && ::geteuid() == 0 && !launch.confinement.account) {
    launch.sandbox->for_profiler = true;
    arguments.insert(arguments.end(), {*setpriv, kDropProfilerRights});
  }
  arguments.push_back(find_program("env").value_or("/usr/bin/env"));
  for (const std::string_view name : kChangedVariables) {
    arguments.push_back(fmt::format("--unset={}", name));
  }
  for (const auto& [name, value] : launch.environment) {
    if (std::ranges::count(kChangedVariables, name) > 0) arguments.push_back(name + "=" + value);
  }
  launch.arguments.insert(launch.arguments.begin(), arguments.begin(), arguments.end());
  for (const std::string_view name : kChangedVariables) {
    launch.environment.erase(std::string(name));
    std::string ours = read_variable(std::string(name));
    if (!ours.empty()) launch.environment[std::string(name)] = std::move(ours);
  }
  launch.environment["PERF_CONFIG"] = "/dev/null";
  launch.environment["DEBUGINFOD_URLS"] = "";
  return launch;
}

std::vector<ProfileEntry> read_recording(LaunchOptions recorded, const fs::path& data,
                                         const fs::path& log) {
  recorded.arguments = {recorded.arguments.front(),
                        "report",
                        "--input=" + data.string(),
                        "--stdio",
                        "--quiet",
                        "--field-separator=\t",
                        "--fields=period,dso,symbol",
                        "--sort=dso,symbol"};
  if (recorded.sandbox) recorded.sandbox->for_profiler = false;
  recorded.environment["LC_ALL"] = "C";
  const SupervisedResult ending =
      supervise(recorded, {.timeout = kReportTimeout, .output_limit = kOutputLimit, .log = log});
  if (!ending.failure.empty()) throw give_up("`perf report` {}", ending.failure);
  std::vector<ProfileEntry> entries = read_perf_report(ending.out);
  if (entries.empty()) throw give_up("`perf` took no sample. Let the benchmark run for longer");
  return entries;
}

std::vector<ProfileEntry> read_perf_report(std::string_view report) {
  std::vector<ProfileEntry> entries;
  for (const std::string_view line : Lines(report)) {
    const std::vector<std::string_view> fields = split(line, '\t');
    const auto period = fields.size() < 3 ? std::nullopt : parse_number(trim(fields[0]));
    if (!period || *period <= 0) continue;
    entries.push_back({.name = entry_name(trim(fields[1]), trim(fields[2])),
                       .self_seconds = *period * kNanosecond});
  }
  return entries;
}

bool writes_trace(const Workload& workload) { return workload.profile != "perf"; }

fs::path perf_data_file(const CommandEnvironment& command_env) {
  return command_env.output_file().parent_path() / "perf.data";
}

Profile read_profile(const Workload& workload, const CommandEnvironment& command_env,
                     const LaunchOptions& launch, const fs::path& log) {
  try {
    return {aggregate_entries(writes_trace(workload)
                                  ? read_traces(command_env)
                                  : read_recording(launch, perf_data_file(command_env), log))};
  } catch (const Error& error) {
    return {.failure = error.what()};
  } catch (const std::bad_alloc&) {
    return {.failure = "the trace does not fit in memory. Trace fewer iterations"};
  }
}

}  // namespace perfsheriff
