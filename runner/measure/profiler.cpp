#include "runner/measure/profiler.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/trace.h"
#include "runner/measure/output.h"
#include "runner/measure/perf.h"

namespace perfsheriff {
namespace {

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
    const std::pair key{head_of(entry.name, kLongestName), head_of(entry.shapes, kLongestName)};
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

bool writes_trace(const Workload& workload) { return workload.profile != "perf"; }

fs::path perf_data_file(const CommandEnvironment& command_env) {
  return command_env.output_file().parent_path() / "perf.data";
}

Profile read_profile(const Workload& workload, const CommandEnvironment& command_env,
                     const Launch& launch, const fs::path& log) {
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
