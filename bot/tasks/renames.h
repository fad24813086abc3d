// Gives a benchmark the same name in all results that are compared or stored together. Its reported
// name can change because other benchmarks were added or removed, because a rule says
// `renamed_from`, or by a likely rename (bot/analysis/pairing.h).
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/pairing.h"
#include "bot/config/config.h"
#include "bot/store/store.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

// Unifies the names in a task's jobs. A benchmark that has a series gets the name of that series.
void unify_names(store::Store& store, const Config& config, const Task& task,
                 std::vector<FinishedJob>& evidence);

// Unifies the names in two result files. Returns warnings about renames, and about devices and
// settings that differ.
std::vector<std::string> pair_results(const Config& config, const std::string& suite,
                                      Results& before, Results& after);

// Gives imported results the names of their stored series.
class StoredNames {
 public:
  explicit StoredNames(store::Store& store) : store_(store) {}

  // Takes the readings of one commit.
  void apply(std::vector<Reading>& readings);

 private:
  store::Store& store_;
  std::map<CellKey, analysis::KnownNames> cells_;
};

// Links the series that appeared in a nightly to similar ones that vanished, so that their history
// continues. Call it once the nightly's readings are stored. In a suite that failed, nothing counts
// as vanished.
void record_renames(store::Store& store, const Config& config, const Nightly& nightly,
                    std::span<const Reading> readings, std::span<const CellFailure> failures);

}  // namespace perfsheriff::tasks
