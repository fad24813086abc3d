// Bisection through pin files, and among commits that the build does not read.

#include "core/base/files.h"
#include "tests/e2e/bisect_fixture.h"

namespace perfsheriff {
namespace {

class BisectPin : public Bisect {
 protected:
  BisectPin() {
    project = ", companions: [{name: vision, repo: vision, pin: {file: ci/vision.txt}}]";
    good = pin(pad(vision, 1));
  }

  std::string pin(const std::string& text) {
    return repo.commit({.subject = "Update the pin", .files = {{"ci/vision.txt", text + "\n"}}});
  }

  TestRepo vision{scratch / "vision"};
};

TEST_F(BisectPin, TheCommitInsideIsNamedAndTheIssueCallsWhoMovedThePin) {
  pad(vision, 2);
  const std::string slow = cost(vision, "v.cost", 30, "Upstream");
  pad(repo, 2);
  const std::string update = repo.commit(
      {.files = {{"ci/vision.txt", pad(vision, 2).substr(0, 9)}}, .author = "Integrator"});
  pad(repo, 2);
  const Json result = bisect({"--issue"});
  const Json culprit = expect_culprit(result, {slow});
  EXPECT_EQ(culprit["repository"], "vision");
  EXPECT_EQ(culprit["via"], update);
  EXPECT_THAT(dump_json(result["issues"]),
              AllOf(HasSubstr("The pin was moved in " + update.substr(0, 7)),
                    HasSubstr("by Integrator"), HasSubstr(slow.substr(0, 7))));
}

TEST_F(BisectPin, ACommitThatAlsoMovesThePinStandsIfItsOwnChangeIsTheCause) {
  const std::string slow =
      repo.commit({.files = {{"ci/vision.txt", pad(vision, 3)}, {"base.cost", "130"}}});
  EXPECT_TRUE(expect_culprit(bisect(), {slow})["repository"].is_null());
}

TEST_F(BisectPin, TheSearchGoesThroughAMergeASubmoduleAndAFurtherPin) {
  TestRepo library(scratch / "library");
  TestRepo kernels(scratch / "kernels");
  project =
      ", companions: [{name: vision, repo: vision, pin: ci/vision.txt},"
      " {name: kernels, repo: kernels, pin: {in: vision, file: lib/deps, pattern: 'k @ (\\S+)'}}]";
  run =
      "cd $PERFSHERIFF_COMPANION_KERNELS; test -e $PERFSHERIFF_COMPANION_VISION/lib/deps && "
      "figures";
  const auto bring_in = [&](const std::string& commit) {
    pad(library, 1);
    library.commit({.files = {{"deps", "other @ 1\nk @ " + commit}}});
    vision.stage_submodule("lib", library.path(), pad(library, 1));
    return vision.commit();
  };
  good = pin(bring_in(cost(kernels, "k.cost", 100)));
  const std::string slow = cost(kernels, "k.cost", 130);
  vision.git({"switch", "-qc", "topic"});
  pad(vision, 1);
  bring_in(pad(kernels, 2));
  vision.git({"switch", "-q", "main"});
  const std::string update = pin(vision.merge({"topic"}));
  const Json culprit = expect_culprit(bisect(), {slow});
  EXPECT_EQ(culprit["repository"], "kernels");
  EXPECT_EQ(culprit["via"], update);
}

TEST_F(BisectPin, AWrongPinIsSkippedInsideTheRangeAndRefusedAtAnEnd) {
  const std::string pinned = vision.git({"rev-parse", "HEAD"});
  pad(repo, 1);
  const std::string typo = pin("v0.0.typo");
  pin(pinned);
  const std::string slow = cost(repo, "base.cost", 130);
  const Json result = bisect();
  expect_culprit(result, {slow});
  EXPECT_THAT(dump_json(result["measured"]), HasSubstr("has no commit or tag 'v0.0.typo'"));
  bad = typo;
  EXPECT_THAT(refusal(), HasSubstr("ci/vision.txt at " + typo.substr(0, 7)));
}

TEST_F(Bisect, SourcesThatTheBuildDoesNotCompileCostNoBuilds) {
  for (const char* flag : {"-MMD", "-gdwarf-4", "-gdwarf-5"}) {
    build = fmt::format("cc {} used.c -o program", flag);
    run = "./program || figures";
    const auto edit = [&](const std::string& file, int serial) {
      return repo.commit({.files = {{file, fmt::format("int main() {{ return {}; }}", serial)}}});
    };
    cost(repo, "base.cost", 100);
    good = edit("used.c", 1);
    for (int serial = 0; serial < 10; ++serial) edit("unused.c", serial);
    const std::string slow = cost(repo, "base.cost", 130);
    for (int serial = 0; serial < 21; ++serial) edit("unused.c", serial);
    const Json result = bisect();
    expect_culprit(result, {slow});
    EXPECT_EQ(result["builds"], 4) << flag;
  }
}

}  // namespace
}  // namespace perfsheriff
