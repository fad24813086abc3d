// The result of a bisection: the culprits that it found, or the reason why it found none.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/comparison.h"
#include "core/model/build.h"

namespace perfsheriff {

// The commit that caused a change.
struct Culprit {
  // Oldest first. There are several only if the commits between them do not build, and then nobody
  // is blamed.
  std::vector<Commit> commits;
  Commit parent;  // The last commit that is known to be unaffected.
  // The companion's name or the submodule's path that holds the commits. Empty for the project.
  std::string repository;
  std::string repository_url;
  std::string via;  // The merge or submodule update that brought them to the branch, if any.
  // The two builds that differ by the culprit alone.
  Revision before;
  Revision after;
  // The series that it changes: regressions first, and then by size.
  std::vector<Comparison> effects;
  double confidence = 0;
  // The changed files that look like the benchmark's own code. Only set if the suite has no
  // `sources`.
  std::vector<std::string> benchmark_files;
  // If the commits came in through a pin file: the project's commit that moved the pin. Its people
  // are notified, since those of another project cannot be expected to act.
  std::optional<Commit> pin_update;
  // The login of the person who named it with `/perf blame`. It then has no confidence, and
  // `before` and `after` are the closest builds that were measured, which may differ by other
  // commits too.
  std::string named_by;
};

// Whether the people and the pull request that are looked up for it are the project's own.
inline bool has_people_of_the_project(const Culprit& culprit) {
  return culprit.repository.empty() || culprit.pin_update;
}

// Two builds of one commit that measure differently.
struct BuildDifference {
  Revision revision;
  std::vector<Comparison> effects;  // From the earlier build to the later.
  std::vector<FactChange> inputs;   // The packages and tools that are known to differ.
};

// What the nightly history says about how reproducible builds are.
struct BuildHistory {
  int steady_builds = 0;  // How many of the latest nightlies measured the same.
  bool varies = false;    // Builds of one commit were recently seen to differ by chance.
};

enum class BisectVerdict {
  Found,
  NoChange,
  Gradual,
  Inconclusive,
  BenchmarkChanged,
  BetweenVersions,  // Narrowed to two adjacent versions, whose commits cannot be built.
  OnlyPublished,    // The change is absent when both versions' commits are compiled.
  Dependency,       // Something that the build fetches or uses has changed.
  UnstableBuild,    // Builds of one commit differ by chance, by about the change's size.
};
constexpr auto names_of(BisectVerdict) {
  return names("found", "no_change", "gradual", "inconclusive", "benchmark_changed",
               "between_versions", "only_published", "dependency", "unstable_build");
}

// What a task has cost.
struct Effort {
  int builds = 0;  // Build commands that were started, including failed ones.
  int runs = 0;
  Duration time{0};
  int failed_builds = 0;
};

// Two adjacent published versions between which a series changes.
struct VersionStep {
  Revision before;
  Revision after;
  std::vector<Comparison> effects;   // Largest first.
  std::vector<Commit> commits;       // Between the two, oldest first. Empty if unknown.
  std::vector<FactChange> packages;  // The packages whose versions differ.
  std::vector<std::string> skipped;  // Versions between them that cannot be installed or measured.
  double confidence = 0;
  // The outcome of bisecting the commits between the two versions.
  BisectVerdict verdict = BisectVerdict::BetweenVersions;
  std::string reason;
  std::vector<std::string> culprits;  // The SHA of each culprit's last commit.
};

// One build that the search measured, with its values in the series `Bisection::probed`.
struct Probe {
  Revision revision;
  std::string subject;
  Status status = Status::Ok;  // Of the build.
  std::vector<double> values;
  std::string failure;  // Why an attempt to build it failed, even if a later attempt worked.
};

// The builds that the search measured in one series, from oldest to newest.
struct ProbedSeries {
  Series series;
  std::vector<Probe> probes;
};

struct Bisection {
  BisectVerdict verdict = BisectVerdict::Inconclusive;
  std::string reason;
  std::vector<Culprit> culprits;           // Largest first.
  std::vector<Culprit> benchmark_changes;  // Commits that changed the benchmark, not the code.
  std::vector<Comparison> unexplained;     // The changes that the culprits do not explain.
  std::size_t commits = 0;                 // In the whole range.
  // If there is no culprit: the narrowest range that is known to contain the change.
  std::string narrowed_good;
  std::string narrowed_bad;
  std::size_t narrowed_commits = 0;
  // For a range of published builds: the number of versions after the good one, and the steps found
  // between them.
  std::size_t versions = 0;
  std::vector<VersionStep> version_steps;  // Largest first, but a case puts its own step first.
  Effort effort;
  // For the chart of the search: its main series, and the measured builds from oldest to newest.
  Series probed;
  std::vector<Probe> probes;

  // Changes that are undone within the range, and the commits that undo them. Nobody is blamed.
  std::vector<Culprit> undone;
  // Differences between builds of one commit. Either may be found in addition to culprits, and is
  // then not the verdict.
  std::optional<BuildDifference> dependency;
  std::optional<BuildDifference> unstable_build;
  std::vector<Comparison> ends;  // For `NoChange`: each series at the good and the bad end.
  bool same_code = false;        // The runs at both ends read identical files from their builds.
  bool stopped_early = false;    // Stopped at the largest regression, with more to search.
  // The main series of each cause that has another than `probed`, for the chart of its own case.
  std::vector<ProbedSeries> also_probed;
};

// The plain-text `reason` for the verdicts `Dependency` and `UnstableBuild`, in whole sentences.
std::string reason_for_dependency(const BuildDifference& difference);
std::string reason_for_unstable_build(const BuildDifference& difference);

// Whether the step was traced to commits. If not, only the two versions are known.
inline bool is_traced(const VersionStep& step) {
  return step.verdict == BisectVerdict::Found || step.verdict == BisectVerdict::BenchmarkChanged;
}

inline bool is_same_version_step(const VersionStep& one, const VersionStep& other) {
  return one.before.version == other.before.version && one.after.version == other.after.version;
}

}  // namespace perfsheriff
