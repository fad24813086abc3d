#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/comparison.h"
#include "core/git/commit.h"
#include "core/model/build.h"

namespace perfsheriff {

struct Culprit {
  // Oldest first. There are several only where those between them do not build, and then
  // nobody is blamed.
  std::vector<Commit> commits;
  Commit parent;  // The last commit that is known to be unaffected.
  // Where the commits live, if not in the project: a companion's name or a submodule's path.
  std::string repository;
  std::string repository_url;
  std::string via;  // The merge or the submodule bump that brought them to the branch, if any.
  // The two builds that differ by the culprit alone.
  Revision before;
  Revision after;
  // The series that it moves: those that it harms first, and then the largest.
  std::vector<Comparison> effects;
  double confidence = 0;
  // The files that it changes and that look like the benchmark's own, where no `sources` are set.
  std::vector<std::string> benchmark_files;
};

// Two builds of one commit that measure differently.
struct BuildDifference {
  Revision revision;
  std::vector<Comparison> effects;  // From the earlier build to the later.
  std::vector<FactChange> inputs;   // The packages and tools that are known to differ.
};

// What a series' nightlies say about how well its builds repeat.
struct BuildHistory {
  int steady_builds = 0;  // The latest nightlies that all measured the same.
  bool varies = false;    // Some stood apart from the nightlies on both sides of them.
};

enum class BisectVerdict {
  Found,
  NoChange,
  Gradual,
  Inconclusive,
  BenchmarkChanged,
  BetweenVersions,  // Two neighbouring published versions, and no way to build what lies between.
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
  int builds = 0;  // Commands really started, failed ones included.
  int runs = 0;
  Duration time{0};
  int failed_builds = 0;
};

// Two neighbouring published versions that differ by the change.
struct VersionStep {
  Revision before;
  Revision after;
  std::vector<Comparison> effects;   // Largest first.
  std::vector<Commit> commits;       // Between them, oldest first. Empty if that is not known.
  std::vector<FactChange> packages;  // Whose versions differ.
  std::vector<std::string> skipped;  // Versions between them that cannot be installed or measured.
  double confidence = 0;
  // What came of following it into the commits.
  BisectVerdict verdict = BisectVerdict::BetweenVersions;
  std::string reason;
  std::vector<std::string> culprits;  // The last commit of each.
};

// One build that a search measured, with its runs of `Bisection::probed`.
struct Probe {
  Revision revision;
  std::string subject;
  Status status = Status::Ok;  // Of the build.
  std::vector<double> values;
  std::string failure;  // Why a try to build it failed, even if a later one worked.
};

struct Bisection {
  BisectVerdict verdict = BisectVerdict::Inconclusive;
  std::string reason;
  std::vector<Culprit> culprits;           // Largest first.
  std::vector<Culprit> benchmark_changes;  // Commits that changed the benchmark, not the code.
  std::vector<Comparison> unexplained;     // What the culprits do not add up to.
  std::size_t commits = 0;                 // In the whole range.
  // With no culprit: the narrowest range that is known to hold the change.
  std::string narrowed_good;
  std::string narrowed_bad;
  std::size_t narrowed_commits = 0;
  // If the ends are published: how many versions follow the good one, and the steps among them.
  std::size_t versions = 0;
  std::vector<VersionStep> version_steps;  // Largest first; in a case, its own first.
  Effort effort;
  // To draw the search: its leading series, and the builds in the order of their history.
  Series probed;
  std::vector<Probe> probes;

  // Changes that are undone within the range, and the commits that undo them. Nobody is blamed.
  std::vector<Culprit> undone;
  // Either can stand beside culprits, and is then not the verdict.
  std::optional<BuildDifference> dependency;
  std::optional<BuildDifference> unstable_build;
  std::vector<Comparison> ends;  // If nothing changed: each series at the good end and the bad.
  bool same_code = false;        // The ends' runs read identical files from their builds.
  bool stopped_early = false;    // At the largest regression, with more left to search.
};

std::string reason_for_dependency(const BuildDifference& difference);
std::string reason_for_unstable_build(const BuildDifference& difference);

// Whether commits account for it. If not, the two versions are all that is known of its cause.
inline bool is_traced(const VersionStep& step) {
  return step.verdict == BisectVerdict::Found || step.verdict == BisectVerdict::BenchmarkChanged;
}

inline bool is_same_version_step(const VersionStep& one, const VersionStep& other) {
  return one.before.version == other.before.version && one.after.version == other.after.version;
}

}  // namespace perfsheriff
