#include "bot/sources/git/git_source.h"

#include <cctype>
#include <cstdlib>

#include "bot/sources/git/mirrors.h"
#include "bot/sources/git/submodules.h"
#include "bot/sources/source.h"
#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"
#include "tests/support/repo.h"
#include "tests/support/variables.h"

namespace perfsheriff::sources {
namespace {

class GitSource : public ::testing::Test {
 protected:
  Poll poll(std::vector<std::string> known = {}) const {
    Answerers answerers;
    source->add_answerers(answerers);
    return decode<Poll>(answerers.at(PollQuestion::kKind)(encode(PollQuestion{std::move(known)})));
  }

  Job supplied(const Revision& revision) const {
    Job job{.builds = {{config.project.recipe, revision}}};
    source->supply(job);
    return job;
  }

  Scratch scratch;
  TestRepo repo{scratch / "repo"};
  Config config{.state_dir = scratch / "state", .project = {.repo = repo.path()}};
  std::unique_ptr<Source> source = make_git_source(config);
};

TEST_F(GitSource, PositionsGrowWithAncestryWhateverTheDates) {
  const std::string first = repo.commit({.time = 2'000'000'000});
  repo.git({"switch", "-qc", "side"});
  repo.commit({.time = 5});
  repo.git({"switch", "-q", "main"});
  const std::string merge = repo.merge({"side"});

  const std::vector<PlacedRevision> last = last_revisions(config, 5);
  ASSERT_EQ(last.size(), 2U);
  EXPECT_EQ(last[0].revision.commit, first);
  EXPECT_EQ(last[0].position, 1);
  EXPECT_EQ(last[1].position, 3);
  const Poll found = poll({first});
  EXPECT_EQ(found.tip.revision.commit, merge);
  EXPECT_EQ(found.tip.position, 3);
  EXPECT_THAT(found.orphaned, IsEmpty());
  EXPECT_FALSE(found.merge_base);
}

TEST_F(GitSource, AForcePushOrphansCommitsThatCanStillBeBuilt) {
  config.project.repo = repo.url();
  const std::string base = repo.commit();
  const std::string lost = repo.commit({.subject = "Lost"});
  poll();
  repo.git({"reset", "-q", "--hard", base});
  const std::string tip = repo.commit({.subject = "Rewritten"});
  repo.git({"reflog", "expire", "--expire=now", "--all"});
  repo.git({"gc", "-q", "--prune=now"});

  const Poll found = poll({lost, base});
  EXPECT_EQ(found.tip.revision.commit, tip);
  EXPECT_THAT(found.orphaned, ElementsAre(lost));
  EXPECT_EQ(found.merge_base.value().revision.commit, base);
  EXPECT_TRUE(git::History(supplied({.commit = lost}).repositories.at(0).path).has(lost));
}

TEST_F(GitSource, CompanionsGoByDateOrStayFixed) {
  TestRepo vision(scratch / "vision");
  const std::string oldest = vision.commit({.time = 1000});
  vision.git({"tag", "v1"});
  const std::string same_second = vision.commit({.time = 2000});
  vision.commit({.time = 2001});
  config.project.companions = {{"dated", vision.url()}, {"fixed", vision.path(), "v1"}};
  repo.commit({.time = 500});
  repo.commit({.time = 2000});

  EXPECT_THAT(resolve_revision(config, "HEAD^").revision.companions,
              ElementsAre(Pin{"dated", oldest}, Pin{"fixed", oldest}));
  const Revision tip = poll().tip.revision;
  EXPECT_THAT(tip.companions, ElementsAre(Pin{"dated", same_second}, Pin{"fixed", oldest}));
  const Job job = supplied(tip);
  ASSERT_EQ(job.repositories.size(), 3U);
  EXPECT_EQ(job.repositories[1].name, "dated");
  EXPECT_TRUE(git::History(job.repositories[1].path).has(same_second));
}

class PinnedCompanion : public GitSource {
 protected:
  PinnedCompanion() {
    config.project.companions = {{"triton", triton.url()}};
    config.project.recipe.pin_files = {{.companion = "triton", .file = "ci/pin.txt"}};
  }

  std::string pin(const std::string& text) {
    return repo.commit({.files = {{"ci/pin.txt", text}}});
  }

  // The commit that a job gets, or else why its build fails.
  std::string pinned_at(const Revision& revision) const {
    const Build build = supplied(revision).builds.at(0);
    EXPECT_EQ(key_of(build), key_of({config.project.recipe, revision}));
    const Revision& filled = build.revision;
    return filled.pin_failure.empty() ? filled.companions.at(0).commit : filled.pin_failure;
  }

  TestRepo triton{scratch / "triton"};
  std::string first = triton.commit();
  std::string second = triton.commit();
};

TEST_F(PinnedCompanion, TheFileMayBeSavedInManyWays) {
  triton.git({"tag", "-a", "-m", "Release", "v3.1", first});
  std::string utf16 = "\xff\xfe";
  for (const char letter : first + "\r\n") utf16 += {letter, '\0'};
  std::string upper = first;
  for (char& letter : upper) letter = static_cast<char>(std::toupper(letter));
  for (const std::string& text :
       {first.substr(0, 8) + "\n", first, "\xef\xbb\xbf" + first + "\r\n", utf16, upper,
        "# Keep in step\n\n " + first + " # 3.1\n", std::string("v3.1\n")}) {
    EXPECT_EQ(pinned_at({pin(text)}), first) << text;
  }
}

TEST_F(PinnedCompanion, APatternFindsThePinBehindLinksAndInSubmodules) {
  config.project.recipe.pin_files[0].pattern = R"(^triton==(\w+)$)";
  repo.commit({.files = {{"deps/real.txt", "numpy==2\r\ntriton==" + first + "\r\n"}}});
  fs::create_directory_symlink("deps", repo.path() / "ci");
  fs::create_symlink("../deps/real.txt", repo.path() / "deps/pin.txt");
  repo.git({"add", "ci", "deps"});
  EXPECT_EQ(pinned_at({repo.commit()}), first);

  TestRepo inner(scratch / "inner");
  config.project.recipe.pin_files[0].file = "lib/pin";
  repo.stage_submodule("lib", inner.path(),
                       inner.commit({.files = {{"pin", "triton==" + second}}}));
  EXPECT_EQ(pinned_at({repo.commit()}), second);
}

TEST_F(PinnedCompanion, PullRequestsRevertsAndOverridesGetTheirOwnCommit) {
  const std::string base = pin(first);
  repo.git({"switch", "-qc", "topic"});
  const std::string update = pin(second);
  const std::string head = repo.commit();
  const NamedRevision named = find_named_revision(config, {head, "main"});
  EXPECT_EQ(pinned_at(named.merge_base.value()), first);
  EXPECT_EQ(pinned_at(named.revision), second);
  EXPECT_EQ(pinned_at({.commit = head, .revert = update}), first);
  EXPECT_EQ(pinned_at({.commit = head, .revert = head}), second);
  EXPECT_EQ(pinned_at({.commit = base, .overlay = {head, {"ci/*"}}}), second);
  EXPECT_EQ(pinned_at({.commit = head, .companions = {{"triton", first}}}), first);
  EXPECT_THAT(companions_of_version(config, CompanionPins(config), {.version = "1.0"}, {}),
              ElementsAre(Pin{"triton", first}));
}

TEST_F(PinnedCompanion, AWrongPinFailsTheBuildWithItsPlaceAndCause) {
  const std::string bare = repo.commit();
  EXPECT_THAT(pinned_at({bare}), HasSubstr("ci/pin.txt at " + short_sha(bare) +
                                           ": the file that pins triton is missing"));
  EXPECT_THAT(error_of([&] { resolve_revision(config, bare); }), HasSubstr("is missing"));
  EXPECT_THAT(pinned_at({pin("\n")}), HasSubstr("names no commit"));
  EXPECT_THAT(pinned_at({pin("a\nb\n")}), HasSubstr("more than one line"));
  EXPECT_THAT(pinned_at({pin("--help")}), HasSubstr("neither a commit nor a tag"));
  EXPECT_THAT(pinned_at({pin("main")}), HasSubstr("not a branch"));
  EXPECT_THAT(pinned_at({pin(std::string(40, 'a'))}), HasSubstr("has no commit or tag"));
  config.project.recipe.pin_files[0].pattern = "^((a+)+)b";
  EXPECT_THAT(pinned_at({pin("c")}), HasSubstr("nothing matches the pattern"));
  EXPECT_THAT(pinned_at({pin(std::string(60, 'a'))}), HasSubstr("too much time"));
}

TEST_F(GitSource, ASubmodulesUnpushedCommitComesFromTheUsersClone) {
  TestRepo library(scratch / "library");
  library.commit();
  repo.git({"submodule", "--quiet", "add", library.url(), "lib"});
  repo.git({"-C", "lib", "commit", "-q", "--allow-empty", "-m", "Not pushed"});
  repo.git({"add", "lib"});

  const Job job = supplied({.commit = repo.commit()});
  ASSERT_EQ(job.submodules.size(), 1U);
  EXPECT_EQ(job.submodules[0].name, "lib");
  EXPECT_TRUE(
      git::History(job.submodules[0].path).has(repo.git({"-C", "lib", "rev-parse", "HEAD"})));
}

TEST_F(GitSource, ARepositoryFromElsewhereCannotNameALocalOneAsItsSubmodule) {
  TestRepo secret(scratch / "secret");
  const std::string hidden = secret.commit({.subject = "Private"});
  repo.stage_submodule("a", secret.path(), hidden);
  repo.stage_submodule("b", secret.url(), hidden);
  const std::string tip = repo.commit();
  // Its commit is in the mirror already, so this address is never tried.
  config.project.repo = "https://127.0.0.1/project.git";
  git::Mirror(project_mirror(config).directory(), {repo.path()}).require(tip);

  const Job job = supplied({.commit = tip});
  ASSERT_EQ(job.submodules.size(), 2U);
  for (const Repository& one : job.submodules) EXPECT_FALSE(git::History(one.path).has(hidden));
}

// ssh has no key, and git finds "https://github.com/acme/" in the scratch directory.
class SshSubmodules : public GitSource {
 protected:
  SshSubmodules() {
    variables.set("GIT_SSH_COMMAND",
                  "echo 'git@github.com: Permission denied (publickey).' >&2; exit 255; :");
    variables.set("GIT_ALLOW_PROTOCOL", "ssh:file");
    variables.set("GIT_CONFIG_COUNT", "1");
    variables.set("GIT_CONFIG_KEY_0", "url.file://" + scratch.path().string() + "/.insteadOf");
    variables.set("GIT_CONFIG_VALUE_0", "https://github.com/acme/");
  }

  Variables variables;
  TestRepo library{scratch / "library.git"};
  std::string pinned = library.commit();
};

TEST_F(SshSubmodules, AreFetchedOverHttps) {
  repo.stage_submodule("a", "git@github.com:acme/library.git", pinned);
  repo.stage_submodule("b", "ssh://git@github.com/acme/library", pinned);
  repo.stage_submodule("c", "git://github.com/acme/library.git", pinned);
  const std::string tip = repo.commit();
  EXPECT_THAT(probe_submodules(config, tip), IsEmpty());

  const Job job = supplied({.commit = tip});
  ASSERT_EQ(job.submodules.size(), 3U);
  for (const Repository& one : job.submodules) {
    EXPECT_TRUE(git::History(one.path).has(pinned)) << one.failure;
  }
}

TEST_F(SshSubmodules, OneThatIsPrivateIsNamedAndStopsNoOther) {
  repo.stage_submodule("docs", "git@github.com:acme/private.git", pinned);
  repo.stage_submodule("lib", "git@github.com:acme/library.git", pinned);
  const std::string tip = repo.commit();
  EXPECT_THAT(probe_submodules(config, tip), ElementsAre(HasSubstr("submodule docs stays empty")));
  EXPECT_FALSE(fs::exists(config.state_dir));

  const Job job = supplied({.commit = tip});
  ASSERT_EQ(job.submodules.size(), 2U);
  EXPECT_THAT(job.submodules[0].failure, HasSubstr("Permission denied (publickey)"));
  EXPECT_FALSE(job.submodules[0].failure_may_pass);
  EXPECT_EQ(job.submodules[1].failure, "");

  // A server that has worked before may work again.
  repo.stage_submodule("lib", "git@github.com:acme/library.git", library.commit());
  fs::remove_all(library.path());
  EXPECT_TRUE(supplied({.commit = repo.commit()}).submodules.at(1).failure_may_pass);

  config.project.recipe.submodules = {};
  EXPECT_THAT(probe_submodules(config, tip), IsEmpty());
  EXPECT_THAT(supplied({.commit = tip}).submodules, IsEmpty());
}

TEST(Submodules, AreSelectedByTheirPathByWhatHoldsThemOrByWhatTheyHold) {
  const std::vector<std::string> globs{"third_party/*lib", "vendor", "outer/inner"};
  for (const char* path :
       {"third_party/zlib", "third_party/zlib/nested", "vendor/a", "outer", "outer/inner"}) {
    EXPECT_TRUE(is_selected(globs, path)) << path;
  }
  for (const char* path : {"third_party/docs", "vendored", "outer/other", "out"}) {
    EXPECT_FALSE(is_selected(globs, path)) << path;
  }
}

TEST_F(GitSource, AProbeWritesNothing) {
  const std::string tip = repo.commit();
  EXPECT_EQ(probe_repositories(config), tip);
  config.project.companions = {{"vision", scratch / "absent"}};
  EXPECT_THAT(error_of([&] { probe_repositories(config); }),
              HasSubstr("absent: no such directory"));
  EXPECT_FALSE(fs::exists(config.state_dir));
}

TEST_F(GitSource, TheTokenIsOfferedToTheConfiguredServerAloneAndNeverStored) {
  const std::string token = "a-token-for-the-mirror";
  const fs::path stored = scratch / "stored";
  repo.git({"config", "credential.helper", "store --file " + stored.string()});
  // What git does when a server asks for a password and then accepts it.
  const auto offered_to = [&](const std::string& url) {
    ::setenv("GITHUB_TOKEN", token.c_str(), 1);
    const git::Remote remote = remote_at(config, url);
    ::unsetenv("GITHUB_TOKEN");
    const std::string login = "!said=$(echo url=" + url + " | git credential fill) && " +
                              R"(echo "$said" && echo "$said" | git credential approve)";
    const process::CommandResult result =
        git::run_git(repo.path(), {"-c", "alias.login=" + login, "login"}, remote.credential);
    return result.out.find("password=" + token) != std::string::npos;
  };
  EXPECT_TRUE(offered_to("https://github.com/a/b.git"));
  EXPECT_FALSE(offered_to("http://github.com/a/b.git"));
  EXPECT_FALSE(offered_to("https://github.com.example.invalid/a/b.git"));
  config.github = GitHubConfig{.api_url = "https://git.example.invalid/api/v3"};
  EXPECT_TRUE(offered_to("https://git.example.invalid/a/b.git"));
  EXPECT_FALSE(offered_to("https://github.com/a/b.git"));
  EXPECT_FALSE(fs::exists(stored));
}

}  // namespace
}  // namespace perfsheriff::sources
