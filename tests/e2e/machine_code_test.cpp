// The daemon on a compiled project whose time depends on the address of its function `work`, as a
// real loop's does, but exactly and on any processor.

#include "core/base/text.h"
#include "core/model/build.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

// The sources are assembly, to keep dozens of builds quick. `work` is slow unless it is aligned to
// 32 bytes. Seeds give it each alignment in turn, so that the test does not depend on chance.
constexpr const char* kBuildWithPadding = R"sh(
pad=0
[ -z "${PERFSHERIFF_LAYOUT_SEED-}" ] || [ ! -e "$PERFSHERIFF_CONFIG_DIR/fails-with-seed" ] || exit 1
if [ -n "${PERFSHERIFF_LAYOUT_SEED-}" ] && [ ! -e "$PERFSHERIFF_CONFIG_DIR/ignores-seed" ]; then
  echo >> "$PERFSHERIFF_CACHE/$PERFSHERIFF_COMMIT"
  pad=$(wc -l < "$PERFSHERIFF_CACHE/$PERFSHERIFF_COMMIT")
fi
{ echo ".text; .p2align 5; .fill $pad,16"; cat unused.s; echo ".p2align 4"; cat work.s; } | as -o bench.o
)sh";
constexpr const char* kRunByAddress = R"sh(
address=0x$(nm bench.o | grep work | cut -d' ' -f1)
echo "work,$(( (address % 32 ? 14 : 10) * $(cat turns) ))"
)sh";

std::string assembly_function(const std::string& name) {
  return fmt::format(".type {0},@function\n{0}: ret\n.size {0},.-{0}\n", name);
}

class CodeLayout : public ::testing::Test {
 protected:
  CodeLayout() {
    box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
    box.scratch.write("build", kBuildWithPadding);
    box.scratch.write("run", kRunByAddress);
    for (const char* login : {"mona", "ann"}) github.edit()->roles[login] = "write";
    // With no wait, the issue is filed before the layout test begins.
    box.configure(fmt::format(
        "project: {{repo: repo, build: '. $PERFSHERIFF_CONFIG_DIR/build'}}\n"
        "suites: [{{name: ops, run: '. $PERFSHERIFF_CONFIG_DIR/run', binaries: [bench.o]}}]\n"
        "pull_requests: {{check: all}}\nreport: {{wait: 0s}}\ngithub: {{repo: {}, api_url: "
        "'{}'}}\n",
        FakeGitHub::kRepo, github.api_url()));
    night({{"work.s", assembly_function("work")}, {"unused.s", ""}, {"turns", "1"}});
  }

  // Commits the files as @ann, and measures that commit.
  std::string night(const decltype(TestCommit::files)& files) {
    std::string sha = box.repo.commit({.files = files});
    github.edit()->commits[sha] = {.author = "ann"};
    box.ok({"serve", "--once"});
    return sha;
  }

  // Opens a pull request with these files, and returns its number once it is checked.
  std::int64_t pull_request(const decltype(TestCommit::files)& files) {
    box.repo.git({"checkout", "--quiet", "--detach"});
    const std::string head = box.repo.commit({.files = files});
    box.repo.git({"checkout", "--quiet", "main"});
    const std::int64_t number = github.add_issue(
        {.author = "ann", .pull = FakeGitHub::Pull{.head = head, .head_repo = FakeGitHub::kRepo}});
    box.repo.git({"update-ref", fmt::format("refs/pull/{}/head", number), head});
    box.ok({"serve", "--once"});
    return number;
  }
  void say(std::int64_t thread, const std::string& text) {
    github.add_comment(thread, "mona", text);
    box.ok({"serve", "--once"});
  }
  std::string status() const { return github.state().statuses.back().state; }
  std::string check_comment(std::int64_t pull) const {
    return github.state().comments_on(pull).at(0).body;
  }

  FakeGitHub::Issue issue() const {
    const auto issues = github.state().issues;
    EXPECT_EQ(issues.size(), 1);
    return issues.at(1);
  }
  void expect_ann_is_blamed() const {
    EXPECT_THAT(issue().body, HasSubstr(R"("verdict": "found")"));
    EXPECT_THAT(issue().body, HasSubstr("cc @ann"));
  }

  FakeGitHub github;
  Sandbox box;
};

TEST_F(CodeLayout, IsReportedWithoutEverCallingAnybodyAndClosesWhenTheSlowdownGoes) {
  const std::string sha = night({{"unused.s", assembly_function("unused")}});
  EXPECT_EQ(issue().title, fmt::format("`work` is 40.0% slower since {}, which only moved the code",
                                       short_sha(sha)));
  for (const char* words : {R"("verdict": "layout")", R"("result": [])", R"("change": "moved")",
                            "Nobody is blamed", "-falign-functions"}) {
    EXPECT_THAT(issue().body, HasSubstr(words));
  }
  EXPECT_THAT(issue().assignees, IsEmpty());

  night({{"unused.s", assembly_function("unused") + ".p2align 5\n"}});
  EXPECT_FALSE(issue().open);
  for (const FakeGitHub::Request& request : github.state().requests) {
    EXPECT_THAT(request.body, Not(HasSubstr("@ann"))) << request.path;
    EXPECT_THAT(request.body, Not(HasSubstr("commit2"))) << request.path;
    EXPECT_THAT(request.path, Not(HasSubstr("assignees")));
  }
}

TEST_F(CodeLayout, IsOnlyMentionedIfTheBuildIgnoresTheSeed) {
  box.scratch.write("ignores-seed", "");
  night({{"unused.s", assembly_function("unused")}});
  expect_ann_is_blamed();
  EXPECT_THAT(issue().body, HasSubstr("has only moved"));
  EXPECT_THAT(issue().body, HasSubstr("ignores `PERFSHERIFF_LAYOUT_SEED`"));
}

TEST_F(CodeLayout, ATestThatFailsBlamesNobodyUntilAMaintainerDoes) {
  box.scratch.write("fails-with-seed", "");
  const std::string sha = night({{"unused.s", assembly_function("unused")}});
  const std::string command = "/perf blame " + short_sha(sha);
  for (const char* words :
       {R"("verdict": "inconclusive")", R"("result": [])", R"("outcome": "undecided")",
        "layout could not be ruled out", "does not build with a layout seed", command.c_str()}) {
    EXPECT_THAT(issue().body, HasSubstr(words));
  }
  for (const FakeGitHub::Request& request : github.state().requests) {
    EXPECT_THAT(request.body, Not(HasSubstr("@ann"))) << request.path;
    EXPECT_THAT(request.path, Not(HasSubstr("assignees")));
  }
  say(1, command);
  expect_ann_is_blamed();
  EXPECT_THAT(issue().assignees, ElementsAre("ann"));
}

TEST_F(CodeLayout, PassesAPullRequestThatOnlyMovesTheCode) {
  const std::int64_t pull = pull_request({{"unused.s", assembly_function("unused")}});
  EXPECT_EQ(status(), "success");
  EXPECT_THAT(check_comment(pull), HasSubstr("Only through code layout: 1 benchmark regressed"));
}

TEST_F(CodeLayout, FailsAPullRequestWhoseSlowdownStays) {
  const std::int64_t pull =
      pull_request({{"turns", "2"}, {"unused.s", assembly_function("unused")}});
  EXPECT_EQ(status(), "failure");
  EXPECT_THAT(check_comment(pull), HasSubstr("the change stays"));
}

TEST_F(CodeLayout, APullRequestWhoseTestFailsNeedsAWaiverWhichCoversTheMergedCommit) {
  box.scratch.write("fails-with-seed", "");
  const std::int64_t pull = pull_request({{"unused.s", assembly_function("unused")}});
  EXPECT_EQ(status(), "failure");
  EXPECT_THAT(check_comment(pull), HasSubstr("Whether that is the cause is not known"));
  say(pull, "/perf accept it only moved");
  EXPECT_EQ(status(), "success");

  const std::string head = github.state().issues.at(pull).pull->head;
  github.edit()->issues.at(pull).pull->merged = true;
  github.edit()->commits[head] = {.author = "ann", .pulls = {pull}};
  box.repo.git({"merge", "--quiet", head});
  box.ok({"serve", "--once"});
  EXPECT_THAT(box.ok({"cases", "--state", "accepted"}), HasSubstr("work"));
}

TEST_F(CodeLayout, DoesNotExcuseAChangeInData) {
  night({{"turns", "2"}});
  expect_ann_is_blamed();
  EXPECT_THAT(issue().body, HasSubstr("The machine code is the same in both builds."));
}

TEST_F(CodeLayout, DoesNotExcuseAChangeInDataThatAlsoMovesTheCode) {
  night({{"turns", "2"}, {"unused.s", assembly_function("unused")}});
  expect_ann_is_blamed();
  EXPECT_THAT(issue().body, HasSubstr("the change stays"));
}

}  // namespace
}  // namespace perfsheriff
