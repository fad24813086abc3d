// A lookup is a query to git or GitHub. Event handlers do no I/O, so they store the query, a worker
// thread answers it, and the answer arrives as a later event.
//
// Each kind of query is a "question" struct with a `kKind`, an `Answer` type and a JSON codec in
// bot/model/json.cpp. This file has the questions of nightlies, cases and bisections. Those of
// `/perf` commands are in bot/model/command.h. The `kKind` is stored with each lookup, so it may
// differ from the struct's name, and changing it needs a migration.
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
#include "core/model/build.h"

namespace perfsheriff {

// A stored question, and later its answer. Both are JSON.
struct Lookup {
  Id id = 0;
  Owner owner;
  std::string kind;
  std::string question;
  int attempts = 0;

  // Whether the lookup has been answered or has failed for good.
  bool settled = false;
  std::optional<std::string> answer;  // Unset if it failed.
  Failure failure;
};

template <class Question>
Lookup make_lookup(Owner owner, const Question& question) {
  return {.owner = owner, .kind = Question::kKind, .question = encode(question)};
}

// The function that answers each kind of question. It may block, and throws Error on failure.
using Answerers = std::map<std::string, std::function<std::string(const std::string& question)>>;

template <class Question, class Function>
void add_answerer(Answerers& answerers, Function function) {
  answerers[Question::kKind] = [function = std::move(function)](const std::string& question) {
    return encode<typename Question::Answer>(function(decode<Question>(question)));
  };
}

// A revision with its position on the branch.
struct PlacedRevision {
  Revision revision;          // With its companions' commits.
  std::int64_t position = 0;  // As Nightly::position.
};

// The state of the watched branch, or of the list of published versions.
struct Poll {
  PlacedRevision tip;
  // The known commits that are no ancestors of the tip, or the known versions that were withdrawn.
  std::vector<std::string> orphaned;
  // If the newest known commit is orphaned: its merge base with the tip, if there is one.
  std::optional<PlacedRevision> merge_base;
  std::vector<PlacedRevision> wanted;  // Those of PollQuestion::wanted that are on the branch.
};

// What is the newest build?
struct PollQuestion {
  static constexpr const char* kKind = "poll";
  using Answer = Poll;

  std::vector<std::string> known;   // The latest nightlies' commits or versions, newest first.
  std::vector<std::string> wanted;  // Earlier commits that are to be measured too.
};

// Which published versions lie from `first` to `last`, both included? The answer is oldest first,
// and is empty if the two are in the wrong order.
struct VersionsQuestion {
  static constexpr const char* kKind = "versions";
  using Answer = std::vector<PlacedRevision>;

  std::string first;
  std::string last;
};

// Which commit was this published version made from? The answer is that commit and its companions,
// as a build to compile. Its `commit` is empty if that cannot be determined.
struct OriginQuestion {
  static constexpr const char* kKind = "origin";
  using Answer = Revision;

  Revision published;  // Includes the commit that the version reported, if any.
};

// Which commit does this one revert, if any?
struct RevertedQuestion {
  static constexpr const char* kKind = "reverted";
  struct Answer {
    std::optional<Commit> original;
    std::string parent;  // The original's first parent.
  };

  std::string commit;
  std::string repository;  // As Culprit::repository.
  std::string repository_url;
};

// The facts that show whether one commit fixes, reverts or repeats another.
struct ChangeFacts {
  std::optional<Commit> reverted;  // The commit that it reverts, according to its message.
  std::string parent;              // The first parent of `reverted`.
  std::vector<std::string> paths;  // The changed files, sorted.
  // Hashes of the diff and of its inverse, like `git patch-id`. They leave out line numbers and
  // context, so a rebase does not change them.
  std::string patch;
  std::string inverse_patch;
  std::int64_t position = 0;  // The Nightly::position of ChangeQuestion::landed.
  // The commits that it was cherry-picked from, according to its message. Anybody can write that.
  std::vector<std::string> picked_from;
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
  std::string author;               // A login with its "@". Empty if it is unknown or a bot.
  std::vector<std::string> others;  // The pull request's author and approvers; code owners.
  std::optional<std::int64_t> pull_request;
  std::string pull_request_url;
  std::string pull_request_head;
};

// Who should be notified about this commit?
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

// The paths from the merge base to both ends of a range. Each starts with the merge base, and
// follows first parents where it can. Both are empty if the ends have no common ancestor.
struct MergeBasePaths {
  std::vector<Commit> to_good;  // Only the merge base, if `bad` descends from `good`.
  std::vector<Commit> to_bad;
  std::string url;       // The repository's, with no credentials.
  bool shallow = false;  // The history is cut off, so a common ancestor may be missing.
};

// What lies between these commits?
struct MergeBaseQuestion {
  static constexpr const char* kKind = "fork";
  using Answer = MergeBasePaths;

  BuildPart part;
  std::string good;
  std::string bad;
};

// A repository that moves from one commit to another.
struct PinChange {
  BuildPart part;
  std::string before;
  std::string after;
  std::string file;  // The submodule or the pin file that moves it, from the project's root.
};

// How two commits of one repository differ.
struct CommitDiff {
  std::vector<std::string> parents;  // Of the later commit.
  std::vector<std::string> paths;    // The files and submodules that differ.
  std::vector<PinChange> bumps;      // The submodules and pinned companions that were updated.
  bool only_bumps = false;           // Whether nothing else differs.
  // The submodules that could be fetched for only one of the two commits.
  std::vector<std::string> unfetched;
  // The first commit up to `until` that restores one of `paths`. Empty if there is none.
  std::string undone_by;
};

// How do these commits differ?
struct CommitDiffQuestion {
  static constexpr const char* kKind = "difference";
  using Answer = CommitDiff;

  BuildPart part;
  std::string before;
  std::string after;
  std::string until;  // If set, CommitDiff::undone_by is searched for up to this commit.
};

struct ChangedPaths {
  // For each commit after the good one, oldest first. Empty for one that changes very many files.
  std::vector<std::vector<std::string>> by_commit;
};

// Which files does each commit of this range change?
struct ChangedPathsQuestion {
  static constexpr const char* kKind = "changed_paths";
  using Answer = ChangedPaths;

  BuildPart part;
  std::string good;
  std::string bad;
};

}  // namespace perfsheriff
