#include "bot/domain/case.h"
#include "bot/domain/history.h"
#include "bot/domain/questions.h"
#include "bot/domain/task.h"
#include "bot/domain/watch.h"
#include "core/base/json_fields.h"

namespace perfsheriff {

PERFSHERIFF_FIELDS_ELSEWHERE(Measurement)
PERFSHERIFF_FIELDS_ELSEWHERE(Recipe)
PERFSHERIFF_FIELDS_ELSEWHERE(Revision)
PERFSHERIFF_FIELDS_ELSEWHERE(Workload)

PERFSHERIFF_FIELDS(Commit, sha, subject, author_name, author_email, time)
PERFSHERIFF_FIELDS(Aliases, identity, renamed_from)
PERFSHERIFF_FIELDS(SeriesKey, testbed, suite, cell, name, metric, aliases)
PERFSHERIFF_FIELDS(Series, key, unit, better, selector)
PERFSHERIFF_FIELDS(Nightly, id, revision, position, seen_at, on_branch)
PERFSHERIFF_FIELDS(Doubt, position, before, after, patience)
// Its baseline is a column of its own.
PERFSHERIFF_FIELDS(Watch, explained, doubt)
PERFSHERIFF_FIELDS(Interval, low, high)
PERFSHERIFF_FIELDS(Comparison, series, verdict, reason, status_before, status_after, before, after,
                   change, interval, exact, rounds)
PERFSHERIFF_FIELDS(FactChange, name, before, after)
PERFSHERIFF_FIELDS(ProfileChange, name, shapes, calls_before, calls_after, before, after)
PERFSHERIFF_FIELDS(ProfileDifference, suite, cell, changes, total_before, total_after, rounds,
                   scaled, failure)
PERFSHERIFF_FIELDS(Signal, series, kind, threshold, worse, before, after, noise, rerun, cause,
                   commit, remains, fix)

PERFSHERIFF_FIELDS(Culprit, commits, parent, repository, repository_url, via, before, after,
                   effects, confidence, benchmark_files)
PERFSHERIFF_FIELDS(BuildDifference, revision, effects, inputs)
PERFSHERIFF_FIELDS(BuildHistory, steady_builds, varies)
PERFSHERIFF_FIELDS(Effort, builds, runs, time, failed_builds)
PERFSHERIFF_FIELDS(VersionStep, before, after, effects, commits, packages, skipped, confidence,
                   verdict, reason, culprits)
PERFSHERIFF_FIELDS(Probe, revision, subject, status, values, failure)
PERFSHERIFF_FIELDS(Bisection, verdict, reason, culprits, benchmark_changes, unexplained, commits,
                   narrowed_good, narrowed_bad, narrowed_commits, versions, version_steps, effort,
                   probed, probes, undone, dependency, unstable_build, ends, same_code,
                   stopped_early)

PERFSHERIFF_FIELDS(Bench, recipe, workload, sources, runs)
PERFSHERIFF_FIELDS(Target, series, threshold)
PERFSHERIFF_FIELDS(Focus, targets, tests, threshold)
PERFSHERIFF_FIELDS(MeasureRequest, revision, anchor, trial)
PERFSHERIFF_FIELDS(ProfileRequest, before, after, focus)
PERFSHERIFF_FIELDS(CompareRequest, before, after, focus, explains, nightly_levels)
PERFSHERIFF_FIELDS(BisectRequest, good, bad, focus, confidence, build_cost, run_cost, seeks_repair,
                   first, continues, history, settings)
PERFSHERIFF_FIELDS(Reading, series, status, value, spread, reason, anchor)
PERFSHERIFF_FIELDS(BenchFailure, suite, cell, at_build, status, reason, log, discarded)
PERFSHERIFF_FIELDS(BenchCost, suite, cell, build, run, disturbance)
PERFSHERIFF_FIELDS(MeasureAnswer, readings, failures, fingerprint, canaries, commit, costs)
PERFSHERIFF_FIELDS(CompareAnswer, rows, failures, fingerprint, effort, versions, warnings,
                   same_code)
PERFSHERIFF_FIELDS(ProfileAnswer, differences)

PERFSHERIFF_FIELDS(Part, kind, name, url)
PERFSHERIFF_FIELDS(Fork, to_good, to_bad, url, shallow)
PERFSHERIFF_FIELDS(ForkQuestion, part, good, bad)
PERFSHERIFF_FIELDS(Move, part, before, after)
PERFSHERIFF_FIELDS(Difference, parents, paths, bumps, undone_by, unfetched)
PERFSHERIFF_FIELDS(DifferenceQuestion, part, before, after, until)

PERFSHERIFF_FIELDS(PlacedRevision, revision, position)
PERFSHERIFF_FIELDS(Poll, tip, orphaned, merge_base, wanted)
PERFSHERIFF_FIELDS(PollQuestion, known, wanted)
PERFSHERIFF_FIELDS(VersionsQuestion, first, last)
PERFSHERIFF_FIELDS(OriginQuestion, published)
PERFSHERIFF_FIELDS(RevertedQuestion, commit, repository, repository_url)
PERFSHERIFF_FIELDS(RevertedQuestion::Answer, original, parent)
PERFSHERIFF_FIELDS(ChangeFacts, original, parent, paths, patch, inverse_patch, position)
PERFSHERIFF_FIELDS(ChangeQuestion, commit, repository, repository_url, landed)
PERFSHERIFF_FIELDS(People, author, others, pull_request, pull_request_url)
PERFSHERIFF_FIELDS(PeopleQuestion, commit, repository_url)

PERFSHERIFF_FIELDS(UnmeasuredCell, suite, cell, reason)
PERFSHERIFF_FIELDS(Reverted, commit, parent, people, effects)
PERFSHERIFF_FIELDS(LatestCheck, revision, rows, affected)
PERFSHERIFF_FIELDS(ChartPoint, label, value)
PERFSHERIFF_FIELDS(Chart, series_id, series, points)
PERFSHERIFF_FIELDS(Explanation, stage, spent, warnings, unmeasured, versions, profiles, reverted,
                   latest, chart, testbeds)
PERFSHERIFF_FIELDS(Happening, time, text)
PERFSHERIFF_FIELDS(Fix, revision, commit)
PERFSHERIFF_FIELDS(RevertTest, case_id, task, rows)
PERFSHERIFF_FIELDS(FixCheck, stage, task, testbed, nightly, levels, reverted)
PERFSHERIFF_FIELDS(Claim, stage, who, closed_at, heard_at)
PERFSHERIFF_FIELDS(Waiver, who, reason, time, sizes, partial, by_closing)
PERFSHERIFF_FIELDS(Stall, no_builds, since, problem)
// Its id and its issue are columns of their own, and its whole suite is a table.
PERFSHERIFF_FIELDS(Case, key, state, dismissal, reason, raised_at, testbed, base, affected, signals,
                   bisection, culprit, people, explanation, fingerprint, machine_changes, run_url,
                   timeline, cc, swept, change, revert_tests, booked, fix, check, claim, waiver,
                   stall, filed)

PERFSHERIFF_CODEC(std::vector<Measurement>)
PERFSHERIFF_CODEC(std::vector<Bench>)
PERFSHERIFF_CODEC(Watch)
PERFSHERIFF_CODEC(MeasureRequest)
PERFSHERIFF_CODEC(CompareRequest)
PERFSHERIFF_CODEC(BisectRequest)
PERFSHERIFF_CODEC(ProfileRequest)
PERFSHERIFF_CODEC(ProfileAnswer)
PERFSHERIFF_CODEC(MeasureAnswer)
PERFSHERIFF_CODEC(CompareAnswer)
PERFSHERIFF_CODEC(Bisection)
PERFSHERIFF_CODEC(Fork)
PERFSHERIFF_CODEC(ForkQuestion)
PERFSHERIFF_CODEC(Difference)
PERFSHERIFF_CODEC(DifferenceQuestion)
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

}  // namespace perfsheriff
