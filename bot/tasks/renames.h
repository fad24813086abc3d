// Gives a benchmark one name in all the results that are compared or stored together: across a
// change in its neighbours, a rule's `renamed_from`, and a likely rename (bot/analysis/pairing.h).
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/pairing.h"
#include "bot/config/config.h"
#include "bot/store/store.h"
#include "bot/tasks/desk.h"

namespace perfsheriff {

// For a task's jobs. A benchmark that has a series gets the name of that series.
void unify_names(Store& store, const Config& config, const Task& task,
                 std::vector<FinishedJob>& evidence);

// For two files. Returns warnings: of renames, and of devices and settings that differ.
std::vector<std::string> pair_results(const Config& config, const std::string& suite,
                                      Results& before, Results& after);

// For imported results, which no task has named.
class StoredNames {
 public:
  explicit StoredNames(Store& store) : store_(store) {}

  // Takes the readings of one commit.
  void apply(std::vector<Reading>& readings);

 private:
  Store& store_;
  std::map<SeriesKey, KnownNames> cells_;
};

// Once a nightly's readings are stored: links the series that appeared to similar ones that
// vanished, so that their history goes on. In a suite that failed, nothing counts as vanished.
void record_renames(Store& store, const Config& config, const Nightly& nightly,
                    std::span<const Reading> readings, std::span<const BenchFailure> failures);

}  // namespace perfsheriff
