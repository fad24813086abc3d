// From a night's points to a case that is confirmed or dismissed, through the daemon's own logic.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bot/report/issue.h"
#include "bot/store/history.h"
#include "tests/support/lab.h"
#include "tests/support/paths.h"
#include "tests/support/year.h"

namespace perfsheriff::cases {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

class Suspicions : public testing::Test {
 protected:
  Suspicions() { lab.benchmarks = {"sort"}; }

  // All benchmarks take this long at a commit, times `machine`.
  void time_is(const std::function<double(int commit)>& seconds) {
    lab.measure = [this, seconds](const std::string& name, int commit) {
      return timed(name, seconds(commit) * machine);
    };
  }

  // Only the three runs of the next nightly are this much slower.
  void night_with_an_outlier(double factor) {
    const auto usual = lab.measure;
    int runs = 0;
    lab.measure = [&](const std::string& name, int commit) {
      return timed(name, *usual(name, commit)->value * (++runs <= 3 ? factor : 1));
    };
    lab.night();
    lab.measure = usual;
  }

  Case only_case() {
    const std::vector<Case> all = lab.cases();
    EXPECT_EQ(all.size(), 1U);
    return all.at(0);
  }

  std::vector<Case> filed() {
    std::vector<Case> all = lab.cases();
    std::erase_if(all, [](const Case& c) { return !c.filed; });
    return all;
  }

  std::vector<store::WatchedSeries> watched() {
    return store::watched_series(lab.config, store::series::all(lab.store()));
  }

  static int base_of(const Case& c) { return Lab::number_of(c.base.revision.commit); }
  static int culprit_of(const Case& c) { return Lab::number_of(c.culprit.value().commits[0].sha); }

  Scratch scratch;
  Lab lab{scratch.path()};
  double machine = 1;
};

TEST_F(Suspicions, TheSecondBuildEverCanRaiseACaseAndLaterNightsRaiseNoMore) {
  time_is([](int commit) { return commit < 2 ? 1 : 1.3; });
  lab.nights(2);
  EXPECT_TRUE(only_case().filed);
  lab.nights(40);
  EXPECT_EQ(culprit_of(only_case()), 2);
}

TEST_F(Suspicions, AnOutlierIsNoiseAndTheReturnToNormalIsNothing) {
  time_is([](int) { return 1; });
  lab.night();
  night_with_an_outlier(1.3);
  lab.nights(5);
  EXPECT_EQ(only_case().dismissal, Dismissal::Noise);
  EXPECT_FALSE(only_case().filed);
}

TEST_F(Suspicions, ARegressionOnTheNightAfterAnOutlierIsCaught) {
  time_is([](int commit) { return commit < 5 ? 1 : 1.3; });
  lab.nights(3);
  night_with_an_outlier(1.3);
  lab.night();
  ASSERT_EQ(filed().size(), 1U);
  EXPECT_EQ(culprit_of(filed()[0]), 5);
}

TEST_F(Suspicions, ANewMachineIsANewBaselineAndBlamesNobody) {
  time_is([](int) { return 1; });
  lab.fingerprint = {{"cpu", "Zen 4"}, {"kernel", "6.1"}};
  lab.canaries = {timed("canary/compute", 1), timed("canary/memory", 1)};
  lab.nights(3);
  machine = 1.2;
  lab.fingerprint["cpu"] = "Zen 3";
  lab.canaries[0].value = 1.25;
  lab.nights(10);

  const Case c = only_case();
  EXPECT_EQ(c.dismissal, Dismissal::Environment);
  EXPECT_FALSE(c.filed);
  EXPECT_THAT(c.reason, HasSubstr("cpu was Zen 4, and is Zen 3; canary/compute is 25.0% slower; "
                                  "canary/memory is steady"));
  EXPECT_EQ(c.machine_changes.size(), 2U);
}

TEST_F(Suspicions, AFasterMachineDoesNotHideARegression) {
  time_is([](int commit) { return commit < 4 ? 1 : 1.1; });
  lab.nights(3);
  machine = 0.7;
  lab.night();
  EXPECT_TRUE(only_case().filed);
  EXPECT_TRUE(only_case().signals[0].worse);
}

TEST_F(Suspicions, AFasterMachineIsMistakenForAFixOnlyOnce) {
  time_is([](int commit) { return commit < 2 || commit >= 15 ? 1 : 1.3; });
  lab.nights(5);
  machine = 0.7;
  lab.night();
  const Duration spent = lab.other_time();
  lab.nights(8);
  EXPECT_EQ(lab.other_time(), spent);
  EXPECT_EQ(filed().at(0).state, CaseState::Open);
  lab.night();
  EXPECT_EQ(filed().at(0).state, CaseState::Fixed);
}

TEST_F(Suspicions, AnInconclusiveOneWaitsForNewEvidence) {
  time_is([](int commit) { return commit < 2 ? 1 : commit < 9 ? 1.2 : 1.6; });
  lab.night();
  lab.unbuildable = {1};
  lab.nights(4);
  EXPECT_EQ(only_case().dismissal, Dismissal::Inconclusive);
  EXPECT_THAT(only_case().reason, HasSubstr("does not build"));
  lab.nights(3);
  EXPECT_EQ(lab.cases().size(), 2U);
  lab.night();
  ASSERT_EQ(filed().size(), 1U);
  EXPECT_EQ(culprit_of(filed()[0]), 9);
}

TEST_F(Suspicions, OnePercentANightIsOneCreepThatBlamesNobody) {
  time_is([](int commit) { return std::pow(1.01, std::clamp(commit - 10, 0, 20)); });
  lab.nights(40);
  ASSERT_EQ(filed().size(), 1U);
  const Case c = filed()[0];
  EXPECT_EQ(base_of(c), 1);
  EXPECT_EQ(c.signals[0].kind, SignalKind::Creep);
  EXPECT_GT(c.signals[0].rerun->change, 0.16);
  EXPECT_FALSE(c.culprit);
  EXPECT_THAT(report::render_issue(c, lab.config).body, HasSubstr("no single culprit"));
}

TEST_F(Suspicions, ACreepThatIsLongerThanTheWindowIsCaught) {
  time_is([](int commit) { return std::pow(1.001, commit); });
  lab.nights(60);
  EXPECT_EQ(base_of(only_case()), 1);
  EXPECT_EQ(store::detection_window(lab.store(), watched()[0], 60).size(), analysis::kRecentPoints);
}

TEST_F(Suspicions, ASeriesThatSwingsIsListedAsNoisyAndLeftAlone) {
  time_is([](int) { return 1; });
  lab.nights(3);
  const auto swing = [&] {
    for (const double factor : {0.72, 1.15, 0.9, 1.46}) {
      night_with_an_outlier(factor);
      lab.nights(3);
    }
  };
  swing();
  const analysis::SeriesNoise noise =
      analysis::analyze_history(store::history_of(lab.store(), watched()[0]),
                                analysis::DetectionMode::Whole)
          .noise;
  EXPECT_TRUE(noise.too_noisy);
  EXPECT_GT(noise.smallest_change, 0.15);

  const Duration spent = lab.other_time();
  swing();
  swing();
  EXPECT_EQ(lab.other_time(), spent);
  EXPECT_THAT(filed(), IsEmpty());

  time_is([first = lab.tip() + 1](int commit) { return commit < first ? 1 : 1.6; });
  lab.nights(2);
  EXPECT_EQ(filed().size(), 1U);
}

// "sort" gets 10% slower at commit 21, beside eight steady benchmarks. It also has noise that lasts
// for a night, and so is the same for both builds of a rerun.
class NoisySuspicions : public Suspicions {
 protected:
  NoisySuspicions() {
    for (int index = 0; index < 8; ++index) lab.benchmarks.push_back(std::to_string(index));
    lab.measure = [this](const std::string& name, int commit) {
      return timed(name, name != "sort" ? 1 : (commit < 21 ? 1 : 1.1) * noise_);
    };
  }

  void nights_with_noise(std::initializer_list<double> factors, int times = 1) {
    for (int time = 0; time < times; ++time) {
      for (const double factor : factors) {
        noise_ = factor;
        lab.night();
      }
    }
  }

 private:
  double noise_ = 1;
};

TEST_F(NoisySuspicions, AStepThatIsSmallerThanTheUsualJumpsIsBisectedOnceItLasts) {
  nights_with_noise({1, 1.035, 0.965, 1, 1}, 4);
  nights_with_noise({0.95, 0.96, 1, 0.97, 1, 1, 0.98, 1});
  ASSERT_EQ(filed().size(), 1U);
  EXPECT_EQ(culprit_of(filed()[0]), 21);
}

TEST_F(NoisySuspicions, AStepThatShowsANightLateIsNotTakenForTheMachine) {
  nights_with_noise({1, 1.02}, 10);
  nights_with_noise({0.91, 1, 1.02, 1});
  ASSERT_EQ(filed().size(), 1U);
  EXPECT_EQ(culprit_of(filed()[0]), 21);
}

TEST_F(NoisySuspicions, AStepThatShowsANightLateIsFoundInASuiteOfOneBenchmark) {
  lab.benchmarks = {"sort"};
  nights_with_noise({1, 1.02}, 10);
  nights_with_noise({0.91, 1, 1.02, 1});
  ASSERT_EQ(filed().size(), 1U);
  EXPECT_EQ(culprit_of(filed()[0]), 21);
}

TEST_F(NoisySuspicions, ANewFingerprintDoesNotHideAStepThatIsWaitingForEvidence) {
  lab.fingerprint = {{"kernel", "6.1"}};
  nights_with_noise({1, 1.02}, 10);
  nights_with_noise({0.953});
  ASSERT_THAT(lab.cases(), IsEmpty());
  lab.fingerprint = {{"kernel", "6.2"}};
  nights_with_noise({0.953, 0.99, 0.98, 0.99, 0.98, 0.99});
  ASSERT_EQ(filed().size(), 1U);
  EXPECT_EQ(culprit_of(filed()[0]), 21);
}

TEST_F(NoisySuspicions, AStepOfTheMachineInOneSeriesIsAcceptedAfterASecondRerun) {
  nights_with_noise({1, 1.02}, 5);
  nights_with_noise({1.15, 1.17}, 5);
  const std::vector<Case> all = lab.cases();
  ASSERT_EQ(all.size(), 2U);
  EXPECT_LT(base_of(all[1]), base_of(all[0]));
  EXPECT_EQ(all[1].dismissal, Dismissal::Environment);
}

TEST_F(Suspicions, FailingTimingOutAndVanishingAreEachRaisedOnce) {
  lab.benchmarks = {"steady", "fails", "hangs", "goes"};
  lab.measure = [](const std::string& name, int commit) -> std::optional<Measurement> {
    if (name == "fails" && commit >= 3) return Measurement{.name = name, .status = Status::Failed};
    if (name == "hangs" && commit >= 5) return Measurement{.name = name, .status = Status::Timeout};
    if (name == "goes" && commit >= 7) return std::nullopt;
    return timed(name, 1);
  };
  lab.nights(45);
  std::vector<std::pair<SignalKind, int>> found;
  for (const Case& c : filed())
    found.emplace_back(c.signals[0].kind, c.culprit ? culprit_of(c) : 0);
  EXPECT_EQ(found,
            (decltype(found){
                {SignalKind::Failure, 3}, {SignalKind::Timeout, 5}, {SignalKind::Vanished, 0}}));
}

TEST_F(Suspicions, ABenchmarkThatComesBackSlowerIsHeldAgainstItsOldLevel) {
  lab.measure = [](const std::string& name, int commit) {
    if (commit == 3) return Measurement{.name = name, .status = Status::Failed};
    return timed(name, commit < 3 ? 1 : 1.3);
  };
  lab.nights(4);
  const Case last = lab.cases().back();
  EXPECT_EQ(last.signals[0].kind, SignalKind::Step);
  EXPECT_EQ(base_of(last), 2);
}

TEST_F(Suspicions, HundredsOfSeriesAreOneCase) {
  lab.benchmarks.clear();
  for (int i = 0; i < 200; ++i) lab.benchmarks.push_back(std::to_string(i));
  lab.measure = [](const std::string& name, int commit) {
    return timed(name, commit < 2 ? 1 : 1.1 + 0.001 * std::stoi(name));
  };
  lab.nights(2);
  const Case c = only_case();
  EXPECT_EQ(std::ranges::count(c.signals, SignalCause::Commit, &Signal::cause), 200);
}

TEST_F(Suspicions, RulesSetThresholdsDirectionsAndWhatIsIgnored) {
  lab.benchmarks = {"loose", "legacy", "score"};
  lab.config.rules = {{.tests = "loose", .threshold = 0.25},
                      {.tests = "legacy", .ignore = true},
                      {.tests = "score", .better = Better::Higher}};
  time_is([](int commit) { return commit < 2 ? 1 : 0.8; });
  lab.nights(2);
  const Case c = only_case();
  ASSERT_EQ(c.signals.size(), 1U);
  EXPECT_EQ(c.signals[0].series.key.name, "score");
  EXPECT_TRUE(c.signals[0].worse);
}

TEST_F(Suspicions, RenamedFromJoinsTwoSeriesAcrossARegression) {
  lab.benchmarks = {"sort(n=10)", "sort(n=10,workers=1)"};
  lab.config.rules = {{.tests = "sort(n=10,*)", .renamed_from = "sort(n=10)"}};
  lab.measure = [](const std::string& name, int commit) -> std::optional<Measurement> {
    if ((name == "sort(n=10)") != (commit < 5)) return std::nullopt;
    return timed(name, commit < 4 ? 1 : 1.3);
  };
  lab.nights(2);
  lab.night(4);
  lab.nights(3);
  const Case c = only_case();
  EXPECT_EQ(culprit_of(c), 4);
  EXPECT_EQ(c.signals.size(), 1U);
  ASSERT_EQ(watched().size(), 1U);
  EXPECT_EQ(store::history_of(lab.store(), watched()[0]).values.size(), 6U);
  EXPECT_EQ(store::series::all(lab.store()).size(), 2U);
}

TEST_F(Suspicions, ALikelyRenameIsComparedAndNeverFiledAsGone) {
  lab.benchmarks = {"parse_json", "parse_json_fast"};
  lab.measure = [](const std::string& name, int commit) -> std::optional<Measurement> {
    if ((name == "parse_json") != (commit < 5)) return std::nullopt;
    return timed(name, commit < 6 ? 1 : 1.3);
  };
  lab.nights(3);
  lab.night(4);
  lab.night();
  EXPECT_EQ(culprit_of(only_case()), 6);
  EXPECT_EQ(only_case().signals.at(0).series.key.name, "parse_json_fast");
  EXPECT_EQ(store::history_of(lab.store(), watched().at(0)).values.size(), 5U);
}

TEST_F(Suspicions, ARenameThatIsUndoneLeavesOneWatchedSeries) {
  lab.benchmarks = {"parse_json", "parseJson"};
  lab.measure = [](const std::string& name, int commit) -> std::optional<Measurement> {
    if ((name == "parseJson") != (commit == 3 || commit == 4)) return std::nullopt;
    return timed(name, commit < 8 ? 1 : 1.3);
  };
  lab.nights(8);
  EXPECT_EQ(culprit_of(only_case()), 8);
  ASSERT_EQ(watched().size(), 1U);
  EXPECT_EQ(store::history_of(lab.store(), watched()[0]).values.size(), 8U);
}

TEST_F(Suspicions, ASeriesKeepsItsNameWhenANamesakeJoinsIt) {
  lab.benchmarks = {"a", "b"};
  lab.suite_filters = false;
  lab.measure = [](const std::string& package, int commit) -> std::optional<Measurement> {
    if (package == "a" && commit < 5) return std::nullopt;
    const std::string identity = "sum (" + package + ")";
    Measurement one = timed(commit < 5 ? "sum" : identity, package == "a" || commit < 4 ? 1 : 1.3);
    if (commit < 5) one.identity = identity;
    return one;
  };
  lab.nights(2);
  lab.night(4);
  lab.nights(2);
  const Case c = only_case();
  EXPECT_EQ(culprit_of(c), 4);
  EXPECT_EQ(c.signals.at(0).series.key.name, "sum");
  EXPECT_EQ(store::series::all(lab.store()).size(), 2U);
}

TEST_F(Suspicions, AnUnknownDirectionRaisesNothingUntilARuleGivesIt) {
  lab.benchmarks = {"frob"};
  lab.measure = [](const std::string& name, int commit) {
    return Measurement{
        .name = name, .unit = "widgets", .better = Better::Unknown, .value = commit < 3 ? 10 : 5};
  };
  lab.nights(4);
  EXPECT_THAT(lab.cases(), IsEmpty());
  lab.config.rules = {{.better = Better::Higher}};
  lab.night();
  EXPECT_EQ(culprit_of(only_case()), 3);
}

TEST_F(Suspicions, AGapWidensTheRangeAndIsMentioned) {
  time_is([](int commit) { return commit < 4 ? 1 : commit < 5 ? 1.3 : 1.7; });
  lab.unbuildable = {3};
  lab.nights(4);
  EXPECT_EQ(base_of(only_case()), 2);
  EXPECT_THAT(report::render_issue(only_case(), lab.config).body,
              HasSubstr("gap: no results for 0000003"));
  lab.night(0);
  lab.night();
  EXPECT_THAT(lab.cases().back().timeline,
              Contains(Field(&TimelineEntry::text, HasSubstr("no nightly for 2 d"))));
}

TEST_F(Suspicions, AfterAForcePushItGoesOnFromTheMergeBase) {
  time_is([](int commit) { return commit <= 3 ? 1 : commit <= 7 ? 0.5 : 1.3; });
  lab.night();
  lab.night(6);
  lab.reset_branch_to(3);
  lab.night();
  ASSERT_EQ(filed().size(), 1U);
  EXPECT_EQ(base_of(filed()[0]), 3);
  EXPECT_EQ(culprit_of(filed()[0]), 8);
  EXPECT_EQ(lab.store().one("SELECT count(*) FROM points", {}, &store::Row::count), 4);
}

// benchmarks/nightly-year.cpp checks the machine time and the delays, which take a whole year.
TEST(Year, NoiseAndMachineShiftsFileNothing) {
  const Scratch scratch;
  const YearOutcome outcome =
      simulate_year({.series = 50, .nights = 80, .sure_shift_on = 40}, scratch.path());
  EXPECT_EQ(outcome.issues, 0);
}

TEST(Year, EveryRealChangeIsConfirmed) {
  const Scratch scratch;
  const YearOutcome outcome =
      simulate_year({.series = 20, .nights = 80, .change_every = 4}, scratch.path());
  EXPECT_EQ(outcome.confirmed, outcome.changes);
  EXPECT_EQ(outcome.false_issues, 0);
}

}  // namespace
}  // namespace perfsheriff::cases
