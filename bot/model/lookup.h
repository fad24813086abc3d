#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bot/model/task.h"
#include "core/base/codec.h"
#include "core/base/names.h"
#include "core/git/commit.h"
#include "core/model/build.h"

namespace perfsheriff {

struct Lookup {
  Id id = 0;
  Owner owner;
  std::string kind;
  std::string question;
  int attempts = 0;

  bool settled = false;
  std::optional<std::string> answer;  // Unset, once it is settled, if it failed for good.
  std::string failure;
  bool bad_input = false;
};

template <class Question>
Lookup make_lookup(Owner owner, const Question& question) {
  return {.owner = owner, .kind = Question::kKind, .question = encode(question)};
}

// Who answers which kind of question. An answerer may block, and throws Error.
using Answerers = std::map<std::string, std::function<std::string(const std::string& question)>>;

template <class Question, class Function>
void add_answerer(Answerers& answerers, Function function) {
  answerers[Question::kKind] = [function = std::move(function)](const std::string& question) {
    return encode<typename Question::Answer>(function(decode<Question>(question)));
  };
}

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

// One of the repositories that a build is made of.
struct BuildPart {
  enum class Kind { Project, Companion, Submodule };

  Kind kind = Kind::Project;
  std::string name;  // As Pin::name. Empty for the project.
  std::string url;   // Of a submodule, with no credentials.
};
constexpr auto names_of(BuildPart::Kind) { return names("project", "companion", "submodule"); }

// The ways from the merge base to both ends. Each starts with the base, and keeps to first parents
// where it can. Both are empty if the ends have no common ancestor.
struct MergeBasePaths {
  std::vector<Commit> to_good;  // The base alone, if `bad` descends from `good`.
  std::vector<Commit> to_bad;
  std::string url;       // The repository's, with no credentials.
  bool shallow = false;  // Whether history is cut off, so that a common ancestor may be missing.
};

// What lies between these commits?
struct MergeBaseQuestion {
  static constexpr const char* kKind = "fork";
  using Answer = MergeBasePaths;

  BuildPart part;
  std::string good;
  std::string bad;
};

// A part that goes from one commit to another.
struct PinChange {
  BuildPart part;
  std::string before;
  std::string after;
};

struct CommitDiff {
  std::vector<std::string> parents;  // Of the later commit.
  std::vector<std::string> paths;    // Of the files and submodules that differ, within the part.
  std::vector<PinChange> bumps;      // Of submodules.
  // The submodules that could not be fetched for one of the two commits, unlike for the other.
  std::vector<std::string> unfetched;
  // The first commit up to `until` that puts one of those files back as it was. Empty if none does.
  std::string undone_by;
};

// How do these commits differ?
struct CommitDiffQuestion {
  static constexpr const char* kKind = "difference";
  using Answer = CommitDiff;

  BuildPart part;
  std::string before;
  std::string after;
  std::string until;  // A later commit, to have Difference::undone_by looked for.
};

}  // namespace perfsheriff
