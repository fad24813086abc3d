// Decides which of the unfixed regressions in a series an improvement has fixed. This is a pure
// function, and reconcile.h acts on its result.
//
// The evidence, strongest first:
//
//  1. The improvement's diff is the inverse of a culprit's diff.
//  2. Its commit message says that it reverts a culprit.
//  3. It touches the files of one culprit, and its size matches. A smaller gain is a partial fix if
//     it touches no other culprit's files, and matches no regression's size.
//  4. A revert test (RevertTest in bot/model/case.h), which is requested if doubt remains.
//  5. Size alone, only if a revert test is impossible.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "bot/model/series.h"

namespace perfsheriff::cases {

// An unfixed regression, and how the improvement relates to it. Sizes are harm factors above 1.
struct OpenRegression {
  // Weakest evidence first.
  enum class Link { OtherFiles, Unknown, SharedFiles, NamedInRevert, InverseDiff };

  Id case_id = 0;
  double remains = 1;
  Link link = Link::Unknown;
  // Waived regressions pile up for years, so they are tested only if the files or the size match.
  bool waived = false;
  bool testable = false;  // Whether a revert test can still be requested.
  // What is left after the improvement, according to the revert test.
  std::optional<double> tested;
};

// An improvement in one series.
struct Gain {
  double size = 1;  // How many times better it makes the series.
  double threshold = 0;
  // The product of earlier improvements that fixed some of these regressions, without it being
  // known which.
  double undecided = 1;
};

struct Credit {
  std::map<Id, double> remains;  // By case: what is left of each regression that it fixes.
  std::vector<Id> to_test;  // Cases that need a revert test. If any, call again with the results.
  bool undecided = false;   // It fixes one of the regressions, but it is unknown which.
};

Credit credit_gain(const Gain& gain, std::span<const OpenRegression> regressions);

}  // namespace perfsheriff::cases
