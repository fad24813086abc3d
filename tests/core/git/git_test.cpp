#include <future>

#include "core/base/files.h"
#include "core/git/mirror.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"
#include "tests/support/repo.h"
#include "tests/support/variables.h"

namespace perfsheriff::git {
namespace {

class Git : public ::testing::Test {
 protected:
  Mirror mirror_of(const std::string& url) const { return {scratch / "mirror.git", {url}}; }

  std::vector<std::string> commits(int count) {
    std::vector<std::string> shas(static_cast<std::size_t>(count));
    for (std::string& sha : shas) sha = repo.commit({.files = {{"n", std::to_string(++made)}}});
    return shas;
  }

  std::string clone(const std::string& option) {
    repo.git({"clone", "--quiet", option, repo.url(), scratch / "clone"});
    return scratch / "clone";
  }

  Scratch scratch;
  TestRepo repo{scratch / "repo"};
  int made = 0;
};

TEST_F(Git, ReadsACommit) {
  const std::string sha = repo.commit(
      {.subject = "Unroll\n\nWhy.", .author = "Zoë", .email = "z@example.invalid", .time = 86400});
  const Commit commit = History(repo.path()).commit(sha);
  EXPECT_EQ(commit.subject, "Unroll");
  EXPECT_EQ(commit.author_name, "Zoë");
  EXPECT_EQ(commit.author_email, "z@example.invalid");
  EXPECT_EQ(iso_time(commit.time), "1970-01-02T00:00:00Z");
}

TEST_F(Git, APathKeepsToFirstParentsUnlessOnlyAnotherLeadsThere) {
  const std::string root = repo.commit();
  repo.git({"switch", "-qc", "side"});
  const std::vector<std::string> side = commits(2);
  repo.git({"switch", "-q", "main"});
  const std::string trunk = repo.commit();
  const std::string merge = repo.merge({"side"});

  const History history(repo.path());
  EXPECT_THAT(history.path(root, merge), ElementsAre(root, trunk, merge));
  EXPECT_THAT(history.path(side[0], merge), ElementsAre(side[0], side[1], merge));
  EXPECT_THAT(history.path(trunk, side[1]), IsEmpty());
  EXPECT_THAT(history.first_parents(merge, 2), ElementsAre(trunk, merge));
  EXPECT_THAT(history.first_parents(merge, 9), ElementsAre(root, trunk, merge));
}

TEST_F(Git, TheMergeBaseIsTheLastCommonAncestorWhateverTheDates) {
  repo.commit({.time = 2'000'000'000});
  repo.git({"branch", "side"});
  const std::string shared = repo.commit({.time = 1000});
  const std::string tip = repo.commit({.time = 900});
  repo.git({"switch", "-q", "side"});
  repo.commit({.subject = "Start", .time = 5000});
  const std::string side = repo.merge({shared});

  const History history(repo.path());
  EXPECT_EQ(history.merge_base(tip, side), shared);
  EXPECT_EQ(history.merge_base(side, tip), shared);
  repo.git({"switch", "-q", "--orphan", "other"});
  EXPECT_EQ(history.merge_base(tip, repo.commit()), std::nullopt);
}

TEST_F(Git, ListsChangedPathsAndSubmodules) {
  const std::string pinned = repo.commit({.files = {{"a", "1"}, {"b/c", "1"}, {"d", "1"}}});
  repo.stage_submodule("lib/v1.2", "../lib.git", pinned);
  repo.stage_submodule("optional", "../private.git", pinned);
  repo.git({"config", "--file", ".gitmodules", "submodule.optional.update", "none"});
  repo.git({"add", ".gitmodules"});
  const std::string tip = repo.commit({.files = {{"a", std::nullopt}, {"b/c", "2"}}});

  const History history(repo.path());
  EXPECT_THAT(history.changed_paths(pinned, tip),
              ElementsAre(".gitmodules", "a", "b/c", "lib/v1.2", "optional"));
  const std::vector<Submodule> submodules = history.submodules(tip);
  ASSERT_EQ(submodules.size(), 1U);
  EXPECT_EQ(submodules[0].path, "lib/v1.2");
  EXPECT_EQ(submodules[0].url, "../lib.git");
  EXPECT_EQ(submodules[0].commit, pinned);
}

TEST_F(Git, ResolvesNamesAsPeopleMeanThem) {
  const std::vector<std::string> shas = commits(4);
  repo.git({"tag", "-am", "One", "v1", shas[1]});
  repo.git({"update-ref", "refs/pull/7/head", shas[2]});
  for (const std::string& url : {repo.path().string(), repo.url()}) {
    fs::remove_all(scratch / "mirror.git");
    const Mirror mirror = mirror_of(url);
    EXPECT_EQ(mirror.resolve("HEAD~3"), shas[0]);
    EXPECT_EQ(mirror.resolve("v1"), shas[1]);
    EXPECT_EQ(mirror.resolve("main^"), shas[2]);
    EXPECT_EQ(mirror.resolve("refs/pull/7/head"), shas[2]);
    EXPECT_EQ(mirror.resolve(shas[3].substr(0, 9)), shas[3]);
    for (const std::string name : {"nowhere", "--all", "^main", "main~9", "refs/*", "refs/a:b", "",
                                   "0123456789012345678901234567890123456789"}) {
      EXPECT_THAT(error_of([&] { mirror.resolve(name); }), HasSubstr("no commit '" + name + "'"));
    }
  }
}

TEST_F(Git, FetchesACommitOnNoBranchAndKeepsOneThatIsForcePushedAway) {
  const std::vector<std::string> shas = commits(2);
  repo.git({"switch", "-q", "--detach"});
  const std::string loose = repo.commit();
  const Mirror mirror = mirror_of(repo.path());
  EXPECT_EQ(mirror.resolve("HEAD"), loose);

  repo.git({"switch", "-qC", "main", shas[0]});
  const std::string rewritten = repo.commit({.subject = "Again"});
  EXPECT_EQ(mirror.fetch_branch("main"), rewritten);
  run_git(mirror.directory(), {"gc", "--quiet"});
  EXPECT_TRUE(mirror.history().has(loose));
}

TEST_F(Git, ACommitComesWithTheTagsThatDescribeIt) {
  repo.git({"tag", "-am", "One", "v1", repo.commit()});
  const std::string tip = repo.commit();
  const Mirror mirror = mirror_of(repo.url());
  mirror.require(tip);
  EXPECT_EQ(git_output(mirror.directory(), {"describe", "--abbrev=0", tip}), "v1");
}

TEST_F(Git, SaysWhatIsWrongWithARemote) {
  repo.commit();
  EXPECT_THAT(error_of([&] { mirror_of(repo.url()).fetch_branch("mian"); }),
              HasSubstr("Did you mean 'main'?"));
  EXPECT_THAT(error_of([&] { mirror_of("absent").resolve("v1"); }), HasSubstr("no such directory"));
  EXPECT_THAT(error_of([&] { mirror_of(scratch / "absent").fetch_branch("main"); }),
              HasSubstr("no such directory"));
  EXPECT_THAT(error_of([&] { mirror_of(repo.url() + "-absent").fetch_branch("main"); },
                       Error::Kind::TryAgain),
              HasSubstr("cannot reach"));
}

TEST_F(Git, AShallowCloneIsDeepenedFromItsOriginAndLeftAsItIs) {
  const std::vector<std::string> shas = commits(5);
  const Mirror mirror = mirror_of(clone("--depth=1"));
  EXPECT_EQ(mirror.resolve("HEAD~4"), shas[0]);
  EXPECT_EQ(mirror.history().path(shas[0], shas[4]), shas);
  EXPECT_TRUE(fs::exists(scratch / "clone/.git/shallow"));
}

TEST_F(Git, AShallowCloneWithNoOriginServesWhatItHasUntilItIsDeepened) {
  const std::vector<std::string> shas = commits(5);
  const std::string directory = clone("--depth=2");
  repo.git({"-C", directory, "remote", "remove", "origin"});
  const Mirror mirror = mirror_of(directory);
  EXPECT_EQ(mirror.resolve("HEAD~1"), shas[3]);
  EXPECT_THAT(mirror.history().first_parents(shas[4], 9), ElementsAre(shas[3], shas[4]));
  EXPECT_THAT(error_of([&] { mirror.resolve(shas[0]); }),
              HasSubstr(shas[0] + "'. It is a shallow clone"));

  repo.git({"-C", directory, "fetch", "--quiet", "--unshallow", repo.url(), "main"});
  mirror.deepen(shas[4]);
  EXPECT_EQ(mirror.history().path(shas[0], shas[4]), shas);
}

TEST_F(Git, APartialCloneIsFilledInFromItsOrigin) {
  const std::vector<std::string> shas = commits(3);
  repo.git({"config", "uploadpack.allowFilter", "true"});
  const Mirror mirror = mirror_of(clone("--filter=blob:none"));
  EXPECT_EQ(mirror.resolve("HEAD~2"), shas[0]);
  EXPECT_EQ(git_output(mirror.directory(), {"show", shas[0] + ":n"}), "1");
}

// A server, to git: it is reached by a URL that names no directory of this machine.
class GitServer : public Git {
 protected:
  GitServer() {
    variables.set("GIT_CONFIG_COUNT", "1");
    variables.set("GIT_CONFIG_KEY_0", "url." + repo.url() + ".insteadOf");
    variables.set("GIT_CONFIG_VALUE_0", kUrl);
    repo.git({"config", "uploadpack.allowFilter", "true"});
    trunk = commits(3);
    for (const char* name : {"wanted", "unwanted"}) {
      repo.git({"switch", "-qc", name, trunk[0]});
      sides[name] = commits(2);
    }
    repo.git({"tag", "-am", "Unwanted", "v9"});
    repo.git({"switch", "-q", "main"});
  }

  void expect_no_unwanted_files() const {
    EXPECT_FALSE(mirror.history().has(sides.at("unwanted")[0]));
    const std::string file = repo.git({"rev-parse", "unwanted:n"});
    const fs::path index = mirror.directory() / "commits.git";
    EXPECT_FALSE(
        git_output(fs::exists(index) ? index : mirror.directory(), {"cat-file", "-e", file}));
  }

  static constexpr const char* kUrl = "https://127.0.0.1:1/project.git";
  Variables variables;
  Mirror mirror = mirror_of(kUrl);
  std::vector<std::string> trunk;
  std::map<std::string, std::vector<std::string>> sides;
};

TEST_F(GitServer, ANameFetchesOnlyItsOwnHistory) {
  repo.git({"tag", "-am", "One", "v1", trunk[0]});
  EXPECT_EQ(mirror.resolve(trunk[1].substr(0, 7)), trunk[1]);
  EXPECT_EQ(mirror.resolve("v1"), trunk[0]);
  EXPECT_EQ(mirror.resolve("HEAD~1"), trunk[1]);
  EXPECT_FALSE(fs::exists(mirror.directory() / "commits.git"));

  EXPECT_EQ(mirror.resolve(sides["wanted"][0].substr(0, 7)), sides["wanted"][0]);
  EXPECT_EQ(mirror.resolve("wanted"), sides["wanted"][1]);
  EXPECT_TRUE(git_output(mirror.directory(), {"show", sides["wanted"][0] + ":n"}));
  EXPECT_TRUE(mirror.is_on_a_branch_or_tag(sides["wanted"][0]));
  for (const std::string& name :
       {std::string("nowhere"), std::string(7, '0'), std::string(40, '1')}) {
    EXPECT_THAT(error_of([&] { mirror.resolve(name); }), HasSubstr("has no commit"));
  }
  expect_no_unwanted_files();

  repo.git({"branch", "-D", "wanted"});
  EXPECT_FALSE(mirror.is_on_a_branch_or_tag(sides["wanted"][0]));
}

TEST_F(GitServer, AShallowCloneIsFilledInWithoutTheOtherBranches) {
  const Mirror through_clone = mirror_of(clone("--depth=1"));
  EXPECT_EQ(through_clone.resolve(trunk[0].substr(0, 7)), trunk[0]);
  EXPECT_EQ(through_clone.resolve("HEAD~1"), trunk[1]);
  expect_no_unwanted_files();
}

// Each is an object of the second commit.
class DamagedGit : public Git, public ::testing::WithParamInterface<const char*> {};

TEST_P(DamagedGit, AnAbsentObjectStopsOnlyTheCommitsThatNeedIt) {
  const std::vector<std::string> shas = commits(5);
  repo.git({"tag", "-am", "One", "v1", shas[3]});
  const std::string lost = repo.git({"rev-parse", shas[1] + GetParam()});
  const fs::path file = repo.path() / ".git/objects" / lost.substr(0, 2) / lost.substr(2);
  fs::rename(file, scratch / "lost");

  for (const std::string& url : {repo.url(), repo.path().string()}) {
    fs::remove_all(scratch / "mirror.git");
    const Mirror mirror = mirror_of(url);
    const std::string tip = commits(1)[0];
    EXPECT_EQ(mirror.resolve("HEAD"), tip);
    EXPECT_EQ(mirror.resolve(shas[2].substr(0, 7)), shas[2]);
    mirror.deepen(tip);
    EXPECT_EQ(git_output(mirror.directory(), {"show", shas[2] + ":n"}), "3");
    EXPECT_EQ(git_output(mirror.directory(), {"describe", "--abbrev=0", tip}), "v1");
    EXPECT_FALSE(lacks_files_of(mirror.directory(), tip));
    const std::string next = commits(1)[0];
    EXPECT_EQ(mirror.fetch_branch("main"), next);
  }

  const Mirror mirror = mirror_of(repo.path());
  EXPECT_TRUE(lost == shas[1] ? !mirror.obtain(lost) : lacks_files_of(mirror.directory(), shas[1]));
  fs::rename(scratch / "lost", file);
  mirror.require(shas[1]);
  EXPECT_EQ(git_output(mirror.directory(), {"show", shas[1] + ":n"}), "2");
}

INSTANTIATE_TEST_SUITE_P(BlobTreeAndCommit, DamagedGit, ::testing::Values(":n", "^{tree}", ""));

TEST_F(Git, ManyUsersShareAMirror) {
  const std::vector<std::string> shas = commits(6);
  std::vector<std::future<bool>> fetches;
  fetches.reserve(shas.size());
  for (const std::string& sha : shas) {
    fetches.push_back(
        std::async(std::launch::async, [&] { return mirror_of(repo.url()).obtain(sha); }));
  }
  for (auto& fetch : fetches) EXPECT_TRUE(fetch.get());
}

TEST_F(Git, ALockThatACrashLeftIsClearedForTheNextTry) {
  const std::vector<std::string> shas = commits(2);
  const Mirror mirror = mirror_of(repo.url());
  mirror.require(shas[0]);
  const fs::path lock = scratch.write("mirror.git/refs/fetched/last.lock", "");
  fs::last_write_time(lock, fs::file_time_type::clock::now() - 1h);
  error_of([&] { mirror.require(shas[1]); }, Error::Kind::TryAgain);
  EXPECT_TRUE(mirror.obtain(repo.commit()));
}

TEST(GitUrl, ASubmodulesUrlMayBeRelative) {
  EXPECT_EQ(submodule_url("https://h/a/b.git", "../c.git"), "https://h/a/c.git");
  EXPECT_EQ(submodule_url("https://h/a/b/", "./c"), "https://h/a/b/c");
  EXPECT_EQ(submodule_url("https://h/a/b", "../../../../c"), "https://h/c");
  EXPECT_EQ(submodule_url("git@h:a/b.git", "../../c/d.git"), "git@h:c/d.git");
  EXPECT_EQ(submodule_url("/a/b", "../c"), "/a/c");
  EXPECT_EQ(submodule_url("/a/b", "https://h/c"), "https://h/c");
}

TEST(GitUrl, APublicUrlHasNoCredentials) {
  EXPECT_EQ(public_url("https://me:p@ss@h/a@b"), "https://h/a@b");
  EXPECT_EQ(public_url("git@h:a/b"), "git@h:a/b");
}

}  // namespace
}  // namespace perfsheriff::git
