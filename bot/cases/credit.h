#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "bot/model/series.h"

namespace perfsheriff {

// A regression that stands, and what links the gain to it. Sizes are factors above 1.
struct OpenRegression {
  enum class Link { OtherFiles, Unknown, SharedFiles, NamedInRevert, InverseDiff };

  Id case_id = 0;
  double remains = 1;
  Link link = Link::Unknown;
  bool waived = false;           // Such debts pile up for years, and are not tested without cause.
  bool testable = false;         // Whether a revert test can still be asked for.
  std::optional<double> tested;  // What the revert test says remains after the gain.
};

struct Gain {
  double size = 1;  // How many times better it makes the series.
  double threshold = 0;
  double undecided = 1;  // The product of earlier gains that fixed some of these debts.
};

struct Credit {
  std::map<Id, double> remains;  // Of the cases that it fixes, wholly or in part.
  std::vector<Id> to_test;       // If there are any, ask again with their results.
  bool undecided = false;        // It fixes something, but nothing tells which.
};

Credit credit_gain(const Gain& gain, std::span<const OpenRegression> regressions);

}  // namespace perfsheriff
