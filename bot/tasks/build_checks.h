// Checks that the builds which were measured are the builds that were meant. Two builds that agree
// prove nothing if both ran the same code: a copy that is installed on the machine, or whatever the
// last build put in a location that all builds share. There are three checks:
// - After `no_change`, each end runs once more. If both read identical files from their builds, the
//   result has `same_code`. This needs a file system that keeps access times.
// - If a nightly's old and new builds have both moved, each is rebuilt in turn. Results that follow
//   whichever was built last show a shared install location, so the case is filed instead of
//   dismissed as `environment`.
// - The packages, commits and versions that the two builds report are compared.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/task.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

inline constexpr std::string_view kSameFilesRead =
    "Old and new ran the same code: the files that their runs read from the two builds are "
    "identical. If the range does change what is measured, then the benchmark uses a copy that is "
    "installed elsewhere, or the build installs outside its prefix, $PERFSHERIFF_PREFIX";
inline constexpr std::string_view kSharedInstallation =
    "Old and new run the same code: that of whichever was built last. The build installs outside "
    "its prefix, so no commit can be compared with another. Install into $PERFSHERIFF_PREFIX or "
    "the checkout, or set `venv: true`";

// The next two functions throw Waiting until their jobs have ended.

// Whether one run of each end reads identical files from its build. `if_unknown` is the answer
// where the machine cannot tell.
bool read_the_same_files(TaskContext& context, std::span<const SuiteCell> cells,
                         std::span<const Revision> ends, bool if_unknown);

// Whether the new build's value follows whichever of the two builds was made last. This is for a
// series in which both builds now measure `row.after`, although the old one once measured
// `old_level`.
bool share_an_installation(TaskContext& context, const CompareRequest& request,
                           const Comparison& row, double old_level);

// How two builds differ in what they report about themselves.
struct MetadataComparison {
  std::vector<FactChange> versions;
  std::vector<std::string> warnings;  // Signs that the wrong build was measured.
};

// Compares the packages that the two builds hold, and the commits and versions that their results
// name. In each job, build 0 is `before` and build 1 is `after`.
MetadataComparison compare_build_metadata(std::span<const FinishedJob> jobs, const Revision& before,
                                          const Revision& after);

}  // namespace perfsheriff::tasks
