// Faults, injected into the real workers, store and GitHub client.

#include <cerrno>
#include <random>

#include <sqlite3.h>
#include <unistd.h>

#include "bot/report/status.h"
#include "bot/sources/downloads.h"
#include "bot/store/inbox.h"
#include "bot/store/tasks.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/lab.h"
#include "tests/support/paths.h"
#include "tests/support/variables.h"

namespace perfsheriff {
namespace {

using testing::AllOf;
using testing::SizeIs;

constexpr int kAlways = 1'000'000;

// A whole case: commit 4 slows `sort` down, a maintainer has it measured again, and 7 mends it.
class Story {
 public:
  static constexpr std::int64_t kPull = 1;
  static constexpr std::int64_t kIssue = 2;
  static constexpr const char* kRightEnding =
      "case 1 blames 4, fixed; issue 2 is closed, assigned to ann; "
      "on 1: note; on 2: command (eyes), reply, fix";

  explicit Story(const fs::path& folder) : lab(folder) {
    variables_.unset_proxies();
    variables_.set("GITHUB_TOKEN", FakeGitHub::kToken);
    github.add_issue({.author = "ann", .pull = FakeGitHub::Pull{.merged = true}});
    github.edit()->commits[Lab::sha_of(4)] = {.author = "ann", .pulls = {kPull}};
    github.edit()->roles = {{"ann", "write"}, {"mona", "write"}};
    lab.config.github = {FakeGitHub::kRepo, FakeGitHub::kRepo, github.api_url()};
    lab.benchmarks = {"sort"};
    lab.measure = [](const std::string& name, int commit) {
      return timed(name, commit >= 4 && commit < 7 ? 13 : 10);
    };
    lab.add_commits(1);
    lab.restart();
  }

  void begin() { settle(); }
  void regress() { night(5); }
  void command() {
    command_ = github.add_comment(kIssue, "mona", "/perf rerun");
    settle();
  }
  void mend() { night(2); }
  void tell() {
    begin();
    regress();
    command();
    mend();
  }

  void night(int commits) {
    lab.clock().sleep(24h);
    lab.add_commits(commits);
    settle();
  }

  void pass(Duration time, Duration step = 30min) {
    for (; time > 0s; time -= step) {
      lab.clock().sleep(step);
      work();
    }
  }

  // Until nothing is left to do, retries included.
  void settle() {
    on_new_chapter();
    for (int turn = 0; turn < 200; ++turn) {
      pass(40s, 40s);
      if (turn > 0 && !backlog::any_due_by(lab.store(), lab.clock().now() + 2h, true)) return;
    }
    ADD_FAILURE() << "it never comes to rest:\n" << status();
  }

  std::string status() {
    return status_text(overview_of(lab.store(), lab.config, lab.clock().now()));
  }

  // All that the store and GitHub have to show for it.
  std::string ending() {
    std::vector<std::string> parts;
    for (const Case& c : lab.cases()) {
      if (c.dismissal == Dismissal::Joined) continue;  // The fix, seen as an improvement.
      const int culprit = blames_a_commit(c) ? Lab::number_of(c.culprit->commits[0].sha) : 0;
      parts.push_back(fmt::format("case {} blames {}, {}", c.id, culprit, name_of(c.state)));
    }
    const FakeGitHub::State state = github.state();
    for (const auto& [number, issue] : state.issues) {
      if (issue.pull) continue;
      EXPECT_THAT(issue.body, AllOf(HasSubstr(Lab::sha_of(4).substr(0, 7)), HasSubstr("@ann")));
      parts.push_back(fmt::format("issue {} is {}, assigned to {}", number,
                                  issue.open ? "open" : "closed", join(issue.assignees, " ")));
    }
    for (const std::int64_t thread : {kPull, kIssue}) {
      std::vector<std::string> comments;
      for (const auto& comment : state.comments_on(thread)) comments.push_back(gist_of(comment));
      parts.push_back(fmt::format("on {}: {}", thread, join(comments, ", ")));
    }
    EXPECT_EQ(lab.store().one("PRAGMA integrity_check", {}, &Row::text), "ok");
    EXPECT_EQ(lab.store().one("PRAGMA foreign_key_check", {}, &Row::text), std::nullopt);
    EXPECT_THAT(tasks::active(lab.store()), IsEmpty());
    return join(parts, "; ");
  }

  Lab lab;
  FakeGitHub github{{.clock = &lab.clock()}};
  std::function<void()> work = [this] { lab.work(); };
  std::function<void()> on_new_chapter = [] {};

 private:
  std::string gist_of(const FakeGitHub::Comment& comment) const {
    const auto says = [&](const std::string& words) {
      return comment.body.find(words) != words.npos;
    };
    if (comment.author == "mona") return fmt::format("command ({})", join(comment.reactions, " "));
    if (says(fmt::format(" reply-{} ", command_))) return says("+30.0%") ? "reply" : comment.body;
    if (says("/issues/2")) return "note";
    return says(Lab::sha_of(7).substr(0, 7)) ? "fix" : comment.body;
  }

  Variables variables_;
  std::int64_t command_ = 0;
};

// Kills the daemon after so many effects: commits to the store, requests to GitHub, and calls to
// the source and the machine. From then on all are refused, until a new daemon is started. Nothing
// else that it does lasts, so to die after one effect is also to die before the next.
class Killer {
 public:
  Killer() { sqlite3_auto_extension(reinterpret_cast<void (*)()>(hook_connection)); }
  Killer(const Killer&) = delete;
  Killer& operator=(const Killer&) = delete;
  ~Killer() { sqlite3_cancel_auto_extension(reinterpret_cast<void (*)()>(hook_connection)); }

  // Each chapter starts from rest, so its daemon dies after `life` effects whatever came before.
  // The next may die too, while it picks up the pieces.
  void haunt(Story& story, std::size_t life) {
    story_ = &story;
    random_.seed(life);
    story.lab.before_call = [](std::string_view) {
      if (!allows_effect()) throw give_up("dead");
    };
    story.on_new_chapter = [this, life] {
      give_life(life);
      next_life_ = random_() % 30;
    };
    story.work = [this, &story] {
      for (bool is_new = false; !lives_through(story, is_new); is_new = true) {
        ++deaths;
        give_life(std::exchange(next_life_, kAlways));
      }
    };
  }

  static void leave() { story_ = nullptr; }

  int deaths = 0;

 private:
  static bool lives_through(Story& story, bool is_new) {
    try {
      if (is_new) story.lab.restart();
      story.lab.work();
      return true;
    } catch (const Error& error) {
      if (allows_effect()) throw;
      return false;
    }
  }

  // GitHub counts its own requests, and cuts off all from the number at which the life ends.
  static void give_life(std::size_t effects) {
    const auto github = story_->github.edit();
    github->faults = {{.status = 0, .times = kAlways, .skip = github->requests.size() + effects}};
  }

  static bool allows_effect() {
    if (story_ == nullptr) return true;
    const auto github = story_->github.edit();
    if (github->requests.size() >= github->faults[0].skip) return false;
    --github->faults[0].skip;
    return true;
  }

  static int hook_connection(sqlite3* connection, char** /*error*/, const void* /*api*/) {
    sqlite3_commit_hook(connection, [](void*) { return allows_effect() ? 0 : 1; }, nullptr);
    return SQLITE_OK;
  }

  static inline Story* story_ = nullptr;
  std::mt19937 random_;
  std::size_t next_life_ = 0;
};

// The seed orders the workers' turns. --gtest_shuffle --gtest_random_seed=N tries others.
TEST(Crash, AfterAnyEffectOfAWholeCaseLosesAndRepeatsNothing) {
  const bool shuffled = GTEST_FLAG_GET(shuffle);
  const auto seed = shuffled ? testing::UnitTest::GetInstance()->random_seed() : 1;
  std::size_t life = 0;
  int deaths = 0;
  for (bool died = true; died && !HasFailure(); ++life) {
    SCOPED_TRACE(fmt::format("seed {}, dying after {} effects", seed, life));
    Killer killer;
    const Scratch scratch;
    Story story(scratch.path());
    story.lab.scheduler.emplace(seed);
    killer.haunt(story, life);
    EXPECT_NO_THROW(story.tell());
    Killer::leave();
    EXPECT_EQ(story.ending(), Story::kRightEnding);
    died = killer.deaths > 0;
    deaths += killer.deaths;
  }
  RecordProperty("deaths", deaths);
  EXPECT_GT(deaths, 300);
}

// SQLite's own writes fail with ENOSPC once there is no room left, also in the middle of a commit.
class SmallDisk {
 public:
  SmallDisk() { set(reinterpret_cast<sqlite3_syscall_ptr>(write)); }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() { set(nullptr); }

  static inline int writes_left = kAlways;

 private:
  static void set(sqlite3_syscall_ptr call) {
    sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
    for (const char* name : {"pwrite", "pwrite64"}) files->xSetSystemCall(files, name, call);
    writes_left = kAlways;
  }

  static ssize_t write(int file, const void* data, std::size_t size, off_t offset) {
    if (writes_left-- > 0) return ::pwrite(file, data, size, offset);
    errno = ENOSPC;
    return -1;
  }
};

TEST(FullDisk, AtAnyWriteLosesAndRepeatsNothing) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 12 && !HasFailure(); ++trial) {
    const SmallDisk disk;
    const Scratch scratch;
    Story story(scratch.path());
    int refusals = 0;
    SmallDisk::writes_left = static_cast<int>(random() % 300);
    story.work = [&] {
      for (bool done = false; !done;) {
        try {
          story.lab.work();
          done = true;
        } catch (const Error& error) {
          EXPECT_THAT(error.what(), HasSubstr("disk is full"));
          if (++refusals % 3 == 0) SmallDisk::writes_left = static_cast<int>(random() % 300);
        }
      }
    };
    story.tell();
    EXPECT_GT(refusals, 3);
    EXPECT_EQ(story.ending(), Story::kRightEnding) << "trial " << trial;
  }
}

TEST(FullDisk, EndsATransactionWhoeverCatchesIt) {
  const Scratch scratch;
  Store store(scratch.path());
  store.run_script("PRAGMA max_page_count = 100");
  {
    Transaction transaction(store);
    inbox::add(store, {});
    EXPECT_THROW(inbox::add(store, {.payload = std::string(1'000'000, 'x')}), Error);
    EXPECT_THROW(inbox::add(store, {}), Error);
    EXPECT_THROW(transaction.commit(), Error);
  }
  EXPECT_FALSE(inbox::next(store, Time()));
}

class Faults : public testing::Test {
 protected:
  Faults() { story.begin(); }

  void expect_right_ending() {
    EXPECT_EQ(story.ending(), Story::kRightEnding);
    EXPECT_THAT(story.status(), Not(HasSubstr("Retries")));
  }

  void finish_story() {
    story.command();
    story.mend();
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

  lab.config.nightly.stale_after = 100h;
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
  story.mend();
  const FakeGitHub::State state = github.state();
  EXPECT_THAT(state.issues, SizeIs(2));
  EXPECT_EQ(state.issues.at(moved).state_reason, "completed");
  EXPECT_THAT(state.comments_on(moved), SizeIs(1));
  EXPECT_THAT(story.status(), HasSubstr("has moved to https://github.test/acme/widgets/issues/3"));
}

TEST_F(Faults, AClockThatJumpsAheadIsNoSilence) {
  lab.jump(400 * 24h);
  story.settle();
  EXPECT_THAT(lab.cases(), IsEmpty());
  EXPECT_THAT(story.status(), HasSubstr("the clock jumped ahead by 400 d"));
  story.regress();
  finish_story();
}

TEST_F(Faults, AClockThatJumpsBackHoldsUpNoRetryAndHidesNoSilence) {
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
  Store& store = lab.store();
  inbox::add(store, {.kind = Event::Kind::TaskEnded, .subject = 999});
  const Task task{.testbed = "local", .request = MeasureRequest{}};
  store.write("UPDATE tasks SET request = '{' WHERE id = ?", {tasks::start(store, task)});
  store.write(
      "INSERT INTO jobs (name, task, label, state, job) VALUES ('bad', ?, '', 'queued', '{')",
      {tasks::start(store, task)});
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
  EXPECT_EQ(store.one("SELECT count(*) FROM lookups", {}, &Row::count), 0);
}

TEST_F(Faults, AStepThatKilledTheDaemonIsNotTheFirstOfTheNext) {
  Store& store = lab.store();
  inbox::add(store, {.kind = Event::Kind::PollWanted});
  // As a daemon leaves it that dies in that step.
  marks::set(store, Mark::Name::Step,
             {.text = fmt::format("{} 0", inbox::next(store, Time())->id)});
  lab.config.github.reset();  // Its pauses between writes would make the retry due.
  lab.restart();
  lab.night(5);
  EXPECT_THAT(story.status(), HasSubstr("1 open"));
  EXPECT_THAT(story.status(), HasSubstr("cut short"));
}

TEST(Download, ThatWasCutShortOnDiskIsFetchedAnew) {
  struct OneFile : Catalog {
    std::vector<Listing> list() override { return {{.revision = {.version = "1"}}}; }
    bool download(const Listing&, const fs::path& folder) override {
      write_file(folder / "app", "whole");
      return ++downloads > 0;
    }
    int downloads = 0;
  } catalog;
  const Scratch scratch;
  const Config config{.state_dir = scratch.path()};
  const auto obtain = [&] { return obtain_download(config, catalog, {.version = "1"}) / "app"; };
  obtain();
  fs::resize_file(obtain(), 0);
  EXPECT_EQ(catalog.downloads, 1);
  EXPECT_EQ(read_file(obtain()), "whole");
  EXPECT_EQ(catalog.downloads, 2);
}

}  // namespace
}  // namespace perfsheriff
