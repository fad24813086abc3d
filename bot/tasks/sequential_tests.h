// The evidence of a compare task: a sequential test (bot/analysis/compare.h) for each series, fed
// with the rounds of the task's jobs. compare.cpp decides which rounds to run next.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <vector>

#include "bot/analysis/compare.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

// The sequential test of one series.
struct SequentialTest {
  enum class Role {
    Required,  // It gets rounds until it has a verdict, and always has a row.
    // A derived series that nobody asked for. It must not make a comparison longer or less clear,
    // so it gets rounds only while it looks changed, and has a row only if that is proven.
    Optional,
    Incidental  // A confirmation's runs report it unasked. It never gets a round of its own.
  };

  SeriesThreshold target;
  Role role = Role::Required;
  std::vector<analysis::MeasurementPair> rounds;
  Comparison row;
  // A settled test takes no more rounds, since testing again would raise the error rate.
  bool settled = false;
  bool wants_rounds = false;
};

// The tests of all series, given the task's jobs so far. It points into those jobs, and must not
// outlive them.
class SequentialTests {
 public:
  SequentialTests(const TaskContext& context, const CompareRequest& request);
  SequentialTests(const SequentialTests&) = delete;
  SequentialTests& operator=(const SequentialTests&) = delete;

  // In the order of the request's targets, or else of the benchmarks' output.
  const std::vector<SequentialTest>& all() const { return tests_; }
  const std::vector<CellFailure>& failures() const { return failures_; }
  // The tests that have a row in the answer.
  std::vector<const SequentialTest*> shown() const;
  // The benchmarks that both builds have, if either has others too. Otherwise empty.
  std::vector<WantedTest> shared_benchmarks(const Workload& cell) const;

 private:
  void add_target(SeriesThreshold target, SequentialTest::Role role);
  void discover_targets(const FinishedJob& finished);
  SequentialTest::Role role_for(const Workload& workload, const SeriesKey& key) const;
  void discover_ignored_controls();
  bool take_build_failures(const FinishedJob& finished);
  void take_run_failures(const FinishedJob& finished, std::size_t workload);
  void take_rounds(const FinishedJob& finished, std::size_t workload);
  void decide_who_wants_rounds();
  const Measurement* stand_in_for(const Run& run);

  const TaskContext& context_;
  const CompareRequest& request_;
  std::vector<SequentialTest> tests_;
  std::size_t required_count_ = 0;
  std::map<SeriesKey, std::size_t> places_;
  std::vector<CellFailure> failures_;
  // Placeholders for the benchmarks that a failed run did not reach.
  std::deque<Measurement> stand_ins_;
};

}  // namespace perfsheriff::tasks
