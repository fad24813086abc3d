// A `/perf` command request and its reply, and the lookups (bot/model/lookup.h) about the comments,
// issues, pull requests and revisions that commands involve. bot/commands carries requests out.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/series.h"
#include "core/base/error.h"
#include "core/model/build.h"

namespace perfsheriff {

// A comment, as it was before any edit.
struct Comment {
  std::string repo;         // Empty if it comes from a terminal.
  std::int64_t thread = 0;  // The number of its issue or pull request.
  std::int64_t id = 0;
  std::string author;  // A login, without "@".
  Time written_at;
  std::string text;
};

// The `/perf` lines of one comment. They are carried out in order, and answered in one reply.
struct CommandRequest {
  enum class State {
    Received,  // The permission check has not answered yet.
    Working,   // Carrying out the first line that has no answer.
    Done,
    Refused,  // The author was told why.
    Ignored,
  };

  Id id = 0;
  State state = State::Received;
  Comment comment;  // Without its text. Only `lines` is kept.
  std::vector<std::string> lines;
  Id case_id = 0;  // Set if the comment is on a case's issue.
  bool on_pull_request = false;

  std::vector<std::string> answers;  // Markdown, one for each line that is done.
  std::optional<Error::Kind> fault;  // Set if a line could not be carried out.
  Id task = 0;                       // The current line's task, once it has one.
  std::string progress;              // The current line's progress, in Markdown.
  std::optional<Time> progress_shown_at;
  Id pull_check = 0;  // The check that the current line waits for, if any.

  std::int64_t reply_id = 0;  // GitHub's id of the reply, once the outbox has posted it.

  bool from_terminal() const { return comment.repo.empty(); }
};

constexpr auto names_of(CommandRequest::State) {
  return names("heard", "working", "done", "refused", "ignored");
}

// How far one repository's comments have been read.
struct PollCursor {
  Time newest;                        // By GitHub's clock.
  std::map<std::int64_t, Time> seen;  // The comments that the next poll will list again.
};

struct PollCursors {
  Time first_start;  // Commands that were written before this are never carried out.
  std::map<std::string, PollCursor> by_repo;
};

// An open issue that has this project's hidden marker.
struct OwnIssue {
  std::int64_t number = 0;
  std::string key;                 // As Case::key.
  std::vector<std::string> range;  // The commits of its case's two nightlies, if it names them.
};

// What has happened on issues and pull requests since the last poll.
struct CommentPoll {
  // Where the next poll starts.
  PollCursors cursors;
  std::vector<Comment> comments;  // Oldest first, without edited comments and those of bots.
  // Issues that a person seems to have closed or reopened.
  std::vector<std::int64_t> closed_or_reopened;
  std::vector<OwnIssue> open_issues;
};

// What have people said and done since the last poll?
struct CommentPollQuestion {
  static constexpr const char* kKind = "news";
  using Answer = CommentPoll;

  PollCursors cursors;
};

// A person has closed or reopened one of the bot's issues.
struct ManualStateChange {
  bool open = false;
  std::string who;         // Who closed it, if GitHub says.
  bool completed = false;  // If false, it was closed as not planned or without a reason.
  Time closed_at;
};

// Has a person closed or reopened this issue since the bot last updated it?
struct ManualStateChangeQuestion {
  static constexpr const char* kKind = "hand_move";
  using Answer = std::optional<ManualStateChange>;

  std::int64_t issue = 0;
};

// Is this issue open because somebody has reopened it?
struct ReopenedQuestion {
  static constexpr const char* kKind = "reopened";
  using Answer = bool;

  std::int64_t issue = 0;
};

struct PermissionCheck {
  // The author has write access.
  bool may_write = false;
  bool ours = false;  // This instance of the bot answers on the thread without being named.
  bool on_pull_request = false;
};

// May the comment's author give commands, and what kind of thread is the comment on?
struct PermissionQuestion {
  static constexpr const char* kKind = "vetting";
  using Answer = PermissionCheck;

  Comment comment;
  bool on_a_case = false;
};

struct PullFacts {
  std::string head;
  std::string base_branch;
  std::string merge_commit;  // Empty unless it is merged.
  bool from_fork = true;
  bool pushed_since = false;
};

// What is this pull request's head, and may it have been pushed to after `since`?
struct PullQuestion {
  static constexpr const char* kKind = "pull";
  using Answer = PullFacts;

  std::int64_t number = 0;
  Time since;
};

struct NamedRevision {
  Revision revision;
  Time committed_at;
  // No branch or tag of the project contains it. GitHub serves any fork's commits by SHA.
  bool foreign = true;
  bool on_branch = false;
  std::optional<Revision> merge_base;  // With RevisionQuestion::branch.
  bool descends = false;               // From RevisionQuestion::ancestor.
};

// Which commit does this name mean, and how does it relate to the branch?
struct RevisionQuestion {
  static constexpr const char* kKind = "revision";
  using Answer = NamedRevision;

  std::string name;
  std::string branch;
  std::string ancestor;
  std::int64_t pull_request = 0;  // The pull request whose ref reaches the commit, if any.
};

}  // namespace perfsheriff
