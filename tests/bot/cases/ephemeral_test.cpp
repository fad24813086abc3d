// A testbed whose machine is another in every job.

#include <cmath>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bot/cases/ledger.h"
#include "bot/store/series.h"
#include "bot/store/tasks.h"
#include "tests/support/lab.h"
#include "tests/support/paths.h"

namespace perfsheriff::cases {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::IsEmpty;
using testing::Pointwise;
using testing::SizeIs;

class Ephemeral : public testing::Test {
 protected:
  Ephemeral() {
    lab.config.testbeds[0].ephemeral = true;
    lab.benchmarks = {"sort"};
    lab.measure = [this](const std::string& name, int commit) -> std::optional<Measurement> {
      const std::optional<double> seconds = cost(name, commit);
      if (!seconds) return std::nullopt;
      const double scatter = std::exp(noise * (uniform() + uniform() + uniform() - 1.5) * 2);
      return timed(name, *seconds * machine() * scatter);
    };
  }

  // The standard library's distributions differ from one to the next.
  double uniform() { return static_cast<double>(random()) / std::mt19937::max(); }

  // From 0.7 to 1.6. The first job's is 1.
  double machine() {
    const Id job = store::jobs::unfinished(lab.store()).at(0).id;
    return 0.7 + 0.1 * static_cast<double>(job * 3 % 10);
  }

  std::vector<double> chain(const std::string& name = "sort") {
    const Id id = store::series::find(lab.store(), {"local", "suite", {}, name, "time"}).value().id;
    std::vector<double> values;
    for (const Point& point : store::series::points(lab.store(), id)) {
      if (point.value) values.push_back(*point.value);
    }
    return values;
  }

  // In the next night's three runs only, the new build is this much slower.
  void night_with_an_outlier(double factor) {
    const auto usual = cost;
    const int tonight = lab.tip() + 1;
    int runs = 0;
    cost = [&](const std::string& name, int commit) {
      return *usual(name, commit) * (commit == tonight && ++runs <= 3 ? factor : 1);
    };
    lab.night();
    cost = usual;
  }

  static int culprit_of(const Case& c) { return Lab::number_of(c.culprit.value().commits[0].sha); }

  Scratch scratch;
  Lab lab{scratch.path()};
  std::function<std::optional<double>(const std::string&, int)> cost = [](auto&, int) { return 1; };
  double noise = 0;
  std::mt19937 random{7};
};

TEST_F(Ephemeral, AnotherMachineEachNightRaisesNothing) {
  lab.nights(20);
  EXPECT_THAT(lab.cases(), IsEmpty());
  EXPECT_THAT(chain(), Each(DoubleNear(1, 1e-9)));
}

TEST_F(Ephemeral, ARegressionIsFoundAndStaysOpenUntilItsFixIsMeasured) {
  noise = 0.005;
  cost = [](auto&, int commit) { return commit >= 9 && commit < 22 ? 1.15 : 1; };
  lab.nights(3);
  lab.night(12);
  ASSERT_THAT(lab.cases(), SizeIs(1));
  EXPECT_EQ(culprit_of(lab.cases()[0]), 9);
  EXPECT_THAT(lab.cases()[0].machine_changes, IsEmpty());

  const Duration spent = lab.other_time();
  lab.nights(6);
  EXPECT_EQ(lab.other_time(), spent) << "a fast machine was taken for a fix";
  lab.night();
  EXPECT_EQ(lab.cases()[0].state, CaseState::Fixed);
}

TEST_F(Ephemeral, AWrongLinkIsMeasuredAgainOnceAndCorrected) {
  lab.nights(3);
  night_with_an_outlier(1.2);
  lab.nights(15);
  ASSERT_THAT(lab.cases(), SizeIs(1));
  EXPECT_EQ(lab.cases()[0].dismissal, Dismissal::Noise);
  EXPECT_THAT(chain(), Each(DoubleNear(1, 1e-9)));
}

TEST_F(Ephemeral, ALinkThatErredDownwardsHidesNoRegression) {
  cost = [](auto&, int commit) { return commit < 6 ? 1 : 1.08; };
  lab.nights(4);
  night_with_an_outlier(0.96);
  lab.night();
  ASSERT_THAT(lab.cases(), SizeIs(1));
  EXPECT_EQ(culprit_of(lab.cases()[0]), 6);
}

TEST_F(Ephemeral, TheChainSpansBrokenBuildsAndBenchmarksThatComeAndGo) {
  lab.benchmarks = {"sort", "hash"};
  lab.unbuildable = {2};
  cost = [](const std::string& name, int commit) -> std::optional<double> {
    if (name == "sort") return 1;
    return commit < 4 ? std::nullopt : std::optional(2.0);
  };
  lab.nights(6);
  EXPECT_THAT(lab.cases(), IsEmpty());
  EXPECT_THAT(chain("sort"), Pointwise(DoubleNear(1e-9), {1, 1, 1, 1, 1}));
  EXPECT_THAT(chain("hash"), Pointwise(DoubleNear(1e-9), {2, 2, 2}));
}

TEST_F(Ephemeral, TheWalkOfItsErrorsFilesNothingButARealCreepIsFiled) {
  noise = 0.012;
  lab.benchmarks = {"a", "b", "c", "d", "creeping"};
  cost = [](const std::string& name, int commit) {
    return name == "creeping" ? std::pow(1.005, std::max(commit - 100, 0)) : 1;
  };
  lab.nights(100);
  for (const Case& c : lab.cases()) EXPECT_EQ(c.dismissal, Dismissal::Noise) << c.reason;
  EXPECT_LT(lab.other_time(), lab.nightly_time() / 10);

  lab.nights(40);
  std::vector<Case> filed = lab.cases();
  std::erase_if(filed, [](const Case& c) { return !c.filed; });
  ASSERT_THAT(filed, SizeIs(1));
  const std::vector<Signal> regressions = own_regressions(filed[0]);
  ASSERT_THAT(regressions, SizeIs(1));
  EXPECT_EQ(regressions[0].series.key.name, "creeping");
  EXPECT_FALSE(filed[0].culprit);
}

}  // namespace
}  // namespace perfsheriff::cases
