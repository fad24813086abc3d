// What the jobs of a compare task have shown so far, series by series.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <vector>

#include "bot/analysis/compare.h"
#include "bot/domain/task.h"
#include "bot/tasks/desk.h"

namespace perfsheriff {

struct Trial {
  Target target;
  std::vector<Round> rounds;
  Comparison row;
  // A settled trial takes no more rounds: looking again would raise the error rate.
  bool settled = false;
};

// It points into the desk's jobs, and must not outlive them.
class Trials {
 public:
  Trials(const Desk& desk, const CompareRequest& request);
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  // In the order of the request's targets, or else of the benchmarks' output.
  const std::vector<Trial>& all() const { return trials_; }
  const std::vector<BenchFailure>& failures() const { return failures_; }

 private:
  void add_target(Target target);
  void discover_targets(const FinishedJob& finished);
  void discover_ignored_controls();
  bool take_build_failures(const FinishedJob& finished);
  void take_run_failures(const FinishedJob& finished, std::size_t workload);
  void take_rounds(const FinishedJob& finished, std::size_t workload);
  const Measurement* stand_in_for(const Run& run);

  const Desk& desk_;
  const CompareRequest& request_;
  std::vector<Trial> trials_;
  std::map<SeriesKey, std::size_t> places_;
  std::vector<BenchFailure> failures_;
  std::deque<Measurement> stand_ins_;  // For the benchmarks that a failed run did not reach.
};

}  // namespace perfsheriff
