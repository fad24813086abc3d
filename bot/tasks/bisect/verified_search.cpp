#include "bot/tasks/bisect/verified_search.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/tasks/bisect/priors.h"
#include "bot/tasks/bisect/rebuilds.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// If inputs seem to change more often than this within one search, the builds vary by chance.
constexpr int kMaxRestarts = 2;
// With fewer rounds, the engine would mistake a single fast build for an outlier.
constexpr int kRoundsAtARevert = 5;
// When builds vary, a change is searched for only if it has this fraction of their difference. A
// smaller one would take hundreds of builds.
constexpr double kMinShareOfVariation = 0.75;

// Another series is assumed to vary with the mismatched one if its ends differ by as much, within
// this factor.
constexpr double kLikeSizes = 2;

// After a nightly's alarm, every change past the threshold is searched for. A person who waits for
// an answer gets only the clear ones.
Search::Goal goal_for_the_rest(const BisectRequest& request) {
  return request.history || request.continues != 0 ? Search::Goal::All : Search::Goal::Clear;
}

// The absolute log ratio of the row's two values, or zero if it has none.
double log_distance(const Comparison& row) {
  return row.change > -1 ? std::abs(std::log1p(*row.change)) : 0;
}

const Comparison* largest_of(std::span<const Comparison> rows) {
  return rows.empty() ? nullptr : &*std::ranges::max_element(rows, {}, log_distance);
}

void shift(ChangePoint& step, Position by) {
  step.range = {step.range.good + by, step.range.bad + by};
}

// Adds the outcome of the part that starts at position `start`.
void add_part(SearchOutcome& whole, SearchOutcome part, Position start) {
  if (start == 0) whole.measured_first = part.measured_first;
  for (ChangePoint& step : part.steps) shift(whole.steps.emplace_back(std::move(step)), start);
  for (const auto& [good, bad] : part.narrowed) {
    whole.narrowed.push_back({good + start, bad + start});
  }
  std::ranges::move(part.unexplained, std::back_inserter(whole.unexplained));
  whole.out_of_budget |= part.out_of_budget;
  whole.stopped_early |= part.stopped_early;
  if (!whole.dependency) whole.dependency = std::move(part.dependency);
  if (!whole.unstable_build) whole.unstable_build = std::move(part.unstable_build);
  if (start == 0 || (whole.kind != SearchVerdict::Kind::Inconclusive &&
                     part.kind != SearchVerdict::Kind::NoChange)) {
    whole.kind = part.kind;
    whole.reason = part.reason;
  }
}

class VerifiedSearch {
 public:
  // Reverts are searched for up to `last_commit`, which may lie beyond the query's sequence.
  VerifiedSearch(SearchContext& context, SearchQuery query, std::string last_commit)
      : context_(context), query_(std::move(query)), last_commit_(std::move(last_commit)) {}

  SearchOutcome run() {
    for (int restarts = 0;; ++restarts) {
      SearchState state = locate_with_reverts();
      learn_from(context_, query_, state);
      if (!state.cuts.empty()) return finish(search_in_parts(state));
      if (state.never_warm && !is_published(query_.sequence[0])) {
        return finish(search_with_a_build_per_run(state.metrics, {}));
      }
      if (restarts == 0 && has_lost_a_kept_build(state)) {
        renew_builds(std::nullopt, restarts);
        continue;
      }
      const std::optional<BuildMismatch> mismatch = verify(state);
      if (mismatch && (mismatch->by_chance || restarts == kMaxRestarts)) {
        return finish(search_among_varying_builds(state, mismatch->difference));
      }
      if (state.next && !mismatch) wait_for(state);
      if (!mismatch && (restarts > 0 || !agree_on_unlike_builds(state.outcome))) {
        return finish(std::move(state.outcome));
      }
      renew_builds(mismatch, restarts);
    }
  }

 private:
  bool builds_can_vary() const { return can_vary({query_.cells[0].recipe, query_.sequence[0]}); }

  SearchState locate_with_weights() {
    if (!query_.weights) query_.weights = remembered_weights(context_, query_);
    SearchState state = locate(context_, query_);
    if (query_.weights) return state;
    query_.weights = weigh_commits(context_, query_, state);
    return query_.weights && !query_.weights->empty() ? locate(context_, query_) : state;
  }

  SearchState locate_with_reverts() {
    SearchState state = locate_with_weights();
    bool any_reverted = false;
    for (ChangePoint& step : state.outcome.steps) {
      step.copy_before = query_.sequence[step.range.good].copy;
      step.copy_after = query_.sequence[step.range.bad].copy;
      step.undone_by = revert_of(step);
      any_reverted |= !step.undone_by.empty();
      measure_revert(step, state);
    }
    if (!any_reverted || query_.goal != Search::Goal::Largest) return state;
    // Which step a revert undoes is clear only once all of them are known.
    query_.goal = goal_for_the_rest(context_.request());
    return locate_with_reverts();
  }

  std::string revert_of(const ChangePoint& step) const {
    const std::span<const Commit> commits = query_.subject.commits;
    if (commits.empty() || commits[step.range.bad].sha == last_commit_) return {};
    const Commit& culprit = commits[step.range.bad];
    for (const Commit& later : commits.subspan(step.range.bad + 1)) {
      if (later.subject.starts_with("Revert \"" + culprit.subject + "\"")) return later.sha;
    }
    const CommitDiffQuestion question{query_.subject.part, commits[step.range.good].sha,
                                      culprit.sha, last_commit_};
    return context_.try_asking(question).value_or(CommitDiff{}).undone_by;
  }

  // A change that is undone and lands again shows only if a build falls between the two.
  void measure_revert(const ChangePoint& step, const SearchState& state) {
    const std::span<const Commit> commits = query_.subject.commits;
    const auto revert = std::ranges::find(commits, step.undone_by, &Commit::sha);
    const auto position = static_cast<Position>(revert - commits.begin());
    if (revert == commits.end() || state.tried.contains(position) || query_.build_per_run) return;
    const std::vector<SuiteCell> cells = tasks::narrow_to(query_.cells, query_.targets);
    const std::vector<const tasks::FinishedJob*> jobs = context_.replay(state.label);
    if (context_.estimate_costs(cells).budget_left <= 0s || jobs.back()->result.runs.empty()) {
      return;
    }
    context_.submit(
        {state.label,
         tasks::job_for(cells,
                        std::array{query_.sequence[step.range.bad], query_.sequence[position]},
                        kRoundsAtARevert + state.warm_up),
         fmt::format("measuring {}, which may undo {}", short_sha(revert->sha),
                     short_sha(commits[step.range.bad].sha))});
  }

  // Verifies the steps by rebuilds, and removes from the outcome those that cannot be verified.
  std::optional<BuildMismatch> verify(SearchState& state) {
    if (!builds_can_vary()) return std::nullopt;
    SearchOutcome& outcome = state.outcome;
    Rebuilds rebuilds(context_, query_, state.warm_up);
    if (outcome.steps.empty()) return verify_ends(state, rebuilds);
    for (ChangePoint& step : std::exchange(outcome.steps, {})) {
      const RebuildResult result = rebuilds.verify(step);
      if (const auto* mismatch = std::get_if<BuildMismatch>(&result)) return *mismatch;
      if (const auto* unproven = std::get_if<Unproven>(&result)) {
        outcome.narrowed.push_back(step.range);
        std::ranges::copy(step.effects, std::back_inserter(outcome.unexplained));
        outcome.out_of_budget |= unproven->out_of_budget;
        outcome.reason = fmt::format(
            "The builds of {} and {} differ, but it is not shown that the commits are why: {}",
            label_of(query_.sequence[step.range.good]), label_of(query_.sequence[step.range.bad]),
            unproven->reason);
      } else {
        outcome.steps.push_back(std::move(step));
      }
    }
    if (outcome.steps.empty()) outcome.kind = SearchVerdict::Kind::Inconclusive;
    return std::nullopt;
  }

  // Varying builds can also end a search with no step at all. If builds are known to vary, the ends
  // are rebuilt first, which usually saves the search.
  std::optional<BuildMismatch> verify_ends(const SearchState& state, Rebuilds& rebuilds) const {
    const SearchOutcome& outcome = state.outcome;
    const std::optional<BuildHistory>& history = context_.request().history;
    const bool is_open =
        outcome.kind == SearchVerdict::Kind::Inconclusive && !outcome.out_of_budget;
    const bool may_be_stale = outcome.kind == SearchVerdict::Kind::Gradual && rebuilds.is_kept(0);
    const bool in_doubt = state.next ? history && history->varies : is_open || may_be_stale;
    const Comparison* largest = largest_of(outcome.ends);
    if (!query_.subject.is_main || !in_doubt || largest == nullptr ||
        !analysis::passes(largest->change.value_or(0),
                          context_.targets_of({largest, 1})[0].threshold)) {
      return std::nullopt;
    }
    const RebuildResult result = rebuilds.verify_ends(*largest);
    const auto* mismatch = std::get_if<BuildMismatch>(&result);
    return mismatch != nullptr ? std::optional(*mismatch) : std::nullopt;
  }

  // Whether a build from another task was evicted and made again. Its earlier runs then belong to a
  // build that no rebuild can be compared with.
  bool has_lost_a_kept_build(const SearchState& state) const {
    const Recipe& recipe = query_.cells[0].recipe;
    return builds_can_vary() && !recipe.incremental &&
           std::ranges::any_of(state.tried, [&](Position position) {
             const auto* made =
                 context_.log_of(recipe).made(key_of({recipe, query_.sequence[position]}));
             return made != nullptr && made->first->batch != made->last->batch;
           });
  }

  // Ends that were built by different tasks may agree only because another change offsets the
  // commit's.
  bool agree_on_unlike_builds(const SearchOutcome& outcome) const {
    if (outcome.kind != SearchVerdict::Kind::NoChange || is_published(query_.sequence[0])) {
      return false;
    }
    const Recipe& recipe = query_.cells[0].recipe;
    return context_.outcome_of_build({recipe, query_.sequence.front()}).batch !=
           context_.outcome_of_build({recipe, query_.sequence.back()}).batch;
  }

  void renew_builds(const std::optional<BuildMismatch>& mismatch, int restarts) {
    const Rebuilds rebuilds(context_, query_, 0);
    if (mismatch && !dependency_) {
      dependency_ = mismatch->difference;
      dependency_predates_search_ = rebuilds.is_kept(mismatch->position);
    }
    for (Position position = 0; position < query_.sequence.size(); ++position) {
      const bool is_an_end = position == 0 || position + 1 == query_.sequence.size();
      if (!mismatch && is_an_end && !rebuilds.is_kept(position)) continue;
      query_.sequence[position].copy =
          fmt::format("{} start {}", context_.task_context().batch(), restarts + 1);
    }
    if (mismatch) query_.sequence[mismatch->position] = mismatch->difference.revision;
  }

  [[noreturn]] void wait_for(SearchState& state) {
    std::vector<ChangePoint>& steps = state.outcome.steps;
    std::erase_if(steps,
                  [](const ChangePoint& step) { return !step.stands || !step.undone_by.empty(); });
    if (query_.subject.on_proven) query_.subject.on_proven(steps);
    context_.submit(std::move(*state.next));
  }

  SearchOutcome search_in_parts(const SearchState& state) {
    std::vector<Position> ends = state.cuts;
    ends.push_back(query_.sequence.size() - 1);
    SearchOutcome whole{.ends_differ = state.outcome.ends_differ};
    Position start = 0;
    for (const Position end : ends) {
      SearchQuery part = query_;
      part.targets = state.metrics;
      part.known_change = std::max(part.known_change, state.largest_change);
      const auto sequence = std::span(query_.sequence).subspan(start, end - start + 1);
      part.sequence = {sequence.begin(), sequence.end()};
      if (query_.weights && !query_.weights->empty()) {
        const auto weights = std::span(*query_.weights).subspan(start, end - start);
        part.weights.emplace(weights.begin(), weights.end());
      }
      SearchSubject& subject = part.subject;
      subject.known_noise.reset();
      if (!subject.commits.empty()) {
        subject.commits = subject.commits.subspan(start, sequence.size());
      }
      subject.on_proven = [&](std::span<const ChangePoint> proven) {
        std::vector<ChangePoint> steps = whole.steps;
        for (const ChangePoint& step : proven) shift(steps.emplace_back(step), start);
        std::erase_if(steps, [](const ChangePoint& step) { return !step.undone_by.empty(); });
        if (query_.subject.on_proven) query_.subject.on_proven(steps);
      };
      add_part(whole, VerifiedSearch(context_, std::move(part), last_commit_).run(), start);
      start = end;
    }
    if (whole.steps.empty()) return whole;
    whole.kind = SearchVerdict::Kind::Found;
    whole.reason = pluralize(whole.steps.size(), "change") + " held up in fresh runs.";
    return whole;
  }

  SearchOutcome search_with_a_build_per_run(std::vector<SeriesThreshold> targets,
                                            SearchQuery::BuildPerRun method) {
    query_.targets = std::move(targets);
    query_.build_per_run = std::move(method);
    query_.may_cut = false;
    query_.confidence = context_.request().confidence;
    query_.subject.purpose = "with a new build for each run";
    SearchState state = locate_with_reverts();
    if (state.next) wait_for(state);
    learn_from(context_, query_, state);
    return state.outcome;
  }

  // A smaller real change may be hidden by the variation. Searching for it is worthwhile only if
  // builds are cheap.
  SearchOutcome search_among_varying_builds(const SearchState& state,
                                            const BuildDifference& difference) {
    const Comparison& mismatched = difference.effects[0];
    const double distance = log_distance(mismatched);
    SearchQuery::BuildPerRun method{
        std::expm1(distance) / 2, state.warm_up, {mismatched.series.key}};
    for (const Comparison& row : state.outcome.ends) {
      const double ratio = log_distance(row) / distance;
      if (row.series.key.name == mismatched.series.key.name ||
          (ratio > 1 / kLikeSizes && ratio < kLikeSizes)) {
        method.varying.insert(row.series.key);
      }
    }
    const auto is_explained = [&](const Comparison& row) {
      return method.varying.contains(row.series.key)
                 ? kMinShareOfVariation * log_distance(row) < distance
                 : !analysis::passes(row.change.value_or(0),
                                     context_.targets_of({&row, 1})[0].threshold);
    };
    dependency_.reset();
    if (std::ranges::all_of(state.outcome.ends, is_explained) &&
        !Rebuilds(context_, query_, 0).are_cheap()) {
      return {.unstable_build = difference};
    }

    std::vector<SeriesThreshold> targets = state.metrics;
    for (SeriesThreshold& target : targets) {
      if (!method.varying.contains(target.series.key)) continue;
      target.threshold = std::max(target.threshold, kMinShareOfVariation * std::expm1(distance));
    }
    SearchOutcome outcome = search_with_a_build_per_run(std::move(targets), method);
    // A larger change that the search could not locate must still be reported.
    const bool left_open = outcome.kind != SearchVerdict::Kind::Found &&
                           outcome.kind != SearchVerdict::Kind::NoChange &&
                           !std::ranges::all_of(outcome.ends, is_explained);
    if (!left_open) outcome.unstable_build = difference;
    return outcome;
  }

  SearchOutcome finish(SearchOutcome outcome) const {
    if (outcome.stopped_early) {
      std::erase_if(outcome.steps, [](const ChangePoint& step) { return !step.stands; });
    }
    // If a dependency changed during a search that found its culprit, the next nightly reports
    // that.
    if (dependency_ && (dependency_predates_search_ || outcome.steps.empty())) {
      outcome.dependency = dependency_;
    }
    return outcome;
  }

  SearchContext& context_;
  SearchQuery query_;
  std::string last_commit_;
  std::optional<BuildDifference> dependency_;
  bool dependency_predates_search_ = false;
};

bool only_starts_working(const ChangePoint& step) {
  return std::ranges::count(step.effects, Status::Ok, &Comparison::status_before) == 0;
}

BuildSequence from_first_that_has(SearchContext& context, std::span<const SuiteCell> cells,
                                  std::span<const SeriesThreshold> targets,
                                  BuildSequence sequence) {
  const auto first = std::ranges::partition_point(
      sequence.revisions.begin() + 1, sequence.revisions.end() - 1,
      [&](const Revision& revision) { return !has_any_series(context, cells, revision, targets); });
  if (!sequence.commits.empty()) {
    sequence.commits.erase(sequence.commits.begin(),
                           sequence.commits.begin() + (first - sequence.revisions.begin()));
  }
  sequence.revisions.erase(sequence.revisions.begin(), first);
  return sequence;
}

}  // namespace

SearchOutcome verified_search(SearchContext& context, std::span<const SuiteCell> cells,
                              std::span<const Revision> sequence,
                              std::span<const SeriesThreshold> targets,
                              const SearchSubject& subject) {
  const BisectRequest& request = context.request();
  const double for_builds = can_vary({cells[0].recipe, sequence[0]}) ? kBuildsShareOfError : 0;
  SearchQuery query{.cells = cells,
                    .sequence = {sequence.begin(), sequence.end()},
                    .targets = {targets.begin(), targets.end()},
                    .subject = subject,
                    .goal = request.first && subject.may_stop_early ? Search::Goal::Largest
                                                                    : goal_for_the_rest(request),
                    .confidence = request.confidence + for_builds * (1 - request.confidence),
                    .may_cut = true};
  const std::string last_commit = subject.commits.empty() ? "" : subject.commits.back().sha;
  return VerifiedSearch(context, std::move(query), last_commit).run();
}

SearchOutcome search_main_range(
    SearchContext& context, std::span<const SuiteCell> cells,
    std::span<const SeriesThreshold> targets, BuildSequence& sequence, Findings& findings,
    const std::function<void(std::span<const ChangePoint>)>& on_proven) {
  const auto search = [&](std::span<const SeriesThreshold> sought) {
    SearchSubject subject = sequence.subject("");
    subject.is_main = true;
    subject.may_stop_early = true;
    subject.on_proven = [&](std::span<const ChangePoint> proven) {
      std::vector<ChangePoint> steps;
      std::ranges::remove_copy_if(proven, std::back_inserter(steps), only_starts_working);
      if (on_proven) on_proven(steps);
    };
    return verified_search(context, cells, sequence.revisions, sought, subject);
  };
  SearchOutcome outcome = search(targets);
  if (context.request().expects_fix && !outcome.steps.empty()) return outcome;
  std::optional<std::string> start;
  if (!outcome.newcomers.empty() && outcome.steps.empty() && !outcome.out_of_budget) {
    const BuildSequence rest = from_first_that_has(context, cells, outcome.newcomers, sequence);
    start = label_of(rest.revisions.front());
    if (rest.revisions.size() > 1) {
      sequence = rest;
      outcome = search(outcome.newcomers);
    }
  } else if (outcome.measured_first.empty() && !outcome.steps.empty() &&
             only_starts_working(outcome.steps.front())) {
    // Before its script or program existed, the benchmark failed instead of being absent.
    start = label_of(sequence.revisions[outcome.steps.front().range.bad]);
    outcome.steps.erase(outcome.steps.begin());
    outcome.reason.clear();
    if (outcome.steps.empty()) outcome.kind = SearchVerdict::Kind::NoChange;
  }
  if (!start) return outcome;
  findings.note("The good end gives no result; the benchmark's values start at " + *start);
  if (outcome.kind == SearchVerdict::Kind::NoChange) {
    outcome.kind = SearchVerdict::Kind::Inconclusive;
    outcome.reason = "No change was found after that";
  }
  return outcome;
}

}  // namespace perfsheriff::bisection
