#include "bot/domain/order.h"
#include "bot/domain/threads.h"
#include "core/base/json_fields.h"

namespace perfsheriff {

PERFSHERIFF_FIELDS_ELSEWHERE(Revision)

PERFSHERIFF_FIELDS(Remark, repo, thread, id, author, written_at, text)
PERFSHERIFF_FIELDS(CommitCheck, sha, state, description, partial)
// Its id and its reply's are columns of their own.
PERFSHERIFF_FIELDS(Order, state, remark, lines, case_id, on_pull_request, answers, fault, task,
                   progress, progress_shown_at, check, compared)

PERFSHERIFF_FIELDS(Bookmark, newest, seen)
PERFSHERIFF_FIELDS(Bookmarks, first_start, by_repo)
PERFSHERIFF_FIELDS(OwnIssue, number, key, range)
PERFSHERIFF_FIELDS(ThreadNews, bookmarks, remarks, moved_by_hand, open_issues)
PERFSHERIFF_FIELDS(NewsQuestion, bookmarks)
PERFSHERIFF_FIELDS(HandMove, open, who, completed, closed_at)
PERFSHERIFF_FIELDS(HandMoveQuestion, issue)
PERFSHERIFF_FIELDS(ReopenedQuestion, issue)
PERFSHERIFF_FIELDS(Vetting, may_write, ours, on_pull_request)
PERFSHERIFF_FIELDS(VettingQuestion, remark, on_a_case)
PERFSHERIFF_FIELDS(PullFacts, head, base_branch, merge_commit, from_fork, pushed_since)
PERFSHERIFF_FIELDS(PullQuestion, number, since)
PERFSHERIFF_FIELDS(NamedRevision, revision, committed_at, foreign, on_branch, merge_base, descends)
PERFSHERIFF_FIELDS(RevisionQuestion, name, branch, ancestor, pull_request)

PERFSHERIFF_CODEC(Order)
PERFSHERIFF_CODEC(Bookmarks)
PERFSHERIFF_CODEC(ThreadNews)
PERFSHERIFF_CODEC(NewsQuestion)
PERFSHERIFF_CODEC(std::optional<HandMove>)
PERFSHERIFF_CODEC(HandMoveQuestion)
PERFSHERIFF_CODEC(ReopenedQuestion)
PERFSHERIFF_CODEC(ReopenedQuestion::Answer)
PERFSHERIFF_CODEC(Vetting)
PERFSHERIFF_CODEC(VettingQuestion)
PERFSHERIFF_CODEC(PullFacts)
PERFSHERIFF_CODEC(PullQuestion)
PERFSHERIFF_CODEC(NamedRevision)
PERFSHERIFF_CODEC(RevisionQuestion)

}  // namespace perfsheriff
