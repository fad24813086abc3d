#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/lookup.h"
#include "bot/model/series.h"
#include "bot/model/task.h"
#include "bot/store/store.h"

namespace perfsheriff {

// One nightly on one testbed.
struct Night {
  enum class State {
    Measuring,
    Measured,     // At least in part.
    BuildFailed,  // No suite was built.
    RunFailed,    // No suite gave a result.
    Fault,        // The machine could not do it, which says nothing about the commit.
    Skipped,      // A newer nightly came while it waited for the machine.
  };

  Id nightly = 0;
  std::string testbed;
  std::string plan;  // A hash of the benches, which tells whether a failed night is worth a retry.
  State state = State::Measuring;
  std::string problem;
  Facts fingerprint;
  std::vector<Measurement> canaries;
  Time updated_at;
};

constexpr auto names_of(Night::State) {
  return names("measuring", "measured", "build_failed", "run_failed", "fault", "skipped");
}

std::string plan_hash(const std::vector<SuiteCell>& cells);

// The positions of the first and the last nightly that the daemon itself has taken up.
struct WatchedRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

namespace nightlies {

// The stored nightly of this revision, which is added if it is new.
Nightly ensure(Store& store, const PlacedRevision& placed, Time now);
Nightly get(Store& store, Id id);
std::optional<Nightly> of_commit(Store& store, std::string_view commit);
std::optional<Nightly> of_version(Store& store, std::string_view version);
// Those on the branch, newest by ancestry first.
std::vector<Nightly> latest(Store& store, std::size_t count);
// Those on the branch that lie strictly between two positions, oldest first.
std::vector<Nightly> between(Store& store, std::int64_t after, std::int64_t before);
std::optional<WatchedRange> watched(Store& store);
// Its commit or, if it is published, its version.
std::string commit_of(Store& store, Id id);
// By its commit or, if it is published, its version.
void set_on_branch(Store& store, std::string_view identity, bool on_branch);
// Takes the measured nightlies that are published, or that are not, off the branch. False if there
// are none.
bool retire(Store& store, bool published);
// What a published version said of itself when it was installed. An empty commit changes nothing.
void learn_commit(Store& store, Id id, const std::string& commit);

void save_night(Store& store, const Night& night);
std::optional<Night> night(Store& store, Id nightly, std::string_view testbed);
std::vector<Night> nights_of(Store& store, Id nightly);
// The newest nightly on the branch that gave results on the testbed.
std::optional<Nightly> last_measured(Store& store, std::string_view testbed);
std::size_t count_skipped(Store& store, std::string_view testbed, Time since);

}  // namespace nightlies

struct PlacedVersion {
  std::string version;
  std::int64_t position = 0;  // As Nightly::position.
};

namespace versions {

// Oldest first.
std::vector<PlacedVersion> all(Store& store);
void add(Store& store, const PlacedVersion& placed);

}  // namespace versions

}  // namespace perfsheriff
