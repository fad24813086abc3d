// Collects what a bisection has found over all its searches and recipes, and turns that into its
// result.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/model/bisection.h"
#include "bot/tasks/bisect/build_sequence.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

class Findings {
 public:
  void blame(const Culprit& culprit);
  // Records effects that come from a change in the benchmark itself.
  void add_benchmark_change(Culprit culprit, std::vector<Comparison> effects);
  // Records effects that appear at the suspect, although it is not proven to be their cause.
  void add_unproven(const Culprit& suspect, std::span<const Comparison> effects,
                    std::string reason);
  // Records effects that are undone within the range, or that undo others.
  void add_undone(const Culprit& culprit);
  void note_same_code();
  void note_early_stop() { all_.stopped_early = true; }
  void leave_unexplained(const Comparison& rest);
  // Adds a sentence to the verdict's reason.
  void note(std::string sentence);
  // Records the outcome of a search along the project's commits or versions, except for its steps.
  void conclude(const SearchOutcome& outcome, const BuildSequence& sequence);
  // Sets the verdict for a search whose steps are all undone. Its ends may still differ.
  void conclude_all_undone(const SearchOutcome& outcome);
  // Records a step between versions that has its verdict and reason.
  void add_step(VersionStep step);
  // Records a step between versions, with the verdict and reason from the search of its commits.
  void add_step(VersionStep step, const Findings& commits);
  void add(const Findings& other);

  const std::vector<Culprit>& culprits() const { return all_.culprits; }
  Bisection result() const;

 private:
  void add_evidence(const Bisection& more);
  void narrow(const std::string& good, const std::string& bad, std::size_t commits);
  void set_fallback_verdict(BisectVerdict verdict, const std::string& reason);

  Bisection all_{.verdict = BisectVerdict::NoChange};  // Its verdict applies if no cause is found.
  std::string found_reason_;
  std::vector<std::string> notes_;
};

}  // namespace perfsheriff::bisection
