// GitHub, the clock, the remote and the queues go wrong in the course of a case.

#include "bot/sources/catalog.h"
#include "bot/store/queues.h"
#include "core/base/files.h"
#include "tests/bot/daemon/story.h"
#include "tests/support/paths.h"

namespace perfsheriff::daemon {
namespace {

using testing::AllOf;
using testing::SizeIs;

class Faults : public testing::Test {
 protected:
  Faults() { story.begin(); }

  void expect_right_ending() {
    EXPECT_EQ(story.ending(), Story::kRightEnding);
    EXPECT_THAT(story.status(), Not(HasSubstr("Retries")));
  }

  void finish_story() {
    story.command();
    story.fix();
    expect_right_ending();
  }

  Scratch scratch;
  Story story{scratch.path()};
  Lab& lab = story.lab;
  FakeGitHub& github = story.github;
};

// Down, and with a revoked token.
class Outage : public Faults, public testing::WithParamInterface<int> {
 protected:
  void begin_outage() { github.fail({.status = GetParam(), .times = kAlways}); }

  void end_outage() {
    story.pass(30h);
    EXPECT_THAT(story.status(), AllOf(HasSubstr("Trouble:\n  github"),
                                      HasSubstr(fmt::format("with {}", GetParam()))));
    github.edit()->faults.clear();
    story.pass(3min, 1min);
    EXPECT_THAT(story.status(), AllOf(Not(HasSubstr("Trouble")), Not(HasSubstr("Outbox"))));
  }
};

TEST_P(Outage, OfOverADayOnlyDelaysTheIssue) {
  begin_outage();
  lab.add_commits(5);
  end_outage();
  finish_story();
}

TEST_P(Outage, RightAfterTheIssueIsFiledOnlyDelaysTheRest) {
  github.edit()->routes.push_back(
      {"POST", "~/issues/*/assignees", "", [](auto& state, auto&, auto&) {
         state.faults = {{.status = GetParam(), .times = kAlways}};
         return FakeGitHub::Reply{GetParam()};
       }});
  lab.night(5);
  github.edit()->routes.clear();
  end_outage();
  finish_story();
}

TEST_P(Outage, LosesNoCommandThatWasHeardBefore) {
  story.regress();
  github.fail({.path = "*/permission", .status = GetParam(), .times = kAlways});
  story.work = [&] {
    lab.work();
    if (github.state().count_requests("GET", "*/permission") == 0) return;
    story.work = [&] { lab.work(); };
    begin_outage();
    end_outage();
  };
  finish_story();
}

INSTANTIATE_TEST_SUITE_P(Statuses, Outage, testing::Values(503, 401));

TEST_F(Faults, ALostAnswerToEveryWriteIsShownAndRepeatsNothing) {
  for (const char* path : {"*/issues", "*/1/comments", "*/2/comments", "*/assignees"}) {
    github.fail({.method = "POST", .path = path, .after_effect = true});
  }
  lab.night(5);
  EXPECT_THAT(story.status(), AllOf(HasSubstr("outbox: sync of case 1"), HasSubstr("with 502")));
  story.settle();
  finish_story();
}

TEST_F(Faults, ADeletedIssueIsNotFiledAgainAndHoldsUpNoOther) {
  story.regress();
  github.fail({.path = "*/issues/2*",
               .status = 410,
               .body = R"({"message": "This issue was deleted"})",
               .times = kAlways});
  lab.night(2);
  EXPECT_THAT(story.status(), AllOf(HasSubstr("Retries"), HasSubstr("This issue was deleted")));
  lab.measure = [](const std::string& name, int commit) {
    return timed(name, commit < 9 ? 10 : 20);
  };
  lab.night();
  EXPECT_THAT(github.state().issues.at(3).title, HasSubstr("100.0% slower"));

  story.pass(75h, 1h);
  EXPECT_THAT(story.status(),
              AllOf(HasSubstr("case 1 cannot be posted"), Not(HasSubstr("Outbox"))));
  EXPECT_THAT(github.state().issues, SizeIs(3));
}

TEST_F(Faults, ATransferredIssueIsKeptUpToDateWhereItIsNow) {
  story.regress();
  const std::int64_t moved = github.add_issue(github.state().issues.at(Story::kIssue));
  github.edit()->issues.erase(Story::kIssue);
  for (const char* end : {"", "/comments"}) {
    github.fail(
        {.path = fmt::format("*/issues/2{}", end),
         .status = 301,
         .headers = {{"Location", fmt::format("/repos/acme/widgets/issues/{}{}", moved, end)}},
         .times = kAlways});
  }
  story.fix();
  const FakeGitHub::State state = github.state();
  EXPECT_THAT(state.issues, SizeIs(2));
  EXPECT_EQ(state.issues.at(moved).state_reason, "completed");
  EXPECT_THAT(state.comments_on(moved), SizeIs(1));
  EXPECT_THAT(story.status(), HasSubstr("has moved to https://github.test/acme/widgets/issues/3"));
}

TEST_F(Faults, AClockThatJumpsAheadIsNoSilence) {
  lab.config.nightly.stale_after = 72h;
  lab.jump(400 * 24h);
  story.settle();
  EXPECT_THAT(lab.cases(), IsEmpty());
  EXPECT_THAT(story.status(), HasSubstr("the clock jumped ahead by 400 d"));
  story.regress();
  finish_story();
}

TEST_F(Faults, NothingIsPrunedForADayAfterTheClockJumps) {
  const fs::path logs = lab.config.state_dir / "jobs/earlier";
  fs::create_directories(logs);
  fs::last_write_time(logs,
                      fs::file_time_type::clock::from_sys(
                          std::chrono::time_point_cast<std::chrono::seconds>(lab.clock().now())));
  const auto jobs = [&] {
    return lab.store().one("SELECT count(*) FROM jobs", {}, &store::Row::count);
  };
  ASSERT_GT(jobs(), 0);

  lab.jump(400 * 24h);
  lab.work();
  story.pass(12h, 1h);
  lab.restart();
  story.pass(11h, 1h);
  EXPECT_TRUE(fs::exists(logs));
  EXPECT_GT(jobs(), 0);

  story.pass(8h, 1h);
  EXPECT_FALSE(fs::exists(logs));
  EXPECT_EQ(jobs(), 0);
}

TEST_F(Faults, NorIfThePrunerMeetsTheJumpFirst) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    lab.scheduler.emplace(seed);
    lab.jump(400 * 24h);
    lab.work();
    ASSERT_GT(lab.store().one("SELECT count(*) FROM jobs", {}, &store::Row::count), 0) << seed;
  }
}

TEST_F(Faults, AClockThatJumpsBackHoldsUpNoRetryAndHidesNoSilence) {
  lab.config.nightly.stale_after = 72h;
  lab.jump(400 * 24h);
  github.fail({.method = "POST", .status = 429, .headers = {{"Retry-After", "600"}}});
  lab.night(5);
  ASSERT_THAT(story.status(), HasSubstr("rate limit"));
  lab.jump(-400 * 24h);
  story.pass(15min, 5min);
  EXPECT_THAT(story.status(), HasSubstr("the clock jumped back by 400 d"));
  finish_story();

  story.pass(4 * 24h, 12h);
  EXPECT_TRUE(lab.cases().back().stall);
}

TEST_F(Faults, AClockThatWasPutBackWhileNoDaemonRanIsFollowedToo) {
  lab.config.nightly.stale_after = 72h;
  lab.jump(-400 * 24h);
  lab.restart();
  story.pass(4 * 24h, 12h);
  EXPECT_THAT(story.status(), HasSubstr("the clock jumped back"));
  ASSERT_THAT(lab.cases(), SizeIs(1));
  EXPECT_TRUE(lab.cases()[0].stall);
}

// By the call at which it vanishes.
class VanishedRemote : public Faults, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Calls, VanishedRemote, testing::Values("fork", "supply"));

TEST_P(VanishedRemote, OnlyDelaysABisection) {
  bool gone = false;
  lab.before_call = [&](std::string_view call) {
    const std::vector<Case> cases = lab.cases();
    gone = gone || (call == GetParam() && !cases.empty() && cases[0].state == CaseState::Bisecting);
    if (gone && call != "submit" && call != "poll_job") throw try_again("no route to the remote");
  };
  lab.night(5);
  story.pass(5h);
  EXPECT_THAT(story.status(), AllOf(HasSubstr("it failed"), HasSubstr("no route to the remote")));
  EXPECT_EQ(lab.cases().at(0).state, CaseState::Bisecting);
  lab.before_call = [](std::string_view) {};
  story.pass(2h);
  finish_story();
}

TEST_F(Faults, PoisonInEveryQueueHoldsUpNothingElse) {
  store::Store& store = lab.store();
  store::inbox::add(store, store::event::TaskEnded{999});
  const Task task{.testbed = "local", .request = MeasureRequest{}};
  store.write("UPDATE tasks SET request = '{' WHERE id = ?", {store::tasks::start(store, task)});
  store.write(
      "INSERT INTO jobs (name, task, label, state, job) VALUES ('bad', ?, '', 'queued', '{')",
      {store::tasks::start(store, task)});
  store.write(
      "INSERT INTO lookups (owner_kind, owner_id, kind, question, patient)"
      " VALUES ('terminal', 0, 'unheard-of', '', 1)");
  store.write("INSERT INTO outbox (kind, case_id, order_id, text) VALUES ('sync', 999, 0, '')");
  write_file(lab.config.state_dir / "deliveries/1.order", "{");
  lab.restart();
  lab.night(5);
  github.add_comment(Story::kIssue, "mona", "/perf help");
  lab.night(2);

  EXPECT_THAT(story.ending(), HasSubstr("case 1 blames 4, fixed; issue 2 is closed"));
  EXPECT_THAT(story.status(), AllOf(HasSubstr("no task 999"), HasSubstr("no case 999")));
  EXPECT_EQ(store.one("SELECT count(*) FROM lookups", {}, &store::Row::count), 0);
}

TEST_F(Faults, AStepThatKilledTheDaemonIsNotTheFirstOfTheNext) {
  store::Store& store = lab.store();
  store::inbox::add(store, store::event::PollWanted{});
  // As a daemon leaves it that dies in that step.
  store::status_entries::set(store, store::StatusEntry::Name::LastEvent,
                             {.text = fmt::format("{} 0", store::inbox::next(store, Time())->id)});
  lab.config.github.reset();  // Its pauses between writes would make the retry due.
  lab.restart();
  lab.night(5);
  EXPECT_THAT(story.status(), HasSubstr("1 open"));
  EXPECT_THAT(story.status(), HasSubstr("cut short"));
}

TEST(Download, ThatWasCutShortOnDiskIsFetchedAnew) {
  struct OneFile : sources::Catalog {
    std::vector<sources::CatalogEntry> list() override { return {{.revision = {.version = "1"}}}; }
    bool download(const sources::CatalogEntry&, const fs::path& directory) override {
      write_file(directory / "app", "whole");
      return ++downloads > 0;
    }
    int downloads = 0;
  } catalog;
  const Scratch scratch;
  const Config config{.state_dir = scratch.path()};
  const auto obtain = [&] {
    return sources::obtain_download(config, catalog, {.version = "1"}) / "app";
  };
  obtain();
  fs::resize_file(obtain(), 0);
  EXPECT_EQ(catalog.downloads, 1);
  EXPECT_EQ(read_file(obtain()), "whole");
  EXPECT_EQ(catalog.downloads, 2);
}

}  // namespace
}  // namespace perfsheriff::daemon
