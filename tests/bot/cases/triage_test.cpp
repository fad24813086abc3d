// Reminders, `/perf blame` and `/perf duplicate`, through the daemon's own logic.

#include "bot/cases/triage.h"

#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "core/base/text.h"
#include "tests/bot/cases/tracked_project.h"

namespace perfsheriff::cases {
namespace {

using testing::AllOf;
using testing::SizeIs;

class Triage : public testing::Test, public TrackedProject {
 protected:
  static std::string abbreviated(int commit) { return Lab::sha_of(commit).substr(0, 7); }

  int land_by(const std::string& author, const std::string& change, const Costs& costs) {
    const int commit = land(change, costs);
    github.edit()->commits[Lab::sha_of(commit)] = {.author = author};
    return commit;
  }

  // Gives a command, and returns the reply.
  std::string ask(std::int64_t issue, const std::string& text) {
    say(issue, text);
    settle();
    return last_comment(issue);
  }

  void reopen(std::int64_t number) {
    lab.clock().sleep(2s);
    {
      const auto state = github.edit();
      FakeGitHub::Issue& issue = state->issues.at(number);
      issue.open = true;
      issue.state_reason = "reopened";
      issue.updated_at = lab.clock().now();
    }
    settle();
  }

  std::size_t comments_with(std::int64_t issue, const std::string& words) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        github.state().comments_on(issue),
        [&](const auto& comment) { return comment.body.find(words) != std::string::npos; }));
  }
};

class Reminders : public Triage {
 protected:
  Reminders() {
    land_by("ann", "a", everywhere("sort", 1.3));
    night();
  }

  void wait(Duration time) {
    lab.clock().sleep(time);
    settle();
  }
  std::size_t reminders() const { return comments_with(1, "**Reminder:**"); }

  void set_events(const std::string& json) {
    github.edit()->routes.push_back(
        {"GET", "~/issues/*/events", "issues",
         [json](auto&, const auto&, const auto&) { return FakeGitHub::Reply{.body = json}; }});
  }
};

TEST_F(Reminders, ComeOnceAfterThreeDaysAndCallOnlyThePeopleOfTheIssue) {
  set_events(R"([{"event": "mentioned", "actor": {"login": "ann"}},
                 {"event": "assigned", "actor": {"login": "ann"}},
                 {"event": "labeled", "actor": {"login": "sheriff"}}])");
  github.add_comment(1, "labeler[bot]", "Labelled.");
  lab.config.report.cc = {"@newcomer"};
  wait(71h);
  lab.restart();
  settle();
  EXPECT_EQ(reminders(), 0U);
  github.fail({.method = "POST", .path = "*/comments", .after_effect = true});
  wait(1h);
  EXPECT_EQ(reminders(), 1U);
  EXPECT_THAT(last_comment(1), AllOf(HasSubstr("cc @ann"), Not(HasSubstr("newcomer"))));
  lab.restart();
  wait(30 * 24h);
  EXPECT_EQ(reminders(), 1U);
}

TEST_F(Reminders, DoNotFollowAnybodysComment) {
  github.add_comment(1, "passer-by", "I see this too.");
  wait(4 * 24h);
  EXPECT_EQ(reminders(), 0U);
}

TEST_F(Reminders, DoNotFollowACommitThatRefersToTheIssue) {
  set_events(R"([{"event": "referenced", "actor": {"login": "ann"}}])");
  wait(4 * 24h);
  EXPECT_EQ(reminders(), 0U);
}

TEST_F(Reminders, DoNotFollowAClosingEvenIfItIsUndone) {
  close(1, "not_planned");
  settle();
  reopen(1);
  wait(4 * 24h);
  EXPECT_EQ(lab.cases().at(0).state, CaseState::Open);
  EXPECT_EQ(reminders(), 0U);
}

TEST_F(Reminders, DoNotFollowAFix) {
  revert("a");
  night();
  wait(4 * 24h);
  EXPECT_EQ(reminders(), 0U);
}

TEST_F(Reminders, CountOnlyTimeThatHasPassed) {
  lab.jump(10 * 24h);
  wait(24h);
  EXPECT_EQ(reminders(), 0U);
  lab.jump(-20 * 24h);
  wait(24h);
  EXPECT_EQ(reminders(), 0U);
  wait(24h);
  EXPECT_EQ(reminders(), 1U);
}

TEST_F(Reminders, FollowAChangedSetting) {
  lab.config.report.remind_after = 1h;
  lab.restart();
  wait(1h);
  EXPECT_EQ(reminders(), 1U);
}

TEST_F(Reminders, ThatWereOffAreNotMadeUpFor) {
  lab.config.report.remind_after.reset();
  wait(4 * 24h);
  lab.config.report.remind_after = 1h;
  wait(4 * 24h);
  EXPECT_EQ(reminders(), 0U);
}

TEST_F(Reminders, SkipIssuesFromBeforeTheUpgradeThoughThoseAreUpdated) {
  lab.store().write("DELETE FROM reminders");  // As the migration leaves it.
  lab.restart();
  for (int day = 0; day < 5; ++day) night();
  EXPECT_EQ(reminders(), 0U);
}

Comparison slowdown_on(const std::string& testbed, double change) {
  return {.series = {{testbed, "ops", {}, "sort", "time"}}, .change = change};
}

TEST_F(Triage, AWaiverDoesNotLendOneTestbedsSizeToAnotherThatHasItsOwn) {
  const Waiver waiver{.sizes = {slowdown_on("cpu", 0.5), slowdown_on("gpu", 0.1)}};
  const auto is_covered = [&](const Comparison& row) {
    Signal signal{.series = row.series, .threshold = 0.05};
    signal.rerun = row;
    return covers(waiver, signal);
  };
  EXPECT_TRUE(is_covered(slowdown_on("gpu", 0.12)));
  EXPECT_FALSE(is_covered(slowdown_on("gpu", 0.5)));
  EXPECT_TRUE(is_covered(slowdown_on("arm", 0.5)));
}

TEST_F(Triage, AWaiverForOneTestbedStaysSoWhenAnotherIsAdded) {
  const tasks::EventContext context{lab.store(), lab.config, lab.clock().now()};
  waive_in_advance(context, 7, {.sizes = {slowdown_on("cpu", 0.5)}, .partial = true});
  waive_in_advance(context, 7, {});
  EXPECT_TRUE(store::waivers::find(lab.store(), 7).value().partial);
}

TEST_F(Triage, AWaivedSizeThatWasBarelyMeasuredCoversOnlyItsOwnHead) {
  land("slow", everywhere("sort", 1.3));
  night();
  Case c = lab.cases().at(0);
  c.people.pull_request = 7;
  Comparison row = own_regressions(c).at(0).rerun.value();
  row.verdict = Verdict::Inconclusive;
  row.rounds = 1;
  const tasks::EventContext context{lab.store(), lab.config, lab.clock().now()};
  waive_in_advance(context, 7, {.sizes = {row}, .head = "a"});
  c.people.pull_request_head = "a";
  EXPECT_TRUE(find_advance_waiver(context, c));
  c.people.pull_request_head = "b";
  EXPECT_FALSE(find_advance_waiver(context, c));
}

TEST_F(Triage, ACaseThatOpensWithoutItsLayoutTestBlamesNobody) {
  land("slow", everywhere("sort", 1.3));
  night();
  Case c = lab.cases().at(0);
  ASSERT_TRUE(blames_a_commit(c));
  c.explanation.awaits_layout_test = true;
  move_to({lab.store(), lab.config, lab.clock().now()}, c, CaseState::Open, "verified in part");
  EXPECT_FALSE(blames_a_commit(c));
}

// Two changes slow `sort`, and neither builds, so they cannot be told apart.
class Blame : public Triage {
 protected:
  Blame() {
    lab.unbuildable = {first, second};
    fill();
    night();
  }

  int first = land_by("ann", "a", everywhere("sort", 1.2));
  int second = land_by("bob", "b", everywhere("sort", 1.25));
};

TEST_F(Blame, NamesACandidateOnAPersonsWordAndCallsItsAuthor) {
  ASSERT_THAT(issues(), ElementsAre(" open"));
  EXPECT_THAT(ask(1, "/perf blame " + abbreviated(lab.tip())), HasSubstr("is not in the range"));
  EXPECT_THAT(ask(1, "/perf blame 00000"), HasSubstr("several commits"));
  EXPECT_THAT(ask(1, "/perf blame " + abbreviated(second)), HasSubstr("on your word"));
  EXPECT_THAT(issues(), ElementsAre("b open"));
  EXPECT_THAT(body(1), AllOf(HasSubstr("Named by mona"), HasSubstr(R"("named_by": "mona")"),
                             HasSubstr(R"("confidence": null)"), Not(HasSubstr("Confidence")),
                             HasSubstr("cc @bob"), Not(HasSubstr("@ann"))));
  EXPECT_THAT(store::ledger::of_cause(lab.store(), Lab::sha_of(second)), SizeIs(1));

  ask(1, "/perf blame " + abbreviated(first));
  EXPECT_THAT(issues(), ElementsAre("a open"));
  EXPECT_THAT(body(1), AllOf(HasSubstr("cc @ann"), Not(HasSubstr("@bob"))));
  EXPECT_THAT(store::ledger::of_cause(lab.store(), Lab::sha_of(second)), IsEmpty());
}

TEST_F(Blame, RevertingTheNamedCommitFixesOnlyWhatIsMeasured) {
  ask(1, "/perf blame " + abbreviated(second));
  revert("b");
  night();
  EXPECT_THAT(issues(), ElementsAre("b open"));
  EXPECT_THAT(body(1), HasSubstr("Partly fixed"));

  // With another regression in the series, a fix check would normally revert the culprit.
  land("c", everywhere("sort", 1.5));
  night();
  close(1, "completed");
  night();
  EXPECT_THAT(issues(), ElementsAre("b open", "c open"));

  revert("a");
  night();
  EXPECT_THAT(issues(), ElementsAre("b completed", "c open"));
}

TEST_F(Blame, GivesWayToALaterBisection) {
  ask(1, "/perf blame " + abbreviated(first));
  lab.unbuildable.clear();
  ask(1, "/perf bisect");
  EXPECT_THAT(issues(), testing::UnorderedElementsAre("a open", "b open"));
  EXPECT_THAT(body(1), AllOf(HasSubstr("Confidence"), Not(HasSubstr("Named by"))));
  EXPECT_THAT(ask(1, "/perf blame " + abbreviated(first)), HasSubstr("cannot overrule"));
}

class Duplicates : public Triage {
 protected:
  Duplicates() {
    land("a", everywhere("sort", 1.3));
    night();
    land("b", everywhere("parse", 1.5));
    night();
  }
};

TEST_F(Duplicates, KeepTheOtherIssueOpenUntilBothAreFixed) {
  EXPECT_THAT(ask(2, "/perf duplicate #1"), HasSubstr("Duplicate of #1"));
  EXPECT_THAT(issues(), ElementsAre("a open", "b not_planned"));
  EXPECT_THAT(body(1), AllOf(HasSubstr("also tracks [#2]"), HasSubstr("`parse` is 50.0% slower")));
  EXPECT_THAT(body(2), HasSubstr("Duplicate of [#1]"));

  revert("a");
  night();
  EXPECT_THAT(issues(), ElementsAre("a open", "b not_planned"));
  const int fix = revert("b");
  night();
  EXPECT_THAT(issues(), ElementsAre("a completed", "b not_planned"));
  EXPECT_THAT(last_comment(1), HasSubstr("**Fixed** by " + abbreviated(fix)));
}

TEST_F(Duplicates, FixedInOneNightCloseTheIssueOnce) {
  ask(1, "/perf duplicate #2");
  revert("a");
  revert("b");
  night();
  EXPECT_THAT(issues(), ElementsAre("a not_planned", "b completed"));
  EXPECT_EQ(comments_with(2, "**Fixed**"), 1U);
}

TEST_F(Duplicates, ThatStandRefuteAClaimOfAFixAndCanBeWaived) {
  ask(1, "/perf duplicate #2");
  revert("b");
  close(2, "completed");
  night();
  EXPECT_THAT(issues(), ElementsAre("a not_planned", "b open"));
  EXPECT_THAT(last_comment(2), AllOf(HasSubstr("Not fixed yet"), HasSubstr("**30.0% slower**")));
  ask(2, "/perf accept tests=sort It is needed");
  EXPECT_THAT(issues(), ElementsAre("a not_planned", "b not_planned"));
}

TEST_F(Duplicates, PassOnToTheNextIssueAndComeBackWhenReopened) {
  land("c", everywhere("sort", 1.2));
  night();
  ask(3, "/perf duplicate #2");
  ask(2, "/perf duplicate #1");
  revert("a");
  revert("b");
  night();
  EXPECT_THAT(issues(), ElementsAre("a open", "b not_planned", "c not_planned"));
  EXPECT_THAT(body(3), HasSubstr("Duplicate of [#1]"));
  reopen(3);
  EXPECT_THAT(issues(), ElementsAre("a completed", "b not_planned", "c open"));
  revert("c");
  night();
  EXPECT_THAT(issues(), ElementsAre("a completed", "b not_planned", "c completed"));
}

TEST_F(Duplicates, AreRefusedWithTheReason) {
  land("c", everywhere("encode", 1.2));
  night();
  const std::int64_t foreign = github.add_issue({.title = "Slow", .author = "ann"});
  EXPECT_THAT(ask(1, "/perf duplicate #1"), HasSubstr("of itself"));
  EXPECT_THAT(ask(1, fmt::format("/perf duplicate #{}", foreign)), HasSubstr("is no issue that"));
  ask(2, "/perf duplicate #1");
  EXPECT_THAT(ask(1, "/perf duplicate #2"), HasSubstr("already a duplicate of this issue"));
  EXPECT_THAT(ask(3, "/perf duplicate #2"), HasSubstr("itself a duplicate of `#1`"));
  EXPECT_THAT(ask(2, "/perf accept Fine"), HasSubstr("this is a duplicate of `#1`"));
  ask(3, "/perf noise");
  EXPECT_THAT(ask(1, "/perf duplicate #3"), HasSubstr("is closed (noise)"));
  EXPECT_THAT(ask(3, "/perf duplicate #1"), HasSubstr("already noise"));
  EXPECT_THAT(issues(), ElementsAre("a open", "b not_planned", "c not_planned", " open"));
}

}  // namespace
}  // namespace perfsheriff::cases
