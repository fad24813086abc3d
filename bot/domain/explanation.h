// What a case knows beyond its culprit: the questions that people would ask next.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/domain/comparison.h"
#include "bot/domain/profile_difference.h"
#include "bot/domain/questions.h"
#include "core/git/commit.h"

namespace perfsheriff {

// A cell of which the explanation says nothing.
struct UnmeasuredCell {
  std::string suite;
  Cell cell;
  std::string reason;
};

// The change that a culprit reverts.
struct Reverted {
  Commit commit;
  std::string parent;
  People people;
  std::vector<Comparison> effects;  // From its parent to it, if those were measured.
};

// Whether a later nightly still has the change.
struct LatestCheck {
  Revision revision;
  std::vector<Comparison> rows;  // From the nightly before the change to `revision`.
  std::size_t affected = 0;      // How many of them are nearer to the new level than to the old.
};

struct ChartPoint {
  std::string label;  // Of the build.
  double value = 0;
};

// The worst series over the latest builds.
struct Chart {
  Id series_id = 0;
  Series series;
  std::vector<ChartPoint> points;
};

// What an explanation asks and measures, in this order.
enum class ExplainStage {
  Revert,
  People,
  RevertedPeople,
  Matrix,
  Testbeds,
  Profile,
  Original,
  Done
};
constexpr auto names_of(ExplainStage) {
  return names("revert", "people", "reverted_people", "matrix", "testbeds", "profile", "original",
               "done");
}

struct Explanation {
  ExplainStage stage = ExplainStage::Revert;
  Duration spent{0};                  // Of machine time.
  std::vector<std::string> warnings;  // Plain text.
  std::vector<UnmeasuredCell> unmeasured;
  std::vector<FactChange> versions;  // What the two builds say of themselves, where it differs.
  std::vector<ProfileDifference> profiles;
  std::optional<Reverted> reverted;
  std::optional<LatestCheck> latest;
  std::optional<Chart> chart;
  std::vector<std::string> testbeds;  // Those on which the two builds have been compared.
};

}  // namespace perfsheriff
