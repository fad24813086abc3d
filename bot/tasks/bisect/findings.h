// What a bisection has found so far, over all its searches and recipes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/domain/bisection.h"
#include "bot/tasks/bisect/line.h"

namespace perfsheriff::bisection {

class Findings {
 public:
  void blame(const perfsheriff::Culprit& culprit);
  // These effects come from a change in the benchmark.
  void excuse(perfsheriff::Culprit culprit, std::vector<Comparison> effects);
  // These effects lie at the suspect, but it is not shown to be their cause.
  void doubt(const perfsheriff::Culprit& suspect, std::span<const Comparison> effects,
             std::string reason);
  // These effects are undone within the range, or undo others.
  void add_undone(const perfsheriff::Culprit& culprit);
  void note_same_code();
  void note_early_stop() { all_.stopped_early = true; }
  void leave_unexplained(const Comparison& rest);
  // Something that a reader of the verdict should know. A sentence.
  void note(std::string sentence);
  // All but the steps of a search along the project's commits or versions.
  void conclude(const Outcome& outcome, const Line& line);
  // A step between versions, with its verdict and reason.
  void add_step(VersionStep step);
  // One that takes those from what the search of its commits found.
  void add_step(VersionStep step, const Findings& commits);
  void add(const Findings& other);

  const std::vector<perfsheriff::Culprit>& culprits() const { return all_.culprits; }
  Bisection result() const;

 private:
  void add_evidence(const Bisection& more);
  void narrow(const std::string& good, const std::string& bad, std::size_t commits);
  void settle_for(BisectVerdict verdict, const std::string& reason);

  Bisection all_{.verdict = BisectVerdict::NoChange};  // With the verdict if nothing is named.
  std::string found_reason_;
  std::vector<std::string> notes_;
};

}  // namespace perfsheriff::bisection
