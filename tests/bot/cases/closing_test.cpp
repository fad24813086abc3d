// Fixes, returns and force-pushes, through the daemon's own logic.

#include "bot/cases/triage.h"
#include "tests/support/expect.h"
#include "tests/support/lab.h"
#include "tests/support/paths.h"

namespace perfsheriff::cases {
namespace {

using ::testing::Pair;

class Endings : public testing::Test {
 protected:
  // From each of these commits on, "sort" takes that long; it fails where that is unset.
  void sort_takes(const std::map<int, std::optional<double>>& seconds) {
    lab.benchmarks = {"sort"};
    lab.measure = [seconds](const std::string& name, int commit) {
      const std::optional<double> time = std::prev(seconds.upper_bound(commit))->second;
      return time ? timed(name, *time) : Measurement{.name = name, .status = Status::Failed};
    };
  }

  // Each issue's culprit, or 0, and its state.
  std::vector<std::pair<int, std::string>> issues() {
    std::vector<std::pair<int, std::string>> found;
    for (const Case& c : lab.cases()) {
      if (!c.filed) continue;
      found.emplace_back(c.culprit ? Lab::number_of(c.culprit->commits[0].sha) : 0,
                         name_of(c.state));
    }
    return found;
  }

  Scratch scratch;
  Lab lab{scratch.path()};
};

TEST_F(Endings, ABenchmarkThatWorksAgainButSlowerClosesOneIssueAndOpensAnother) {
  sort_takes({{0, 10}, {2, std::nullopt}, {3, 10}, {4, 14}});
  lab.nights(2);
  lab.night(2);
  EXPECT_THAT(issues(), ElementsAre(Pair(2, "fixed"), Pair(4, "open")));
}

TEST_F(Endings, AFixHidesNoRegressionOfTheSameNight) {
  sort_takes({{0, 10}, {2, 15}, {3, 10}, {5, 11.5}});
  lab.nights(2);
  lab.night(4);
  EXPECT_THAT(issues(), ElementsAre(Pair(2, "fixed"), Pair(5, "open")));
  EXPECT_EQ(Lab::number_of(lab.cases()[0].fix.value().commit.value().sha), 3);
}

TEST_F(Endings, OnlyTheSameDiffReopensAnIssue) {
  sort_takes({{0, 10}, {2, 13}, {3, 10}, {4, 13}, {5, 10}, {6, 13}});
  lab.changes = {{2, {.patch = "same"}}, {4, {.patch = "same"}}, {6, {.patch = "other"}}};
  lab.nights(4);
  EXPECT_THAT(issues(), ElementsAre(Pair(4, "open")));
  lab.nights(2);
  EXPECT_THAT(issues(), ElementsAre(Pair(4, "fixed"), Pair(6, "open")));
}

TEST_F(Endings, AForcePushThatKeepsTheRegressionKeepsItsIssueOpen) {
  sort_takes({{0, 10}, {3, 13}});
  lab.night();
  lab.night(3);
  lab.reset_branch_to(2);
  lab.night(2);
  EXPECT_THAT(issues(), ElementsAre(Pair(5, "open")));
  const Case first = lab.cases().at(0);
  for (const TimelineEntry& entry : first.timeline) {
    EXPECT_THAT(entry.text, Not(HasSubstr("no longer has the regression")));
  }
}

TEST_F(Endings, AForcePushThatDropsTheCulpritClosesItsIssue) {
  sort_takes({{0, 10}, {2, 13}});
  lab.nights(2);
  lab.reset_branch_to(1);
  lab.night(0);
  EXPECT_THAT(issues(), ElementsAre(Pair(2, "fixed")));
}

TEST_F(Endings, ARuleForAVanishedBenchmarkClosesItsIssue) {
  lab.benchmarks = {"old", "new"};
  lab.measure = [](const std::string& name, int commit) {
    return (name == "old") == (commit < 2) ? std::optional(timed(name, 10)) : std::nullopt;
  };
  lab.nights(2);
  ASSERT_THAT(issues(), ElementsAre(Pair(0, "open")));
  lab.config.rules.push_back({.tests = "new", .renamed_from = "old"});
  lab.night();
  EXPECT_THAT(issues(), ElementsAre(Pair(0, "dismissed")));
}

TEST_F(Endings, AWaiverHoldsUpToItsSize) {
  sort_takes({{0, 10}, {2, 13}, {5, 16}});
  lab.nights(2);
  Case c = lab.cases().at(0);
  accept_case({lab.store(), lab.config, c.raised_at}, c, "maintainer", "more accurate");
  lab.nights(2);
  EXPECT_THAT(issues(), ElementsAre(Pair(2, "accepted")));
  lab.night();
  EXPECT_THAT(issues(), ElementsAre(Pair(2, "accepted"), Pair(5, "open")));
}

}  // namespace
}  // namespace perfsheriff::cases
