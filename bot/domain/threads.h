// The lookups (bot/domain/lookup.h) about issues and pull requests, and about what orders name.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/domain/order.h"
#include "core/model/build.h"

namespace perfsheriff {

// How far one repository's comments have been read.
struct Bookmark {
  Time newest;                        // By GitHub's clock.
  std::map<std::int64_t, Time> seen;  // The comments that the next poll will list again.
};

struct Bookmarks {
  Time first_start;  // What was written earlier is never carried out.
  std::map<std::string, Bookmark> by_repo;
};

// An open issue that bears this project's marker.
struct OwnIssue {
  std::int64_t number = 0;
  std::string key;                 // As Case::key.
  std::vector<std::string> range;  // The commits of its case's two nightlies, if it names them.
};

struct ThreadNews {
  Bookmarks bookmarks;
  std::vector<Remark> remarks;              // Oldest first. No bot's, and none that was edited.
  std::vector<std::int64_t> moved_by_hand;  // Issues that seem closed or reopened by a person.
  std::vector<OwnIssue> open_issues;
};

// What have people said and done since the last poll?
struct NewsQuestion {
  static constexpr const char* kKind = "news";
  using Answer = ThreadNews;

  Bookmarks bookmarks;
};

struct HandMove {
  bool open = false;
  std::string who;         // Who closed it, if GitHub tells.
  bool completed = false;  // Else it was closed as not planned, or for no stated reason.
  Time closed_at;
};

// Has a person closed or reopened our issue since we last wrote it?
struct HandMoveQuestion {
  static constexpr const char* kKind = "hand_move";
  using Answer = std::optional<HandMove>;

  std::int64_t issue = 0;
};

// Is this issue open because somebody has reopened it?
struct ReopenedQuestion {
  static constexpr const char* kKind = "reopened";
  using Answer = bool;

  std::int64_t issue = 0;
};

struct Vetting {
  bool may_write = false;
  bool ours = false;  // Whether this instance answers there without being named.
  bool on_pull_request = false;
};

// May the author give orders, and on what thread were they given?
struct VettingQuestion {
  static constexpr const char* kKind = "vetting";
  using Answer = Vetting;

  Remark remark;
  bool on_a_case = false;
};

struct PullFacts {
  std::string head;
  std::string base_branch;
  std::string merge_commit;  // Empty unless it is merged.
  bool from_fork = true;
  bool pushed_since = false;
};

// What is this pull request's head, and may it have moved since then?
struct PullQuestion {
  static constexpr const char* kKind = "pull";
  using Answer = PullFacts;

  std::int64_t number = 0;
  Time since;
};

struct NamedRevision {
  Revision revision;
  Time committed_at;
  // Whether no branch or tag of the project holds it. GitHub serves any fork's commits by SHA.
  bool foreign = true;
  bool on_branch = false;
  std::optional<Revision> merge_base;  // With the branch.
  bool descends = false;               // From the question's ancestor.
};

// Which commit does a person mean, and where does it stand?
struct RevisionQuestion {
  static constexpr const char* kKind = "revision";
  using Answer = NamedRevision;

  std::string name;
  std::string branch;
  std::string ancestor;
  std::int64_t pull_request = 0;  // Whose ref leads to it, if any.
};

}  // namespace perfsheriff
