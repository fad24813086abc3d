// The lookups (bot/domain/lookup.h) that nightlies and cases make.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/git/commit.h"
#include "core/model/build.h"

namespace perfsheriff {

struct PlacedRevision {
  Revision revision;          // With its companions' commits.
  std::int64_t position = 0;  // As Nightly::position.
};

struct Poll {
  PlacedRevision tip;
  std::vector<std::string> orphaned;  // The known commits that the tip does not descend from, or
                                      // the known versions that are withdrawn.
  // If the newest known commit is orphaned: where its history and the tip's part, if anywhere.
  std::optional<PlacedRevision> merge_base;
  std::vector<PlacedRevision> wanted;  // Those of the question's that are on the branch.
};

// What is the newest build?
struct PollQuestion {
  static constexpr const char* kKind = "poll";
  using Answer = Poll;

  std::vector<std::string> known;   // The latest nightlies' commits or versions, newest first.
  std::vector<std::string> wanted;  // Earlier commits that are to be measured too.
};

// Which published versions lie from one to the other, both included, oldest first? The answer is
// empty if they are in the wrong order.
struct VersionsQuestion {
  static constexpr const char* kKind = "versions";
  using Answer = std::vector<PlacedRevision>;

  std::string first;
  std::string last;
};

// Which commit of the project was this published version made from? The answer is that commit as a
// build to compile, with its companions; its `commit` is empty if that cannot be known.
struct OriginQuestion {
  static constexpr const char* kKind = "origin";
  using Answer = Revision;

  Revision published;  // With the commit that it reported, if it did.
};

// Which commit does this one revert, if any?
struct RevertedQuestion {
  static constexpr const char* kKind = "reverted";
  struct Answer {
    std::optional<Commit> original;
    std::string parent;  // The original's first.
  };

  std::string commit;
  std::string repository;  // As Culprit::repository.
  std::string repository_url;
};

// What tells whether one commit fixes, undoes or repeats another.
struct ChangeFacts {
  std::optional<Commit> original;  // The commit that its message says it reverts,
  std::string parent;              // and that one's first parent.
  std::vector<std::string> paths;  // Sorted.
  // Hashes of its diff and of that diff turned round. They leave out line numbers and context, so
  // they outlast a rebase.
  std::string patch;
  std::string inverse_patch;
  std::int64_t position = 0;  // Of the question's `landed`, as Nightly::position.
};

// What does this commit change?
struct ChangeQuestion {
  static constexpr const char* kKind = "change";
  using Answer = ChangeFacts;

  std::string commit;
  std::string repository;  // As Culprit::repository.
  std::string repository_url;
  std::string landed;  // The project's commit with which it reached the branch.
};

struct People {
  std::string author;               // A login with its "@". Empty if none is known, or a bot's.
  std::vector<std::string> others;  // The pull request's author and approvers; code owners.
  std::optional<std::int64_t> pull_request;
  std::string pull_request_url;
};

// Who should hear of this commit?
struct PeopleQuestion {
  static constexpr const char* kKind = "people";
  using Answer = People;

  Commit commit;
  std::string repository_url;  // As Culprit::repository_url: empty for the project.
};

}  // namespace perfsheriff
