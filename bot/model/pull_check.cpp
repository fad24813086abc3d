// A check's result, and the JSON form of its structs. The member names listed here are stored, in
// the store and in comments on GitHub, so they must not be renamed.

#include "bot/model/pull_check.h"

#include "core/base/json_fields.h"

namespace perfsheriff {

CheckResult result_of(const PullCheck& check) {
  using State = PullCheck::State;
  if (check.state == State::Failed || check.state == State::Cancelled) return CheckResult::Error;
  if (check.state != State::Done) return CheckResult::Pending;
  CheckResult result = CheckResult::Success;
  for (const Objection& objection : check.objections) {
    if (!objection.is_open()) continue;
    if (objection.kind != Objection::Kind::NotRun) return CheckResult::Failure;
    result = CheckResult::Error;
  }
  return result;
}

PERFSHERIFF_FIELDS_ELSEWHERE(Comparison)
PERFSHERIFF_FIELDS_ELSEWHERE(Waiver)

PERFSHERIFF_FIELDS(Objection, kind, row, threshold, excuse)
PERFSHERIFF_FIELDS(Selection, tests, suite, testbed, variant)
// The store fills in the members that are left out.
PERFSHERIFF_FIELDS_EXCEPT(PullCheck, (id, comment_id, superseded), pull_request, scope, head,
                          base_branch, base, foreign, selection, started_at, requests, cc,
                          job_budget, polled, state, comparisons, layout_tests, progress, reason,
                          cancelled_by_hand, objections, counts, details, noteworthy, waiver,
                          queued_head)
PERFSHERIFF_FIELDS(PullState, number, head, base_branch, open, draft, from_fork, labels, updated_at)
PERFSHERIFF_FIELDS(PullStateQuestion, number)
PERFSHERIFF_FIELDS(OpenPullsQuestion, pages)
PERFSHERIFF_FIELDS(RecordedChecksQuestion, pull_request)
PERFSHERIFF_FIELDS(MergeGroup, pull_request, head, base, base_branch, ended)
PERFSHERIFF_FIELDS(MergeQueueQuestion, branch)

PERFSHERIFF_CODEC(PullCheck)
PERFSHERIFF_CODEC(PullState)
PERFSHERIFF_CODEC(PullStateQuestion)
PERFSHERIFF_CODEC(OpenPullsQuestion)
PERFSHERIFF_CODEC(OpenPullsQuestion::Answer)
PERFSHERIFF_CODEC(RecordedChecksQuestion)
PERFSHERIFF_CODEC(RecordedChecksQuestion::Answer)
PERFSHERIFF_CODEC(MergeGroup)
PERFSHERIFF_CODEC(MergeQueueQuestion)
PERFSHERIFF_CODEC(MergeQueueQuestion::Answer)

}  // namespace perfsheriff
