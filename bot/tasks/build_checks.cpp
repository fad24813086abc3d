#include "bot/tasks/build_checks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/model/case.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {
namespace {

constexpr int kRoundsAfterARebuild = 3;

const FinishedJob* job_labelled(const TaskContext& context, const std::string& label) {
  const auto job = std::ranges::find(context.jobs(), label, &FinishedJob::label);
  return job == context.jobs().end() ? nullptr : &*job;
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

constexpr std::size_t kMaxVersions = 200;

// The values that the runs of one suite cell on one build reported, by name.
using ReportedValues = std::map<std::string, std::set<std::string>>;

struct BuildMetadata {
  std::array<ReportedValues, 2> reported;
  std::array<int, 2> runs{};
};

std::map<std::pair<std::string, Cell>, BuildMetadata> collect_metadata(
    std::span<const FinishedJob> jobs) {
  std::map<std::pair<std::string, Cell>, BuildMetadata> by_cell;
  for (const FinishedJob& finished : jobs) {
    for (const Run& run : finished.result.runs) {
      if (run.results.measurements.empty()) continue;
      const Workload& workload = finished.job.workloads[run.workload];
      BuildMetadata& metadata = by_cell[{workload.suite, workload.cell}];
      ++metadata.runs.at(run.build);
      ReportedValues& reported = metadata.reported.at(run.build);
      for (const auto& [name, value] : run.results.environment) reported[name].insert(value);
      if (!run.results.commit.empty()) {
        reported[kReportedCommit].insert(short_sha(run.results.commit));
      }
    }
  }
  return by_cell;
}

// Paths differ because each build has a directory of its own. The other values here differ by
// chance.
bool says_nothing_of_the_build(const std::string& name, const std::string& value) {
  return value.starts_with('/') || name == "gpu_utilization" || name == "gpu_clock" ||
         name == "mhz_per_cpu" || name == "date";
}

// The facts on which all runs of a build agree. The others describe a run, as its date does.
std::array<Facts, 2> steady_facts(const BuildMetadata& metadata) {
  std::array<Facts, 2> facts;
  std::set<std::string> unsteady;
  for (std::size_t build = 0; build < facts.size(); ++build) {
    for (const auto& [name, values] : metadata.reported.at(build)) {
      const bool steady = values.size() == 1 && !says_nothing_of_the_build(name, *values.begin()) &&
                          (metadata.runs.at(build) > 1 || name == kReportedCommit);
      if (!steady) unsteady.insert(name);
      facts.at(build)[name] = *values.begin();
    }
  }
  for (Facts& side : facts) {
    std::erase_if(side, [&](const auto& fact) { return unsteady.contains(fact.first); });
  }
  return facts;
}

// "2.1.0+cu121" is how the release 2.1.0 names itself.
bool names_version(std::string_view value, std::string_view version) {
  const auto bare = [](std::string_view text) {
    return text.substr(0, text.find('+')).substr(text.starts_with('v') ? 1 : 0);
  };
  return !version.empty() && bare(value) == bare(version);
}

bool is_pinned(const Revision& revision, const std::string& sha) {
  return std::ranges::any_of(revision.companions,
                             [&](const Pin& pin) { return pin.commit.starts_with(sha); });
}

// Returns a warning if both builds seem to run the same code. The runner has already rejected
// results that name a commit that it knows to be wrong. That leaves builds whose commit it does not
// know, and results that name a version.
std::string same_code_warning(const Facts& old_facts, const Facts& new_facts,
                              const Revision& before, const Revision& after) {
  const bool published = is_published(before) && is_published(after);
  if (!published || names_version(before.version, after.version)) return {};
  for (const auto& [name, value] : new_facts) {
    const auto old = old_facts.find(name);
    if (old == old_facts.end() || old->second != value) continue;
    if (name == kReportedCommit && !is_pinned(after, value) &&
        (before.commit.empty() || before.commit != after.commit)) {
      return fmt::format(
          "the results of {} and of {} name the same commit, {}. Either both were made from it, or "
          "the suite runs other code than the build's, such as a copy installed on the machine",
          before.version, after.version, value);
    }
    if (names_version(value, before.version) || names_version(value, after.version)) {
      return fmt::format(
          "the results of {} and of {} both say that {} is {}. The suite may run other code than "
          "the build's, such as a copy installed on the machine",
          before.version, after.version, name, value);
    }
  }
  return {};
}

std::vector<FactChange> packages_that_differ(const JobResult& result) {
  std::array<Facts, 2> packages;
  for (const BuildOutcome& build : result.builds) packages.at(build.build) = build.packages;
  if (packages[0].empty() || packages[1].empty()) return {};
  return facts_that_differ(packages[0], packages[1]);
}

}  // namespace

bool read_the_same_files(TaskContext& context, std::span<const SuiteCell> cells,
                         std::span<const Revision> ends, bool if_unknown) {
  const std::string label =
      "files read by " + cells[0].workload.suite + " at " + key_of({cells[0].recipe, ends[0]});
  const FinishedJob* finished = job_labelled(context, label);
  if (finished == nullptr) {
    Job job = job_for(cells, ends, 1);
    job.hashes_reads = true;
    context.report("checking that old and new run different code");
    context.run(label, std::move(job));
  }
  std::vector<std::array<std::string, 2>> hashes(cells.size());
  for (const Run& run : finished->result.runs) {
    if (run.status == Status::Ok) hashes.at(run.workload).at(run.build) = run.files_read;
  }
  return std::ranges::all_of(hashes, [&](const auto& pair) {
    return pair[0].empty() || pair[1].empty() ? if_unknown : pair[0] == pair[1];
  });
}

// A machine that changed once would not change back and forth with the builds.
bool share_an_installation(TaskContext& context, const CompareRequest& request,
                           const Comparison& row, double old_level) {
  const std::vector<SuiteCell> cells =
      narrow_to(context.task().cells, std::array{SeriesThreshold{row.series}});
  if (cells.empty() || cells[0].recipe.command.empty() || is_published(request.before)) {
    return false;
  }
  if (!read_the_same_files(context, cells, std::array{request.before, request.after}, true))
    return false;

  for (const bool old : {true, false}) {
    Revision rebuilt = old ? request.before : request.after;
    const std::string label = old ? "after rebuilding the old" : "after rebuilding the new";
    const FinishedJob* finished = job_labelled(context, label);
    if (finished == nullptr) {
      rebuilt.copy = context.batch() + " last";
      context.report("building " + label_of(rebuilt) +
                     " again, to see whether that changes another build");
      context.run(label, job_for(cells, std::array{rebuilt, request.after}, kRoundsAfterARebuild));
    }
    const std::optional<double> level = median_at(*finished, 1, row.series.key);
    if (!level || old != (std::abs(*level - old_level) < std::abs(*level - *row.after))) {
      return false;
    }
  }
  return true;
}

MetadataComparison compare_build_metadata(std::span<const FinishedJob> jobs, const Revision& before,
                                          const Revision& after) {
  MetadataComparison found{.versions = pins_that_differ(before, after)};
  for (const auto& [cell, metadata] : collect_metadata(jobs)) {
    if (metadata.runs[0] == 0 || metadata.runs[1] == 0) continue;
    const auto [old_facts, new_facts] = steady_facts(metadata);
    if (found.versions.size() < kMaxVersions) {
      add_changes(found.versions, facts_that_differ(old_facts, new_facts));
    }
    std::string warning = same_code_warning(old_facts, new_facts, before, after);
    if (!warning.empty() && found.warnings.empty()) found.warnings.push_back(std::move(warning));
  }
  for (const FinishedJob& finished : jobs) {
    add_changes(found.versions, packages_that_differ(finished.result));
  }
  found.versions.resize(std::min(found.versions.size(), kMaxVersions));
  return found;
}

}  // namespace perfsheriff::tasks
