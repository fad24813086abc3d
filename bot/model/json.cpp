// The JSON form of the model's structs, which implements core/base/codec.h for them. The member
// names listed here are stored, so a renamed member keeps its key with PERFSHERIFF_STORED_AS.

#include "bot/model/case.h"
#include "bot/model/command.h"
#include "bot/model/lookup.h"
#include "bot/model/signal.h"
#include "bot/model/task.h"
#include "core/base/json_fields.h"

namespace perfsheriff {

PERFSHERIFF_FIELDS_ELSEWHERE(CodeComparison)
PERFSHERIFF_FIELDS_ELSEWHERE(LaunchSettings)
PERFSHERIFF_FIELDS_ELSEWHERE(Measurement)
PERFSHERIFF_FIELDS_ELSEWHERE(Recipe)
PERFSHERIFF_FIELDS_ELSEWHERE(Revision)
PERFSHERIFF_FIELDS_ELSEWHERE(Workload)

PERFSHERIFF_FIELDS(Commit, sha, subject, author_name, author_email, time)
PERFSHERIFF_FIELDS(Aliases, identity, renamed_from)
PERFSHERIFF_FIELDS(SeriesKey, testbed, suite, cell, name, metric, aliases)
PERFSHERIFF_FIELDS(Series, key, unit, better, selector)
PERFSHERIFF_FIELDS(Nightly, id, revision, position, seen_at, on_branch)
PERFSHERIFF_STORED_AS(DismissedAlert, {"points_to_ignore", "patience"})
PERFSHERIFF_FIELDS(DismissedAlert, position, before, after, points_to_ignore)
PERFSHERIFF_STORED_AS(DetectorState, {"dismissed_alert", "doubt"})
// `baseline` is a column of its own.
PERFSHERIFF_FIELDS_EXCEPT(DetectorState, (baseline), explained, dismissed_alert, runs_whole_suite)
PERFSHERIFF_FIELDS(Interval, low, high)
PERFSHERIFF_FIELDS(Comparison, series, verdict, reason, status_before, status_after, before, after,
                   change, interval, exact, rounds)
PERFSHERIFF_FIELDS(FactChange, name, before, after)
PERFSHERIFF_FIELDS(Caller, name, binary, source, alone)
PERFSHERIFF_FIELDS(ProfileChange, name, shapes, calls_before, calls_after, before, after, activity,
                   binary, source, launch_before, launch_after, name_before, caller)
PERFSHERIFF_FIELDS(CallNodeChange, name, depth, before, after)
PERFSHERIFF_FIELDS(GpuTime, kernels, copies, idle)
PERFSHERIFF_FIELDS(ProfileDifference, suite, cell, changes, total_before, total_after, rounds,
                   scaled, failure, remark, call_tree, gpu_before, gpu_after)
PERFSHERIFF_FIELDS(Signal, series, kind, threshold, worse, before, after, noise, rerun, cause,
                   commit, remains, fix)

PERFSHERIFF_FIELDS(Culprit, commits, parent, repository, repository_url, via, before, after,
                   effects, confidence, benchmark_files, pin_update, named_by)
PERFSHERIFF_FIELDS(BuildDifference, revision, effects, inputs)
PERFSHERIFF_FIELDS(BuildHistory, steady_builds, varies)
PERFSHERIFF_FIELDS(Effort, builds, runs, time, failed_builds)
PERFSHERIFF_FIELDS(VersionStep, before, after, effects, commits, packages, skipped, confidence,
                   verdict, reason, culprits)
PERFSHERIFF_FIELDS(Probe, revision, subject, status, values, failure)
PERFSHERIFF_FIELDS(ProbedSeries, series, probes)
PERFSHERIFF_FIELDS(Bisection, verdict, reason, culprits, benchmark_changes, unexplained, commits,
                   narrowed_good, narrowed_bad, narrowed_commits, versions, version_steps, effort,
                   probed, probes, undone, dependency, unstable_build, ends, same_code,
                   stopped_early, also_probed)

PERFSHERIFF_FIELDS(SuiteCell, recipe, workload, sources, runs)
PERFSHERIFF_FIELDS(SeriesThreshold, series, threshold)
PERFSHERIFF_FIELDS(SeriesFilter, targets, tests, threshold, geomean_threshold)
PERFSHERIFF_FIELDS(MeasureRequest, revision, anchor, trial)
PERFSHERIFF_STORED_AS(ProfileRequest, {"filter", "focus"})
PERFSHERIFF_FIELDS(ProfileRequest, before, after, filter)
PERFSHERIFF_FIELDS(ObservedChange, series, threshold, change)
PERFSHERIFF_FIELDS(CodeRequest, before, after, changes, tests_layout)
PERFSHERIFF_FIELDS(LayoutTest, outcome, layouts, change, spread, reason)
PERFSHERIFF_FIELDS(CodeFinding, comparison, layout, spent)
PERFSHERIFF_STORED_AS(CompareRequest, {"filter", "focus"})
PERFSHERIFF_FIELDS(CompareRequest, before, after, filter, explains, nightly_levels, shares_builds)
PERFSHERIFF_STORED_AS(BisectRequest, {"filter", "focus"}, {"expects_fix", "seeks_repair"})
PERFSHERIFF_FIELDS(BisectRequest, good, bad, filter, confidence, build_cost, run_cost, expects_fix,
                   first, continues, history, settings)
PERFSHERIFF_FIELDS(Reading, series, status, value, spread, reason, anchor)
PERFSHERIFF_FIELDS(CellFailure, suite, cell, at_build, status, reason, log, discarded)
PERFSHERIFF_FIELDS(CellCost, suite, cell, build, run, disturbance)
PERFSHERIFF_FIELDS(MeasureAnswer, readings, failures, fingerprint, canaries, commit, costs)
PERFSHERIFF_FIELDS(CompareAnswer, rows, failures, fingerprint, effort, versions, warnings,
                   same_code)
PERFSHERIFF_FIELDS(ProfileAnswer, differences)

PERFSHERIFF_FIELDS(BuildPart, kind, name, url)
PERFSHERIFF_FIELDS(MergeBasePaths, to_good, to_bad, url, shallow)
PERFSHERIFF_FIELDS(MergeBaseQuestion, part, good, bad)
PERFSHERIFF_FIELDS(PinChange, part, before, after, file)
PERFSHERIFF_FIELDS(CommitDiff, parents, paths, bumps, undone_by, unfetched, only_bumps)
PERFSHERIFF_FIELDS(CommitDiffQuestion, part, before, after, until)
PERFSHERIFF_FIELDS(ChangedPaths, by_commit)
PERFSHERIFF_FIELDS(ChangedPathsQuestion, part, good, bad)

PERFSHERIFF_FIELDS(PlacedRevision, revision, position)
PERFSHERIFF_FIELDS(Poll, tip, orphaned, merge_base, wanted)
PERFSHERIFF_FIELDS(PollQuestion, known, wanted)
PERFSHERIFF_FIELDS(VersionsQuestion, first, last)
PERFSHERIFF_FIELDS(OriginQuestion, published)
PERFSHERIFF_FIELDS(RevertedQuestion, commit, repository, repository_url)
PERFSHERIFF_FIELDS(RevertedQuestion::Answer, original, parent)
PERFSHERIFF_STORED_AS(ChangeFacts, {"reverted", "original"})
PERFSHERIFF_FIELDS(ChangeFacts, reverted, parent, paths, patch, inverse_patch, position,
                   picked_from)
PERFSHERIFF_FIELDS(ChangeQuestion, commit, repository, repository_url, landed)
PERFSHERIFF_FIELDS(People, author, others, pull_request, pull_request_url, pull_request_head)
PERFSHERIFF_FIELDS(PeopleQuestion, commit, repository_url)

PERFSHERIFF_FIELDS(UnmeasuredCell, suite, cell, reason)
PERFSHERIFF_FIELDS(Reverted, commit, parent, people, effects)
PERFSHERIFF_FIELDS(LatestNightly, revision, rows, affected)
PERFSHERIFF_FIELDS(ChartPoint, label, value)
PERFSHERIFF_FIELDS(Chart, series_id, series, points)
PERFSHERIFF_FIELDS(Explanation, stage, spent, warnings, unmeasured, versions, profiles, code,
                   awaits_layout_test, reverted, latest, chart, testbeds)
PERFSHERIFF_FIELDS(TimelineEntry, time, text)
PERFSHERIFF_FIELDS(Fix, revision, commit)
PERFSHERIFF_FIELDS(RevertTest, case_id, task, rows)
PERFSHERIFF_STORED_AS(FixCheck, {"compared", "levels"})
PERFSHERIFF_FIELDS(FixCheck, stage, task, testbed, nightly, compared, reverted)
PERFSHERIFF_STORED_AS(FixClaim, {"noticed_at", "heard_at"})
PERFSHERIFF_FIELDS(FixClaim, stage, who, closed_at, noticed_at)
PERFSHERIFF_FIELDS(Waiver, who, reason, time, sizes, partial, by_closing, head, any_size)
PERFSHERIFF_FIELDS(Stall, no_builds, since, problem)
PERFSHERIFF_FIELDS_EXCEPT(IssueRef, (closed), number, url, repo)
PERFSHERIFF_FIELDS(RelatedCase, id, issue)
PERFSHERIFF_FIELDS(Duplicate, source, commit, regressions)
PERFSHERIFF_FIELDS(OriginalIssue, number, url, branch, commit, same_diff, state, waived_by,
                   waiver_reason, fixed_by)
PERFSHERIFF_FIELDS(OriginalIssueQuestion, commits, patch, known)
PERFSHERIFF_STORED_AS(Case, {"compared_all_series", "swept"})
// `id` and `issue` are columns of their own, `related` comes from a query, and `whole_suite` is the
// table `case_rows`.
PERFSHERIFF_FIELDS_EXCEPT(Case, (id, issue, related, whole_suite), key, state, dismissal, reason,
                          raised_at, testbed, base, affected, signals, bisection, culprit, people,
                          explanation, fingerprint, machine_changes, run_url, timeline, cc,
                          compared_all_series, change, revert_tests, booked, fix, check, claim,
                          waiver, stall, duplicate_of, duplicates, original, filed)

PERFSHERIFF_CODEC(std::vector<Measurement>)
PERFSHERIFF_CODEC(std::vector<SuiteCell>)
PERFSHERIFF_CODEC(DetectorState)
PERFSHERIFF_CODEC(MeasureRequest)
PERFSHERIFF_CODEC(CompareRequest)
PERFSHERIFF_CODEC(BisectRequest)
PERFSHERIFF_CODEC(ProfileRequest)
PERFSHERIFF_CODEC(ProfileAnswer)
PERFSHERIFF_CODEC(CodeRequest)
PERFSHERIFF_CODEC(CodeFinding)
PERFSHERIFF_CODEC(MeasureAnswer)
PERFSHERIFF_CODEC(CompareAnswer)
PERFSHERIFF_CODEC(Bisection)
PERFSHERIFF_CODEC(MergeBasePaths)
PERFSHERIFF_CODEC(MergeBaseQuestion)
PERFSHERIFF_CODEC(CommitDiff)
PERFSHERIFF_CODEC(CommitDiffQuestion)
PERFSHERIFF_CODEC(ChangedPaths)
PERFSHERIFF_CODEC(ChangedPathsQuestion)
PERFSHERIFF_CODEC(Poll)
PERFSHERIFF_CODEC(PollQuestion)
PERFSHERIFF_CODEC(VersionsQuestion)
PERFSHERIFF_CODEC(VersionsQuestion::Answer)
PERFSHERIFF_CODEC(OriginQuestion)
PERFSHERIFF_CODEC(RevertedQuestion)
PERFSHERIFF_CODEC(RevertedQuestion::Answer)
PERFSHERIFF_CODEC(ChangeFacts)
PERFSHERIFF_CODEC(ChangeQuestion)
PERFSHERIFF_CODEC(People)
PERFSHERIFF_CODEC(PeopleQuestion)
PERFSHERIFF_CODEC(Waiver)
PERFSHERIFF_CODEC(Case)
PERFSHERIFF_CODEC(OriginalIssueQuestion)
PERFSHERIFF_CODEC(OriginalIssueQuestion::Answer)

PERFSHERIFF_FIELDS(Comment, repo, thread, id, author, written_at, text)
PERFSHERIFF_STORED_AS(CommandRequest, {"comment", "remark"})
// `id` and `reply_id` are columns of their own.
PERFSHERIFF_FIELDS_EXCEPT(CommandRequest, (id, reply_id), state, comment, lines, case_id,
                          on_pull_request, answers, fault, task, progress, progress_shown_at,
                          pull_check)

PERFSHERIFF_FIELDS(PollCursor, newest, seen)
PERFSHERIFF_FIELDS(PollCursors, first_start, by_repo)
PERFSHERIFF_FIELDS(OwnIssue, number, key, range)
PERFSHERIFF_STORED_AS(CommentPoll, {"cursors", "bookmarks"}, {"comments", "remarks"},
                      {"closed_or_reopened", "moved_by_hand"})
PERFSHERIFF_FIELDS(CommentPoll, cursors, comments, closed_or_reopened, open_issues)
PERFSHERIFF_STORED_AS(CommentPollQuestion, {"cursors", "bookmarks"})
PERFSHERIFF_FIELDS(CommentPollQuestion, cursors)
PERFSHERIFF_FIELDS(ManualStateChange, open, who, completed, closed_at)
PERFSHERIFF_FIELDS(ManualStateChangeQuestion, issue)
PERFSHERIFF_FIELDS(ReopenedQuestion, issue)
PERFSHERIFF_FIELDS(PermissionCheck, may_write, ours, on_pull_request)
PERFSHERIFF_STORED_AS(PermissionQuestion, {"comment", "remark"})
PERFSHERIFF_FIELDS(PermissionQuestion, comment, on_a_case)
PERFSHERIFF_FIELDS(PullFacts, head, base_branch, merge_commit, from_fork, pushed_since)
PERFSHERIFF_FIELDS(PullQuestion, number, since)
PERFSHERIFF_FIELDS(NamedRevision, revision, committed_at, foreign, on_branch, merge_base, descends)
PERFSHERIFF_FIELDS(RevisionQuestion, name, branch, ancestor, pull_request)

PERFSHERIFF_CODEC(CommandRequest)
PERFSHERIFF_CODEC(PollCursors)
PERFSHERIFF_CODEC(CommentPoll)
PERFSHERIFF_CODEC(CommentPollQuestion)
PERFSHERIFF_CODEC(std::optional<ManualStateChange>)
PERFSHERIFF_CODEC(ManualStateChangeQuestion)
PERFSHERIFF_CODEC(ReopenedQuestion)
PERFSHERIFF_CODEC(ReopenedQuestion::Answer)
PERFSHERIFF_CODEC(PermissionCheck)
PERFSHERIFF_CODEC(PermissionQuestion)
PERFSHERIFF_CODEC(PullFacts)
PERFSHERIFF_CODEC(PullQuestion)
PERFSHERIFF_CODEC(NamedRevision)
PERFSHERIFF_CODEC(RevisionQuestion)

}  // namespace perfsheriff
