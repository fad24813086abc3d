// What the issues say when regressions overlap, on several testbeds, and when people or the
// configuration step in.

#include "bot/store/ledger.h"

#include "bot/cases/credit.h"
#include "bot/cases/fix_check.h"
#include "bot/report/status.h"
#include "bot/store/backup.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/base/files.h"
#include "tests/bot/cases/tracked_project.h"

namespace perfsheriff::cases {
namespace {

using testing::AllOf;
using testing::Pair;
using testing::SizeIs;
using Link = OpenRegression::Link;

std::string sha(int commit) { return Lab::sha_of(commit).substr(0, 7); }

TEST(Credit, GoesByRevertThenFilesAndSize) {
  const Gain gain{1.3, 0.05};
  const auto credited = [&](Link first, Link second, double second_size = 1.3) {
    const std::vector<OpenRegression> debts{
        {.case_id = 1, .remains = 1.3, .link = first, .testable = true},
        {.case_id = 2, .remains = second_size, .link = second, .testable = true}};
    return credit_gain(gain, debts);
  };
  EXPECT_THAT(credited(Link::SharedFiles, Link::InverseDiff, 1.5).remains, ElementsAre(Pair(2, 1)));
  EXPECT_THAT(credited(Link::SharedFiles, Link::NamedInRevert).remains, ElementsAre(Pair(2, 1)));
  EXPECT_THAT(credited(Link::OtherFiles, Link::SharedFiles).remains, ElementsAre(Pair(2, 1)));
  EXPECT_THAT(credited(Link::SharedFiles, Link::SharedFiles, 2).remains, ElementsAre(Pair(1, 1)));
  EXPECT_THAT(credited(Link::SharedFiles, Link::SharedFiles).to_test, ElementsAre(1, 2));
  EXPECT_THAT(credited(Link::OtherFiles, Link::SharedFiles, 2).to_test, ElementsAre(2, 1));
}

TEST(Credit, ClosesNeitherOfTwoThatNothingTellsApartUntilBothArePaid) {
  const std::vector<OpenRegression> debts{{1, 1.3, Link::SharedFiles}, {2, 1.3, Link::SharedFiles}};
  const Credit first = credit_gain({1.3, 0.05}, debts);
  EXPECT_TRUE(first.undecided);
  EXPECT_THAT(first.remains, IsEmpty());
  EXPECT_THAT(credit_gain({1.3, 0.05, 1.3}, debts).remains, ElementsAre(Pair(1, 1), Pair(2, 1)));
}

class Ledger : public testing::Test, public TrackedProject {
 protected:
  explicit Ledger(std::vector<std::string> names = {"x86"}) : TrackedProject(std::move(names)) {}

  int file(const std::string& change, double factor, const std::string& path = {}) {
    const int commit = land(change, everywhere("sort", factor), path);
    night();
    return commit;
  }

  std::vector<StepKind> kinds_in(const std::string& benchmark) {
    const Id id =
        store::series::find(lab.store(), {"x86", "suite", {}, benchmark, "time"}).value().id;
    std::vector<StepKind> kinds;
    for (const LedgerEntry& entry : store::ledger::of_series(lab.store(), id))
      kinds.push_back(entry.kind);
    return kinds;
  }

  // As `perfsheriff restore` does, into the connections that the lab holds open.
  void back_up() { store::back_up_store(lab.config.state_dir, scratch / "backup"); }
  void restore() {
    store::Store& store = lab.store();
    store.run_script(fmt::format("PRAGMA foreign_keys = OFF; ATTACH '{}' AS old",
                                 (scratch / "backup").string()));
    for (const std::string& table : store.all(
             "SELECT name FROM old.sqlite_master WHERE type = 'table'", {}, &store::Row::text)) {
      store.run_script(
          fmt::format("DELETE FROM main.{0}; INSERT INTO main.{0} SELECT * FROM old.{0}", table));
    }
    store.run_script("DETACH old");
    store::status_entries::set(store, store::StatusEntry::Name::Restored, {lab.clock().now()});
    lab.restart();
  }
};

TEST_F(Ledger, RevertingTheFirstOfTwoClosesTheFirst) {
  file("first", 1.3, "sort.c");
  file("second", 1.3, "sort.c");
  const int fix = revert("first");
  night();
  EXPECT_THAT(issues(), ElementsAre("first completed", "second open"));
  EXPECT_THAT(last_comment(1), AllOf(HasSubstr("**Fixed** by " + sha(fix)),
                                     HasSubstr("| 30.0% slower | 16.9 s → 13.0 s | nothing |")));
  EXPECT_THAT(kinds_in("sort"),
              ElementsAre(StepKind::Regression, StepKind::Regression, StepKind::Fix));
}

TEST_F(Ledger, ARevertTestTellsAFixFromAnUnrelatedGainOfTheSameSize) {
  file("slow", 1.3);
  file("unrelated", 1 / 1.3);
  night();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  work_around("slow", {});
  night();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
}

TEST_F(Ledger, ARevertTestTellsTwoOfOneSizeInOneFileApart) {
  file("first", 1.3, "sort.c");
  file("second", 1.3, "sort.c");
  edit("second", {});
  night();
  EXPECT_THAT(issues(), ElementsAre("first open", "second completed"));
}

TEST_F(Ledger, APartialFixShowsWhatRemains) {
  file("slow", 1.65);
  const int fix = edit("slow", everywhere("sort", 1.2));
  night();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  EXPECT_THAT(body(1), AllOf(HasSubstr("**Partly fixed** by " + sha(fix)),
                             HasSubstr("| **20.0% slower** |"), HasSubstr(R"("remains_pct": 20)")));
}

TEST_F(Ledger, AFixInTheSameNightAsItsRegressionIsCreditedInOrder) {
  land("slow", everywhere("sort", 1.65));
  fill();
  edit("slow", everywhere("sort", 1.2));
  night();
  EXPECT_THAT(body(1), HasSubstr("| **20.0% slower** |"));
  edit("slow", {});
  night();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
}

TEST_F(Ledger, ARecoveryInStepsTooSmallToBeRaisedClosesTheIssue) {
  file("slow", 1.08);
  for (const double left : {1.045, 1.01}) {
    edit("slow", everywhere("sort", left));
    night();
  }
  night();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
}

TEST_F(Ledger, AFixedFailureNamesItsCommit) {
  file("broken", kFails);
  fill();
  const int fix = edit("broken", {});
  night();
  EXPECT_THAT(issues(), ElementsAre("broken completed"));
  EXPECT_THAT(last_comment(1), HasSubstr("**Fixed** by " + sha(fix)));
}

TEST_F(Ledger, AMachineThatMovesHidesNeitherARegressionNorItsFix) {
  machines["x86"] = 1 / 1.3;
  file("slow", 1.3);
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  machines["x86"] = 1;
  edit("slow", {});
  night();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
  EXPECT_THAT(kinds_in("parse"), ElementsAre(StepKind::Machine, StepKind::Machine));
}

TEST_F(Ledger, NorDoesOneThatHidesItInEverySeries) {
  lab.benchmarks = {"sort"};
  lab.config.rules = {{.tests = "*", .ignore = true}, {.tests = "sort", .ignore = false}};
  lab.fingerprint = {{"cpu", "old"}};
  night();
  lab.fingerprint = {{"cpu", "new"}};
  machines["x86"] = 1 / 1.3;
  file("slow", 1.3);
  EXPECT_THAT(issues(), ElementsAre("slow open"));
}

TEST_F(Ledger, OnlyTheSameChangeReopensAnIssue) {
  file("first", 1.3, "sort.c");
  revert("first");
  night();
  file("second", 1.3, "sort.c");
  EXPECT_THAT(issues(), ElementsAre("first completed", "second open"));
  const int again = file("first", 1.3);
  EXPECT_THAT(issues(), ElementsAre("first open", "second open"));
  EXPECT_THAT(last_comment(1), AllOf(HasSubstr("It has returned"), HasSubstr(sha(again))));
}

TEST_F(Ledger, WhoeverRevertsGetsNoIssueForTheGainThatGoesWithIt) {
  land("trade", {{{"sort", "x86"}, 1.3}, {{"parse", "x86"}, 0.8}});
  night();
  revert("trade");
  night();
  EXPECT_THAT(issues(), ElementsAre("trade completed"));
}

TEST_F(Ledger, ClosingAsCompletedIsAClaimThatIsVerified) {
  file("slow", 1.3);
  for (int times = 0; times < 2; ++times) {
    close(1, "completed");
    settle();
    settle();
    EXPECT_THAT(issues(), ElementsAre("slow open"));
  }
  EXPECT_THAT(github.state().comments_on(1), SizeIs(2));
  EXPECT_THAT(last_comment(1), AllOf(HasSubstr("Not fixed yet"), HasSubstr("**30.0% slower**")));

  edit("slow", {});
  close(1, "completed");
  settle();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
  EXPECT_EQ(lab.cases().at(0).state, CaseState::Fixed);
}

TEST_F(Ledger, AClaimWaitsWhileItsCheckFails) {
  file("slow", 1.3);
  lab.before_call = [](std::string_view call) {
    if (call == "submit") throw bad_input("the testbed is gone");
  };
  close(1, "completed");
  settle();
  settle();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
  lab.before_call = [](std::string_view) {};
  night();
  settle();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
}

TEST_F(Ledger, AClaimThatCannotBeMeasuredIsNotRefuted) {
  lab.config.suites.at(0).recipe.command = "make";
  lab.restart();
  night();
  // From now on, every new build gets a slower dependency.
  lab.measure_in_full = [last_kept = lab.tip()](const SeriesKey& key, const Revision& revision) {
    const bool is_new = !revision.copy.empty() || Lab::number_of(revision.commit) > last_kept;
    return timed(key.name, key.name == "sort" && is_new ? 13 : 10);
  };
  night();
  night();
  const Case before = lab.cases().back();
  ASSERT_TRUE(has_verdict(before, BisectVerdict::Dependency));
  close(1, "completed");
  settle();
  settle();
  EXPECT_FALSE(github.state().issues.at(1).open);
  EXPECT_EQ(lab.cases().back().state, CaseState::Accepted);
}

TEST_F(Ledger, ClosingAsNotPlannedIsAWaiverThatOutlastsARevertAndAReturn) {
  file("slow", 1.3);
  close(1, "not_planned");
  night();
  EXPECT_EQ(lab.cases().at(0).state, CaseState::Accepted);
  revert("slow");
  night();
  file("slow", 1.3);
  EXPECT_THAT(issues(), ElementsAre("slow not_planned"));
  EXPECT_EQ(lab.cases().at(0).state, CaseState::Accepted);
}

TEST_F(Ledger, NoiseHidesNoLaterChange) {
  file("first", 1.3);
  say(1, "/perf noise");
  night();
  file("second", 1.15);
  EXPECT_THAT(issues(), ElementsAre("first not_planned", "second open"));
}

TEST_F(Ledger, VerifyKnowsOfLaterRegressionsInTheSameSeries) {
  file("first", 1.3);
  file("second", 1.5);
  Case c = lab.cases().at(0);
  const tasks::EventContext step{lab.store(), lab.config, lab.clock().now()};
  const std::vector<Comparison> rows{{.series = c.signals[0].series,
                                      .verdict = Verdict::Regressed,
                                      .before = 10,
                                      .after = 15,
                                      .change = 0.5}};
  EXPECT_TRUE(shows_fix(step, c, rows, [](const Nightly&) { return true; }));
  EXPECT_FALSE(shows_fix(step, c, rows, [](const Nightly&) { return false; }));
}

TEST_F(Ledger, AForcePushThatDropsAFixReopensTheIssue) {
  file("slow", 1.3);
  const int before = lab.tip();
  revert("slow");
  night();
  lab.reset_branch_to(before);
  night();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
}

TEST_F(Ledger, ARemovedSuiteClosesItsIssue) {
  file("slow", 1.3);
  lab.config.suites = {{.name = "other", .workloads = {{.suite = "other"}}}};
  lab.benchmarks = {"hash"};
  night();
  EXPECT_THAT(issues(), ElementsAre("slow not_planned"));
}

TEST_F(Ledger, ALockedIssueIsClosedAllTheSame) {
  file("slow", 1.3);
  github.fail({.method = "POST",
               .path = "*/1/comments",
               .status = 403,
               .body = R"({"message": "Unable to create comment because issue is locked."})",
               .times = 1000});
  revert("slow");
  night();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
}

TEST_F(Ledger, AStrangersIssueOfTheSameNumberIsNeverTouchedNorHeard) {
  file("slow", 1.3);
  // As if it had been filed in another repository.
  lab.store().write(
      "UPDATE cases SET issue_repo = 'acme/old', issue_url = 'https://old/1' WHERE id = 1");
  github.edit()->issues.at(1) = {.title = "Crash", .body = "It crashes.", .author = "eve"};
  say(1, "/perf noise");
  night();
  revert("slow");
  night();
  EXPECT_EQ(body(1), "It crashes.");
  EXPECT_THAT(issues(), ElementsAre(" open", "slow completed"));
}

TEST_F(Ledger, ARenamedBranchKeepsItsIssuesAndAnotherBranchIsRefused) {
  const int base = lab.tip();
  file("slow", 1.3);
  lab.config.project.branch = lab.config.project.name = "trunk";
  lab.restart();
  night();
  EXPECT_THAT(body(1), AllOf(HasSubstr("** on `trunk` since "), Not(HasSubstr("`main`"))));

  lab.config.project.branch = "release";
  lab.reset_branch_to(base);
  lab.restart();
  night();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  EXPECT_THAT(
      report::status_text(store::read_status_report(lab.store(), lab.config, lab.clock().now())),
      HasSubstr("holds the history of trunk"));
}

TEST_F(Ledger, ASecondConfigurationInTheSameDirectoryIsRefused) {
  lab.config.file = scratch.write("main.yaml", "");
  lab.restart();
  lab.config.file = scratch.write("release.yaml", "");
  EXPECT_THROW(lab.restart(), Error);
  fs::remove(scratch / "main.yaml");
  EXPECT_NO_THROW(lab.restart());
}

TEST_F(Ledger, ARestoredBackupUndoesNoWaiver) {
  back_up();
  file("first", 1.3);
  land("second", everywhere("parse", 1.3));
  night();
  say(1, "/perf accept it is needed");
  close(2, "not_planned");
  night();
  restore();
  night();
  night();
  EXPECT_THAT(issues(), ElementsAre("first not_planned", "second not_planned"));
  EXPECT_THAT(body(1), HasSubstr("it is needed"));
}

TEST_F(Ledger, NorOneThatWasGivenOnAnIssueThatTheBackupKnows) {
  file("slow", 1.3);
  back_up();
  close(1, "not_planned");
  night();
  restore();
  night();
  night();
  EXPECT_THAT(issues(), ElementsAre("slow not_planned"));
  EXPECT_EQ(lab.cases().at(0).state, CaseState::Accepted);
}

TEST_F(Ledger, NorDoesItUndoAReopening) {
  file("slow", 1.3);
  back_up();
  say(1, "/perf accept it is needed");
  night();
  github.edit()->issues.at(1).open = true;
  github.edit()->issues.at(1).state_reason = "reopened";
  night();
  restore();
  night();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  EXPECT_EQ(lab.cases().at(0).state, CaseState::Open);
}

TEST_F(Ledger, AnIssueThatARestoredBackupHasLostIsStillClosedByItsFix) {
  back_up();
  file("slow", 1.3);
  restore();
  revert("slow");
  night();
  night();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
}

TEST_F(Ledger, ABusyBranchSkipsNightliesAndStillFiles) {
  lab.job_time = 25min;
  lab.config.report.wait = 1000h;
  land("slow", everywhere("sort", 1.3));
  for (int polls = 0; polls < 200 && issues().empty(); ++polls) {
    fill();
    lab.clock().sleep(10min);
    lab.work();
  }
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  const store::StatusReport overview =
      store::read_status_report(lab.store(), lab.config, lab.clock().now());
  EXPECT_LE(overview.queue.size(), 2U);
  EXPECT_THAT(report::status_text(overview), HasSubstr("Backlog on x86"));
}

TEST_F(Ledger, AQuietBranchIsHealthyButABrokenOneIsNot) {
  const auto pass_days = [&](int days) {
    for (int day = 0; day < days; ++day) lab.night(0);
  };
  pass_days(10);
  lab.measure_in_full = [](const SeriesKey& key, const Revision&) { return timed(key.name, -1); };
  lab.config.rules = {{.ignore = true}};
  night();
  EXPECT_EQ(
      store::nightlies::night(lab.store(), store::nightlies::latest(lab.store(), 1)[0].id, "x86")
          ->state,
      store::Night::State::RunFailed);
  EXPECT_THAT(issues(), IsEmpty());
  pass_days(4);
  EXPECT_THAT(body(1), HasSubstr("no benchmark gave a valid value"));
}

class TwoTestbeds : public Ledger {
 protected:
  TwoTestbeds() : Ledger({"x86", "arm"}) {}
};

TEST_F(TwoTestbeds, OneCulpritHasOneIssueThatIsFixedOnlyOnBoth) {
  land("slow", {{{"sort", "x86"}, 1.2}, {{"sort", "arm"}, 1.5}});
  night();
  EXPECT_THAT(body(1),
              AllOf(HasSubstr("on x86 | 10.0 s | 12.0 s"), HasSubstr("on arm | 10.0 s | 15.0 s"),
                    HasSubstr(R"("testbed": "arm")"), Not(HasSubstr("Only when"))));
  edit("slow", {{{"sort", "arm"}, 1.5}});
  night();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  edit("slow", {});
  night();
  EXPECT_THAT(issues(), ElementsAre("slow completed"));
}

TEST_F(TwoTestbeds, OnlyWhenNamesTheTestbed) {
  land("slow", {{{"sort", "arm"}, 1.5}});
  night();
  EXPECT_THAT(body(1), HasSubstr("Only when `testbed=arm`."));
}

TEST_F(TwoTestbeds, ARuleCanBeForOneOfThem) {
  lab.config.rules = {{.testbed = "arm", .threshold = 0.25}};
  land("small", {{{"sort", "arm"}, 1.2}});
  land("other", {{{"parse", "x86"}, 1.2}});
  night();
  EXPECT_THAT(issues(), ElementsAre("other open"));
}

TEST_F(TwoTestbeds, AWaiverCanBeForOneOfThem) {
  file("slow", 1.3);
  say(1, "/perf accept testbed=arm nobody runs that");
  night();
  EXPECT_THAT(issues(), ElementsAre("slow open"));
  EXPECT_THAT(body(1), HasSubstr("**Partly accepted** by mona: nobody runs that"));
  edit("slow", {{{"sort", "arm"}, 1.3}});
  night();
  EXPECT_THAT(issues(), ElementsAre("slow not_planned"));
}

}  // namespace
}  // namespace perfsheriff::cases
