#include "bot/tasks/same_code.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "bot/tasks/benches.h"
#include "core/base/median.h"

namespace perfsheriff {
namespace {

constexpr int kRoundsAfterARebuild = 3;

const FinishedJob* job_labelled(const Desk& desk, const std::string& label) {
  const auto job = std::ranges::find(desk.jobs(), label, &FinishedJob::label);
  return job == desk.jobs().end() ? nullptr : &*job;
}

std::optional<double> median_at(const FinishedJob& finished, std::size_t build,
                                const SeriesKey& key) {
  std::vector<double> values;
  for (const Run& run : finished.result.runs) {
    for (const Measurement& one : run.results.measurements) {
      const bool is_it = run.build == build && one.name == key.name && one.metric == key.metric;
      if (is_it && one.value) values.push_back(*one.value);
    }
  }
  return values.empty() ? std::nullopt : std::optional(median_of(values));
}

}  // namespace

std::optional<bool> read_the_same_files(Desk& desk, std::span<const Bench> benches,
                                        std::span<const Revision> ends, bool if_unknown) {
  const std::string label =
      "files read by " + benches[0].workload.suite + " at " + key_of({benches[0].recipe, ends[0]});
  const FinishedJob* finished = job_labelled(desk, label);
  if (finished == nullptr) {
    Job job = job_for(benches, ends, 1);
    job.hashes_reads = true;
    desk.report("checking that old and new run different code");
    desk.run(label, std::move(job));
    return std::nullopt;
  }
  std::vector<std::array<std::string, 2>> hashes(benches.size());
  for (const Run& run : finished->result.runs) {
    if (run.status == Status::Ok) hashes.at(run.workload).at(run.build) = run.files_read;
  }
  return std::ranges::all_of(hashes, [&](const auto& pair) {
    return pair[0].empty() || pair[1].empty() ? if_unknown : pair[0] == pair[1];
  });
}

// A machine that changed once would not change back and forth with the builds.
std::optional<bool> share_an_installation(Desk& desk, const CompareRequest& request,
                                          const Comparison& row, double old_level) {
  const std::vector<Bench> benches = narrow_to(desk.task().benches, std::array{Target{row.series}});
  if (benches.empty() || benches[0].recipe.command.empty() || is_published(request.before)) {
    return false;
  }
  const std::optional<bool> same_files =
      read_the_same_files(desk, benches, std::array{request.before, request.after}, true);
  if (same_files != true) return same_files;

  for (const bool old : {true, false}) {
    Revision rebuilt = old ? request.before : request.after;
    const std::string label = old ? "after rebuilding the old" : "after rebuilding the new";
    const FinishedJob* finished = job_labelled(desk, label);
    if (finished == nullptr) {
      rebuilt.copy = desk.batch() + " last";
      desk.report("building " + label_of(rebuilt) +
                  " again, to see whether that changes another build");
      desk.run(label, job_for(benches, std::array{rebuilt, request.after}, kRoundsAfterARebuild));
      return std::nullopt;
    }
    const std::optional<double> level = median_at(*finished, 1, row.series.key);
    if (!level || old != (std::abs(*level - old_level) < std::abs(*level - *row.after)))
      return false;
  }
  return true;
}

}  // namespace perfsheriff
