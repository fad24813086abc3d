#include "core/git/history.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"
#include "tests/support/repo.h"

namespace perfsheriff::git {
namespace {

TEST(Reverts, AreFollowedInEachToolsWords) {
  const Scratch scratch;
  TestRepo repo(scratch / "repo");
  const auto commit = [&](const std::string& message) { return repo.commit({.subject = message}); };
  const std::string first = commit("Upgrade oneDNN (#11)");
  const std::string other = commit("Upgrade oneDNN again (#111)");
  repo.git({"checkout", "--quiet", "-b", "topic"});
  const std::string topic = commit("Tile the loop");
  repo.git({"checkout", "--quiet", "-b", "never-landed"});
  const std::string stray = commit("Stray");
  repo.git({"checkout", "--quiet", "main"});
  const std::string merge =
      repo.merge({"topic"}, {.subject = "Merge pull request #12 from a/topic"});

  const std::vector<std::pair<std::string, std::optional<std::string>>> messages{
      {"Undo it\n\nThis reverts commit " + topic + ".", topic},
      {"Undo it\n\nThis reverts commit " + merge + ", reversing\nchanges made to " + other, merge},
      {"Undo it\n\nThis reverts commit " + first.substr(0, 9) + " (Upgrade, 2023-12-01).", first},
      {"Revert \"Old title\"\n\nReverted https://example.invalid/a/b/pull/11 on behalf of x",
       first},
      {"Revert \"Old title\" (#14)\n\nReverts a/b#12", merge},
      {"Revert \"Upgrade oneDNN\" (#15)\n\nThis reverts commit " + stray + ".", first},
      {"Merge pull request #16 from a/revert-12-topic\n\nRevert \"Tiles\"", merge},
      {"Back out \"Upgrade oneDNN again (#111)\"", other},
      {"Undo both\n\nThis reverts commit " + first + ".\nThis reverts commit " + other + ".", {}},
      {"Undo it\n\nThis reverts commit " + stray + ".", {}},
      {"Undo it\n\nThis reverts commit 0123456789abcdef.", {}},
      {"Mend #11\n\nReverts nothing of #11, though this reverts commit messages", {}},
  };
  for (const auto& [message, original] : messages) {
    EXPECT_EQ(commit_reverted_by(repo.path(), commit(message)), original) << message;
  }
  EXPECT_EQ(commit_reverted_by(repo.path(), first), std::nullopt);
}

}  // namespace
}  // namespace perfsheriff::git
