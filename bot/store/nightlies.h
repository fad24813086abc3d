// The tables `nightlies` (the builds in the history), `nights` (the outcome of each on each
// testbed) and `versions` (the order of published versions).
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

namespace perfsheriff::store {

// The outcome of measuring one nightly on one testbed.
struct Night {
  enum class State {
    Measuring,
    Measured,     // At least in part.
    BuildFailed,  // No suite was built.
    RunFailed,    // No suite gave a result.
    Fault,        // The machine failed, which says nothing about the commit.
    Skipped,      // A newer nightly came while it waited for the machine.
  };

  Id nightly = 0;
  std::string testbed;
  std::string plan;  // The plan_hash() of the cells that were to be measured.
  State state = State::Measuring;
  std::string problem;
  Facts fingerprint;
  std::vector<Measurement> canaries;
  Time updated_at;
};

constexpr auto names_of(Night::State) {
  return names("measuring", "measured", "build_failed", "run_failed", "fault", "skipped");
}

// A hash of the cells and their commands. A failed night is worth retrying if this has changed.
std::string plan_hash(const std::vector<SuiteCell>& cells);

// The positions of the first and last nightly that the daemon itself has scheduled.
struct WatchedRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

namespace nightlies {

// Returns the revision's nightly, and adds it if it is new.
Nightly ensure(Store& store, const PlacedRevision& placed, Time now);
Nightly get(Store& store, Id id);
std::optional<Nightly> find(Store& store, const BuildId& build);
// The latest nightlies on the branch, newest first by ancestry.
std::vector<Nightly> latest(Store& store, std::size_t count);
// The nightlies on the branch strictly between two positions, oldest first.
std::vector<Nightly> between(Store& store, std::int64_t after, std::int64_t before);
std::optional<WatchedRange> watched(Store& store);
BuildId build_of(Store& store, Id id);
// `name` is a BuildId as text, which is how a poll lists it.
void set_on_branch(Store& store, std::string_view name, bool on_branch);
// Takes all measured nightlies of one kind, published or compiled, off the branch. Returns false if
// there were none.
bool retire(Store& store, bool published);
// Records the commit that a published version reported when it was installed. Does nothing if
// `commit` is empty.
void learn_commit(Store& store, Id id, const std::string& commit);

void save_night(Store& store, const Night& night);
std::optional<Night> night(Store& store, Id nightly, std::string_view testbed);
std::vector<Night> nights_of(Store& store, Id nightly);
// The newest nightly on the branch that gave results on the testbed.
std::optional<Nightly> last_measured(Store& store, std::string_view testbed);
std::size_t count_skipped(Store& store, std::string_view testbed, Time since);

}  // namespace nightlies

// The position of a published version. Every version that was ever listed is kept: a source drops
// its old versions, so counting the listed ones would not give a stable position.
struct PlacedVersion {
  std::string version;
  std::int64_t position = 0;  // As Nightly::position.
};

namespace versions {

// Oldest first.
std::vector<PlacedVersion> all(Store& store);
void add(Store& store, const PlacedVersion& placed);

}  // namespace versions

}  // namespace perfsheriff::store
