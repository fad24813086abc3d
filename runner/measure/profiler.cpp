#include "runner/measure/profiler.h"

#include <algorithm>
#include <numeric>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/formats/samples.h"
#include "core/formats/trace.h"
#include "core/model/profile.h"
#include "core/process/process.h"
#include "runner/measure/output.h"
#include "runner/measure/profile_launch.h"
#include "runner/measure/profile_sources.h"

namespace perfsheriff::runner {
namespace {

constexpr Duration kToolTimeout = 10min;
// A trace is parsed in memory, which takes about twice its size.
constexpr std::size_t kLargestTrace = std::size_t{2} << 30;
// Each run's profile is stored, so limit it. Further entries are too small to explain anything.
constexpr std::size_t kMaxProfileEntries = 1'000;
constexpr std::size_t kMaxCallNodes = 1'000;

// The most samples that a run should take. The stacks then fill 50 MB, and unwind in a second.
constexpr double kWantedStacks = 3'000;
constexpr double kWantedSelfSamples = 300'000;
// At a higher rate, stacks would overflow perf's buffer while the benchmark holds their core.
constexpr int kHighestStackRate = 499;

// Shares of a run in the interpreter's main loop. A script that only starts a program stays below
// the first. Above the second, Python's functions are missed.
constexpr double kRunsPython = 0.005;
constexpr double kRunsMuchPython = 0.05;

PerfRates rates_for(double cpu_seconds) {
  const auto rate = [&](double samples, int highest) {
    return static_cast<int>(std::min<double>(samples / cpu_seconds, highest)) | 1;
  };
  return {rate(kWantedSelfSamples, PerfRates().self_times), rate(kWantedStacks, kHighestStackRate)};
}

double total_seconds(const std::vector<ProfileEntry>& entries) {
  return std::transform_reduce(entries.begin(), entries.end(), 0.0, std::plus(),
                               [](const ProfileEntry& entry) { return entry.self_seconds; });
}

// Merges entries with the same name and shapes, and sorts them, largest first. Those beyond the
// limit are summed into one unnamed entry.
std::vector<ProfileEntry> aggregate_entries(std::vector<ProfileEntry> entries) {
  std::map<std::pair<std::string, std::string>, std::size_t> indexes;
  std::vector<ProfileEntry> merged;
  for (ProfileEntry& entry : entries) {
    entry.name.resize(first_bytes(entry.name, kLongestProfileName).size());
    entry.shapes.resize(first_bytes(entry.shapes, kLongestProfileName).size());
    const auto [index, is_new] = indexes.try_emplace({entry.name, entry.shapes}, merged.size());
    if (is_new) {
      merged.push_back(std::move(entry));
    } else {
      merge_into(merged[index->second], entry);
    }
  }
  std::ranges::stable_sort(merged, std::greater(), &ProfileEntry::self_seconds);
  if (merged.size() <= kMaxProfileEntries) return merged;
  ProfileEntry rest{.activity = merged.back().activity};
  for (; merged.size() >= kMaxProfileEntries; merged.pop_back()) {
    rest.self_seconds += merged.back().self_seconds;
  }
  merged.push_back(rest);
  return merged;
}

// A file that a profiler wrote. It ran beside measured code, so no symlink is followed.
std::optional<OutputFile> profiler_file(const fs::path& directory, const char* name) {
  if (!fs::exists(fs::symlink_status(directory / name))) return std::nullopt;
  return OutputFile{.path = directory / name,
                    .origin = name,
                    .target = fs::canonical(directory.parent_path()) / directory.filename() / name};
}

Profile read_traces(const std::vector<OutputFile>& files, const BuildDirectory& build) {
  std::vector<ProfileEntry> entries;
  for (const OutputFile& file : files) {
    std::ranges::move(formats::read_trace(read_output_file(file, kLargestTrace), file.origin),
                      std::back_inserter(entries));
  }
  entries = aggregate_entries(std::move(entries));
  for (ProfileEntry& entry : entries) {
    if (!entry.binary.empty()) entry.binary = binary_in_build(build.source() / entry.binary, build);
  }
  return {std::move(entries)};
}

// Runs programs under the recorded command's account and sandbox, since measured code could have
// written the files that they read.
ToolRunner tools_beside(process::LaunchOptions recorded, const CommandLogs& logs) {
  if (recorded.sandbox) recorded.sandbox->for_profiler = false;
  recorded.environment["LC_ALL"] = "C";
  return [recorded = std::move(recorded), logs](std::vector<std::string> arguments) {
    process::LaunchOptions launch = recorded;
    launch.arguments = std::move(arguments);
    process::SupervisedResult ending = process::supervise(
        launch, {.timeout = kToolTimeout, .output_limit = kOutputLimit, .log = logs.next()});
    if (!ending.failure.empty()) {
      throw give_up("`{} {}` {}", fs::path(launch.arguments[0]).filename().string(),
                    launch.arguments[1], ending.failure);
    }
    return std::move(ending.out);
  };
}

// Returns an entry without time for each function of the tree that is in the build.
std::vector<ProfileEntry> locate_functions(const std::vector<CallNode>& tree,
                                           const std::map<std::string, formats::CodePlace>& places,
                                           const BuildDirectory& build, const ToolRunner* run) {
  std::map<std::string, std::map<std::string, std::uint64_t>> by_binary;
  for (const CallNode& node : tree) {
    const auto place = places.find(node.name);
    if (place != places.end()) by_binary[place->second.binary][node.name] = place->second.offset;
  }
  std::vector<ProfileEntry> entries;
  for (const auto& [path, functions] : by_binary) {
    const std::string binary = binary_in_build(path, build);
    if (binary.empty()) continue;
    std::vector<std::uint64_t> offsets;
    for (const auto& [name, offset] : functions) offsets.push_back(offset);
    std::map<std::uint64_t, std::string> files;
    try {
      if (run != nullptr) files = source_files(path, offsets, *run);
    } catch (const Error& error) {
      log::warning("the profile names no source files of {}: {}", binary, error.what());
    }
    for (const auto& [name, offset] : functions) {
      entries.push_back(
          {.name = name, .binary = binary, .source = source_in_checkout(files[offset], build)});
    }
  }
  return entries;
}

// Returns false if py-spy missed the Python that perf saw.
bool add_python(Profile& profile, const formats::PerfReport& report, const fs::path& directory,
                const BuildDirectory& build) {
  const std::optional<OutputFile> file = profiler_file(directory, kPySpyFile);
  if (!file) return false;
  formats::PythonStacks python =
      formats::read_py_spy(read_output_file(*file, kOutputLimit), 1.0 / kPythonRate,
                           [&](std::string_view path) { return source_in_checkout(path, build); });
  const double sampled = total_seconds(python.entries);
  if (sampled <= report.interpreter_seconds / 2) return false;
  // py-spy also counts the time in which a thread waits for its core, which perf does not.
  const double factor = std::min(1.0, report.python_seconds / sampled);
  for (ProfileEntry& entry : python.entries) entry.self_seconds *= factor;
  std::ranges::move(aggregate_entries(std::move(python.entries)),
                    std::back_inserter(profile.entries));
  profile.python_call_tree = python.calls.tree(kMaxCallNodes);
  for (CallNode& node : profile.python_call_tree) node.seconds *= factor;
  return true;
}

}  // namespace

bool writes_trace(const Workload& workload) {
  return workload.profile != "perf" && workload.profile != "cuda";
}

process::LaunchOptions Profiler::wrap(process::LaunchOptions launch, const Workload& workload,
                                      const BuildDirectory& build) const {
  if (writes_trace(workload)) return launch;
  if (workload.profile == "cuda") return under_nsys(std::move(launch), directory());
  const auto seen = seen_.find(key_of(workload, build));
  if (seen == seen_.end()) return under_perf(std::move(launch), directory(), {});
  const std::optional<fs::path> py_spy = process::find_program("py-spy");
  if (py_spy && seen->second.python_share > kRunsPython) {
    launch = under_py_spy(std::move(launch), directory(), *py_spy);
  }
  PerfRates rates = rates_for(seen->second.cpu_seconds);
  if (!seen->second.records_stacks) rates.stacks.reset();
  return under_perf(std::move(launch), directory(), rates);
}

bool Profiler::stop_recording_stacks(const Workload& workload, const BuildDirectory& build) {
  const auto seen = seen_.find(key_of(workload, build));
  if (seen == seen_.end() || !std::exchange(seen->second.records_stacks, false)) return false;
  log::warning("a run of {} failed with call stacks, so it is profiled without", workload.suite);
  return true;
}

Profile Profiler::read(const process::LaunchOptions& launch, const Workload& workload,
                       const BuildDirectory& build, const CommandLogs& logs) {
  try {
    if (workload.profile == "perf") {
      return read_samples(launch, key_of(workload, build), build, logs);
    }
    if (workload.profile == "cuda") {
      const std::optional<OutputFile> file = profiler_file(directory(), kNsysFile);
      if (!file) throw give_up("`nsys` wrote no export");
      return read_traces({*file}, build);
    }
    const std::vector<OutputFile> files = list_output_files(command_env_);
    if (files.empty()) throw give_up("the `profile` command wrote no trace to $PERFSHERIFF_OUTPUT");
    return read_traces(files, build);
  } catch (const Error& error) {
    return {.failure = error.what()};
  } catch (const std::bad_alloc&) {
    return {.failure = "the trace does not fit in memory. Trace fewer iterations"};
  }
}

Profile Profiler::read_samples(const process::LaunchOptions& launch, const CommandKey& key,
                               const BuildDirectory& build, const CommandLogs& logs) {
  const ToolRunner run = tools_beside(launch, logs);
  const std::string& perf = launch.arguments.front();
  const std::string input = "--input=" + (directory() / kPerfFile).string();
  const formats::PerfReport report = formats::read_perf_report(
      run({perf, "report", input, "--stdio", "--no-children", "--call-graph=none", "--no-inline",
           "--field-separator=\t", "--fields=period,comm,dso,symbol", "--sort=comm,dso,symbol"}));
  Profile profile{report.entries};
  if (profile.entries.empty()) {
    throw give_up("`perf` took no sample. Let the benchmark run for longer");
  }
  const double cpu_seconds = total_seconds(profile.entries);
  const auto [place, is_first] =
      seen_.try_emplace(key, Seen{cpu_seconds, report.interpreter_seconds / cpu_seconds});
  Seen& seen = place->second;
  seen.cpu_seconds = std::max(seen.cpu_seconds, cpu_seconds);

  if (!seen.records_stacks) {
    profile.remark = "perf could not record call stacks, so callers and source files are unknown";
  } else if (!is_first) {
    try {
      const formats::PerfStacks stacks = formats::read_perf_script(
          run({perf, "script", input, "--no-inline", "--fields=comm,period,event,ip,sym,dso"}));
      profile.call_tree = stacks.calls.tree(kMaxCallNodes);
      // Reading debug information is slow, so only one run of each build names source files.
      std::ranges::move(locate_functions(profile.call_tree, stacks.places, build,
                                         std::exchange(seen.has_sources, true) ? nullptr : &run),
                        std::back_inserter(profile.entries));
    } catch (const Error& error) {
      log::warning("the profile has no call stacks: {}", error.what());
      profile.remark = "perf could not read the call stacks";
    }
  }
  profile.entries = aggregate_entries(std::move(profile.entries));
  if (!is_first && !add_python(profile, report, directory(), build) &&
      seen.python_share > kRunsMuchPython) {
    profile.remark = process::find_program("py-spy") ? "py-spy could not sample Python's functions"
                                                     : "install py-spy to see Python's functions";
  }
  return profile;
}

}  // namespace perfsheriff::runner
