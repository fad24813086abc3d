#include "bot/tracker/tracker.h"

#include "bot/github/ownership.h"
#include "bot/model/command.h"
#include "bot/tracker/marker.h"
#include "core/base/text.h"
#include "tests/bot/report/sample_case.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/manual_clock.h"
#include "tests/support/variables.h"

namespace perfsheriff::tracker {
namespace {

using Fault = FakeGitHub::Fault;
using Kind = store::Message::Kind;
using testing::AllOf;
using testing::SizeIs;

People ask(Tracker& tracker, const PeopleQuestion& question) {
  Answerers answerers;
  tracker.add_answerers(answerers);
  return decode<People>(answerers.at(PeopleQuestion::kKind)(encode(question)));
}

TEST(LocalTracker, TakesALoginOnlyFromANoreplyAddress) {
  const Config config = sample_config();
  ManualClock clock;
  const auto tracker = make_tracker(config, clock);
  const auto author = [&](const char* address) {
    return ask(*tracker, {.commit = {.author_email = address}}).author;
  };
  EXPECT_EQ(author("12+ann@users.noreply.github.com"), "@ann");
  EXPECT_EQ(author("Ann-Lee@Users.Noreply.GitHub.com"), "@Ann-Lee");
  for (const char* other : {"ann@acme.test", "1+roller[bot]@users.noreply.github.com",
                            "1+acme/all@users.noreply.github.com", "a @b@users.noreply.github.com",
                            "1-ann@users.noreply.gitlab.com", ""}) {
    EXPECT_EQ(author(other), "") << other;
  }
  EXPECT_FALSE(tracker->send({}, sample_case()));
}

class GitHubTracker : public testing::Test {
 protected:
  GitHubTracker() {
    variables.unset_proxies();
    variables.set("GITHUB_TOKEN", FakeGitHub::kToken);
    config.github = {FakeGitHub::kRepo, FakeGitHub::kRepo, github.api_url()};
    tracker = make_tracker(config, clock);
  }

  // As the outbox does.
  void deliver(store::Message message = {}) {
    for (; message.attempts < 10; ++message.attempts) {
      try {
        c.issue = tracker->send(message, c);
        return;
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), Error::Kind::TryAgain) << error.what();
        clock.sleep(Duration(error.retry_after_seconds()));
      }
    }
    FAIL() << "never delivered";
  }

  FakeGitHub::Issue issue() const { return github.state().issues.at(c.issue->number); }
  const Commit& culprit() const { return c.culprit->commits.front(); }
  std::size_t writes() const {
    return github.state().requests.size() - github.state().count_requests("GET", "*");
  }

  static Fault empty_list(const char* path, int times) {
    return {.method = "GET", .path = path, .status = 200, .body = "[]", .times = times};
  }

  Variables variables;
  ManualClock clock;
  FakeGitHub github{{.clock = &clock}};
  Config config = sample_config();
  Case c = sample_case();
  std::unique_ptr<Tracker> tracker;
};

TEST_F(GitHubTracker, FilesOneIssueAndEditsItInPlace) {
  deliver();
  EXPECT_EQ(c.issue->url, "https://github.test/acme/widgets/issues/1");
  EXPECT_EQ(issue().title, "`unet` is 13.2% slower since 1a2b3c4");
  EXPECT_THAT(issue().body, HasSubstr("cc @ann @sheriffs/team"));
  EXPECT_THAT(issue().labels, ElementsAre("performance"));
  deliver();
  EXPECT_EQ(writes(), 1U);

  c.signals.push_back(sample_signal("bert", 0.5));
  deliver();
  EXPECT_THAT(github.state().issues, SizeIs(1));
  EXPECT_EQ(issue().title, "`bert` is 50.0% slower since 1a2b3c4");
  EXPECT_THAT(issue().body, HasSubstr("and 1 other benchmark are slower"));
}

class FailingGitHub : public GitHubTracker, public testing::WithParamInterface<int> {
 protected:
  // Each request in turn fails, before and after it has taken effect.
  void fail_request(std::size_t index, bool after_effect) {
    auto state = github.edit();
    state->issues = {{1, {.pull = FakeGitHub::Pull{}}}};
    state->comments.clear();
    state->requests.clear();
    state->faults = {{.status = GetParam(), .after_effect = after_effect, .skip = index}};
  }
};

TEST_P(FailingGitHub, LosesAndRepeatsNothingWhicheverRequestFails) {
  github.edit()->roles["ann"] = "write";
  for (const bool after_effect : {false, GetParam() != 429}) {
    for (std::size_t index = 0; index < 12; ++index) {
      SCOPED_TRACE(index);
      fail_request(index, after_effect);
      tracker = make_tracker(config, clock);
      c = sample_case();
      c.people.pull_request = 1;
      deliver();
      deliver({.kind = Kind::Notify});
      c.state = CaseState::Fixed;
      deliver({.id = 3, .kind = Kind::Comment, .text = "Fixed"});
      deliver();
      const FakeGitHub::State state = github.state();
      ASSERT_EQ(state.faults[0].times, 0);
      EXPECT_THAT(state.issues, SizeIs(2));
      EXPECT_THAT(state.comments_on(1), SizeIs(1));
      EXPECT_THAT(state.comments_on(2), SizeIs(1));
      EXPECT_THAT(issue().assignees, ElementsAre("ann"));
      EXPECT_FALSE(issue().open);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Statuses, FailingGitHub, testing::Values(0, 429, 502));

TEST_F(GitHubTracker, IsNotFooledByOneEmptyList) {
  github.fail({.method = "POST", .after_effect = true});
  github.fail(empty_list("*/issues", 2));
  deliver();
  EXPECT_THAT(github.state().issues, SizeIs(1));

  github.fail({.method = "POST", .after_effect = true});
  github.fail(empty_list("*/comments", 2));
  deliver({.kind = Kind::Comment, .text = "Hello"});
  EXPECT_EQ(github.state().count_requests("POST", "*/comments"), 1U);
}

TEST_F(GitHubTracker, RemovesADuplicateThatSlipsThrough) {
  github.fail({.method = "POST", .after_effect = true});
  github.fail(empty_list("*/issues", 3));
  deliver();
  ASSERT_THAT(github.state().issues, SizeIs(2));
  const FakeGitHub::Issue other = github.state().issues.at(3 - c.issue->number);
  EXPECT_TRUE(issue().open);
  EXPECT_FALSE(other.open);
  EXPECT_EQ(other.body, "Duplicate of #" + std::to_string(c.issue->number));

  github.fail({.method = "POST", .after_effect = true});
  github.fail(empty_list("*/comments", 3));
  deliver({.kind = Kind::Comment, .text = "Hello"});
  EXPECT_THAT(github.state().comments, SizeIs(1));
}

TEST_F(GitHubTracker, FindsItsIssueOnALaterPageAfterTheStoreIsLost) {
  for (const char* login : {"sheriff", "github-actions[bot]"}) {
    github.edit()->login = login;
    github.edit()->page_size = 2;
    tracker = make_tracker(config, clock);
    c = sample_case();
    deliver();
    const std::int64_t number = c.issue->number;
    for (int i = 0; i < 5; ++i) github.add_issue({.author = login});
    c = sample_case();
    c.id = 1;
    deliver();
    EXPECT_EQ(c.issue->number, number);
  }
  EXPECT_EQ(github.state().count_requests("POST", "*"), 2U);
}

TEST_F(GitHubTracker, TrustsAMarkerOnlyInItsOwnText) {
  github.edit()->login = "github-actions[bot]";  // So the list holds everybody's issues.
  deliver({.id = 1, .kind = Kind::Comment, .text = "Hello"});
  const std::string body = issue().body;
  github.edit()->issues.at(1).author = "eve";
  github.edit()->comments.begin()->second.author = "eve";
  tracker = make_tracker(config, clock);
  deliver({.id = 1, .kind = Kind::Comment, .text = "Hello"});
  EXPECT_THAT(github.state().comments, SizeIs(2));

  Case quoting = sample_case();
  quoting.key = "other";
  quoting.culprit->commits[0].subject = '\n' + body.substr(0, body.find('\n') + 1);
  tracker->send({}, quoting);
  c.issue.reset();
  tracker = make_tracker(config, clock);
  deliver();
  EXPECT_EQ(c.issue->number, 3);
  EXPECT_TRUE(github.state().issues.at(1).open);
}

TEST_F(GitHubTracker, RepeatsNothingWhereGitHubDoesNotTellOurLogin) {
  github.fail({.path = "/user", .status = 404});
  github.fail({.method = "POST", .after_effect = true});
  deliver();
  EXPECT_THAT(github.state().issues, SizeIs(1));
  github.fail({.method = "POST", .after_effect = true});
  deliver({.kind = Kind::Comment, .text = "Hello"});
  EXPECT_THAT(github.state().comments, SizeIs(1));
}

TEST_F(GitHubTracker, TrustsNoStrangersMarkerOnARetryEither) {
  const std::string& project = config.project.name;
  github.edit()->login = "github-actions[bot]";
  const std::string forged = make_marker(project, "case", c.key);
  github.add_issue({.body = forged, .author = "eve"});
  deliver({.attempts = 1});
  EXPECT_EQ(c.issue->number, 2);

  const std::string reply = make_marker(project, "comment", "reply-7");
  const std::int64_t theirs = github.add_comment(2, "eve", reply);
  tracker = make_tracker(config, clock);
  const CommandRequest order{.comment = {FakeGitHub::kRepo, 2, 7}, .progress = "queued"};
  EXPECT_NE(tracker->answer({.kind = Kind::Reply, .attempts = 1}, order), theirs);
  EXPECT_EQ(github.state().issues.at(1).body, forged);
  EXPECT_EQ(github.state().comments.at(theirs).body, reply);
}

TEST_F(GitHubTracker, RepliesAnewIfItsReplyWasDeleted) {
  CommandRequest order{.comment = {FakeGitHub::kRepo, github.add_issue({}), 1},
                       .progress = "queued"};
  order.reply_id = tracker->answer({.kind = Kind::Reply}, order);
  order.progress = "running";
  EXPECT_EQ(tracker->answer({.kind = Kind::Reply}, order), order.reply_id);
  github.edit()->comments.clear();
  const std::int64_t anew = tracker->answer({.kind = Kind::Reply}, order);
  EXPECT_THAT(github.state().comments.at(anew).body, HasSubstr("running"));
}

TEST_F(GitHubTracker, SharesARepositoryWithAnotherProject) {
  deliver();
  Config other = config;
  other.project.name = "widgets --> release";
  EXPECT_EQ(make_tracker(other, clock)->send({}, sample_case())->number, 2);
  EXPECT_EQ(make_tracker(other, clock)->send({}, sample_case())->number, 2);
  EXPECT_TRUE(issue().open);
}

TEST_F(GitHubTracker, KeepsWhatPeopleHaveChanged) {
  deliver();
  {
    auto state = github.edit();
    FakeGitHub::Issue& edited = state->issues.at(1);
    edited.title = "A better title";
    edited.labels = {"triaged"};
    edited.body = replace_all("Above\n" + edited.body + "\n\nBelow", "\n", "\r\n");
  }
  deliver();
  EXPECT_EQ(writes(), 1U);

  c.signals.push_back(sample_signal("bert", 0.5));
  config.rules = {{.tests = "bert", .labels = {{"language"}}}};
  deliver();
  EXPECT_EQ(issue().title, "A better title");
  EXPECT_THAT(issue().labels, ElementsAre("triaged", "language"));
  EXPECT_THAT(issue().body, AllOf(testing::StartsWith("Above\r\n<!--"), HasSubstr("`bert`"),
                                  testing::EndsWith("-->\r\n\r\nBelow")));

  github.edit()->issues.at(1).body = std::string(55'000, 'x');
  for (int i = 0; i < 500; ++i) c.signals.push_back(sample_signal(std::to_string(i), 0.1));
  deliver();
  EXPECT_THAT(issue().body, AllOf(HasSubstr(std::string(55'000, 'x')), HasSubstr("`bert`")));
}

TEST_F(GitHubTracker, ClosesAndReopensOnlyWhenTheCaseChanges) {
  deliver();
  github.edit()->issues.at(1).open = false;
  c.signals.push_back(sample_signal("bert", 0.5));
  deliver();
  EXPECT_FALSE(issue().open);

  github.edit()->issues.at(1).open = true;
  c.state = CaseState::Fixed;
  deliver();
  EXPECT_EQ(issue().state_reason, "completed");
  c.state = CaseState::Open;
  deliver();
  EXPECT_TRUE(issue().open);
  c.state = CaseState::Accepted;
  deliver();
  EXPECT_EQ(issue().state_reason, "not_planned");

  github.edit()->issues.at(1).open = true;
  c.reason = "expected";
  deliver();
  EXPECT_TRUE(issue().open);
}

TEST_F(GitHubTracker, FilesWithoutALabelThatGitHubRefuses) {
  config.report.labels = {std::string(51, 'x')};
  deliver();
  EXPECT_THAT(issue().labels, IsEmpty());
}

TEST_F(GitHubTracker, LeavesTheNoteThoughTheAssignmentFails) {
  c.people.pull_request = github.add_issue({.pull = FakeGitHub::Pull{}});
  github.fail({.path = "*/assignees", .times = 100});
  deliver();
  deliver({.kind = Kind::Notify});
  deliver({.kind = Kind::Notify});
  const auto notes = github.state().comments_on(1);
  ASSERT_THAT(notes, SizeIs(1));
  EXPECT_THAT(notes[0].body, AllOf(HasSubstr("13.2% slower"), HasSubstr(c.issue->url)));
}

TEST_F(GitHubTracker, FindsThePeopleOfACommit) {
  const auto unrelated = github.add_issue({.author = "bystander", .pull = FakeGitHub::Pull{}});
  const FakeGitHub::Pull pull{.merged = true,
                              .reviews = {{"cy", "APPROVED"},
                                          {"cy", "COMMENTED"},
                                          {"di", "APPROVED"},
                                          {"di", "CHANGES_REQUESTED"},
                                          {"ed", "COMMENTED"},
                                          {"lint[bot]", "APPROVED"},
                                          {"", "APPROVED"}}};
  const auto merged = github.add_issue({.author = "bob", .pull = pull});
  github.edit()->commits[culprit().sha] = {"ann", {"ops/up.cc"}, {unrelated, merged}};
  github.edit()->files = {{"CODEOWNERS", "* @all\n/ops/ @acme/ops"}, {"docs/CODEOWNERS", "* @no"}};
  github.fail({.path = "*/reviews"});
  People people = ask(*tracker, {culprit()});
  EXPECT_EQ(people.author, "@ann");
  EXPECT_THAT(people.others, ElementsAre("@bob", "@cy", "@acme/ops"));
  EXPECT_EQ(people.pull_request, merged);

  github.edit()->permissions.erase("pull_requests");
  github.edit()->commits[culprit().sha].author = "roller[bot]";
  people = ask(*tracker, {culprit()});
  EXPECT_EQ(people.author, "");
  EXPECT_THAT(people.others, ElementsAre("@acme/ops"));
}

TEST_F(GitHubTracker, FindsThePullRequestThatAMergeBotClosed) {
  const FakeGitHub::Pull unmerged{.reviews = {{"cy", "APPROVED"}}};
  github.add_issue({.title = "Fuse the loops", .author = "bob", .open = false, .pull = unmerged});
  github.add_issue({.title = "Reopened", .author = "di", .pull = unmerged});
  github.add_issue({.title = "An issue", .author = "ed", .open = false});
  const auto people_of = [&](const std::string& message) {
    github.edit()->commits[culprit().sha] = {.author = "ann", .message = message};
    return ask(*tracker, {culprit()});
  };
  const std::string trailer = "\n\nPull Request resolved: https://github.com/acme/widgets/pull/";

  const People people =
      people_of("Fuse loops (#1)\n\nWhy." + trailer + "1\nApproved by: https://github.com/cy\n");
  EXPECT_EQ(people.pull_request, 1);
  EXPECT_THAT(people.others, ElementsAre("@bob", "@cy"));
  EXPECT_EQ(people_of("Fuse the loops (#1)").pull_request, 1);
  EXPECT_EQ(people_of("x\n\nPR-URL: https://github.com/Acme/Widgets/pull/1\r\n").pull_request, 1);
  EXPECT_EQ(people_of("Land it again" + trailer + "1" + trailer + "2").pull_request, 2);

  for (const char* bystander :
       {"From the upstream of this fork (#1)", "Reopened (#2)", "An issue (#3)", "Gone (#9)",
        "Revert \"Fuse the loops (#1)\"\n\nReverted https://github.com/acme/widgets/pull/1 on",
        "Sync\n\nX-link: https://github.com/acme/widgets/pull/1",
        "Sync (#1)\n\nPull Request resolved: https://github.com/acme/gadgets/pull/1"}) {
    EXPECT_EQ(people_of(bystander).pull_request, std::nullopt) << bystander;
  }
}

TEST_F(GitHubTracker, LeavesNoNoteIfNotesAreOff) {
  config.pull_requests.notes = false;
  c.people.pull_request = github.add_issue({.pull = FakeGitHub::Pull{}});
  deliver({.kind = Kind::Notify});
  EXPECT_THAT(github.state().comments, IsEmpty());
  EXPECT_EQ(github.state().count_requests("POST", "*/assignees"), 1U);
}

TEST_F(GitHubTracker, LeavesANoteInAnotherRepositoryOnlyWithPushAccess) {
  config.github->source_repo = "up/stream";
  c.people.pull_request = 5;
  for (const bool push : {false, true}) {
    github.edit()->faults = {
        {.path = "/repos/up/stream",
         .status = 200,
         .body = fmt::format(R"({{"permissions": {{"push": {}, "pull": true}}}})", push)},
        {.method = "POST", .path = "/repos/up/*", .status = 201, .body = R"({"id": 1})"},
        empty_list("/repos/up/*", 10)};
    deliver({.kind = Kind::Notify});
    EXPECT_EQ(github.state().count_requests("POST", "/repos/up/*"), push ? 1U : 0U);
  }
}

TEST_F(GitHubTracker, DoesNotAskAgainWhoMayWriteWhereItWillNeverBeTold) {
  config.github->source_repo = "up/stream";
  Answerers answerers;
  tracker->add_answerers(answerers);
  const auto expect_failure = [&](const char* repo, const char* message, Error::Kind kind) {
    github.fail({.path = "*/permission",
                 .status = 403,
                 .body = fmt::format(R"({{"message": "{}", "status": "403"}})", message)});
    const PermissionQuestion question{{.repo = repo, .thread = 1, .author = "eve"}};
    EXPECT_THAT(error_of([&] { answerers.at(PermissionQuestion::kKind)(encode(question)); }, kind),
                HasSubstr(repo));
  };
  for (const char* repo : {"up/stream", FakeGitHub::kRepo}) {
    expect_failure(repo, "Must have push access to view collaborator permission.",
                   Error::Kind::GiveUp);
  }
  expect_failure("up/stream", "Resource not accessible by integration", Error::Kind::GiveUp);
  // Here the operator must fix the permissions, and no answer could be posted until then.
  expect_failure(FakeGitHub::kRepo, "Resource not accessible by integration",
                 Error::Kind::TryAgain);
}

TEST_F(GitHubTracker, FallsBackOnAnAddressUnlessAStrangerHasTheLogin) {
  const Commit commit{.sha = "abc", .author_email = "12+ann@users.noreply.github.com"};
  github.edit()->accounts["ann"] = 12;
  EXPECT_EQ(ask(*tracker, {commit}).author, "@ann");
  github.edit()->accounts["ann"] = 99;
  EXPECT_EQ(ask(*tracker, {commit}).author, "");
}

TEST(CodeOwners, FollowGitHubsPatterns) {
  const auto owns = [](const std::string& pattern, const char* path) {
    return !github::code_owners(pattern + " @a", {path}).empty();
  };
  EXPECT_TRUE(owns("*", "a/b/c"));
  EXPECT_TRUE(owns("*.js", "a/b.js"));
  EXPECT_FALSE(owns("*.js", "a/b.JS"));
  EXPECT_TRUE(owns("docs/*", "docs/a.md"));
  EXPECT_FALSE(owns("docs/*", "docs/b/a.md"));
  EXPECT_FALSE(owns("docs/*", "x/docs/a.md"));
  EXPECT_TRUE(owns("apps/", "x/apps/y/z"));
  EXPECT_FALSE(owns("apps/", "x/apps"));
  EXPECT_FALSE(owns("/apps/", "x/apps/y"));
  EXPECT_TRUE(owns("/apps/github", "apps/github/y"));
  EXPECT_TRUE(owns("**/logs", "a/b/logs/c"));
  EXPECT_TRUE(owns("a/**/z", "a/z"));
  EXPECT_TRUE(owns("my\\ file", "my file"));
  EXPECT_FALSE(owns("!x", "!x"));
}

TEST(CodeOwners, AreThoseOfTheLastLineThatMatches) {
  const char* text = "* @all # @not\r\n/a/ @x x@acme.test @o/t\n/a/free\n/a/ bad\n/b/ @o/t\n";
  EXPECT_THAT(github::code_owners(text, {"a/1", "b/1"}), ElementsAre("@o/t", "@x"));
  EXPECT_THAT(github::code_owners(text, {"a/free/1"}), IsEmpty());
  EXPECT_THAT(github::code_owners(text, {"c"}), ElementsAre("@all"));
}

}  // namespace
}  // namespace perfsheriff::tracker
