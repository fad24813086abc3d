// Two builds that agree prove nothing if both ran the same code: a copy that is installed on the
// machine, or whatever the last build put in a place that all builds share.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "bot/tasks/desk.h"

namespace perfsheriff {

inline constexpr std::string_view kSameFilesRead =
    "Old and new ran the same code: the files that their runs read from the two builds are "
    "identical. If the range does change what is measured, then the benchmark uses a copy that is "
    "installed elsewhere, or the build installs outside its prefix, $PERFSHERIFF_PREFIX";
inline constexpr std::string_view kSharedInstallation =
    "Old and new run the same code: that of whichever was built last. The build installs outside "
    "its prefix, so no commit can be compared with another. Install into $PERFSHERIFF_PREFIX or "
    "the checkout, or set `venv: true`";

// These two ask for a job and return nothing, until they know.

// Whether one run of each end reads identical files from its build. `if_unknown` is the answer
// where the machine cannot tell.
std::optional<bool> read_the_same_files(Desk& desk, std::span<const Bench> benches,
                                        std::span<const Revision> ends, bool if_unknown);

// For a series in which both builds now measure `row.after`, although the old one once measured
// `old_level`: whether the new build's value follows whichever of the two was built last.
std::optional<bool> share_an_installation(Desk& desk, const CompareRequest& request,
                                          const Comparison& row, double old_level);

}  // namespace perfsheriff
