#include "bot/tasks/bisect/verified_search.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/tasks/benches.h"
#include "bot/tasks/bisect/rebuilds.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// Inputs that seem to change more often than this within one search vary by chance.
constexpr int kMostRestarts = 2;
// With fewer, the engine would take a lone fast build for one that was disturbed.
constexpr int kRoundsAtARevert = 5;
// Among builds that vary, a change is sought only if it has this share of their difference. A
// smaller one would take hundreds of builds.
constexpr double kLeastShareOfVariation = 0.75;

// Another series is taken to vary with the disputed one if its ends differ by about as much.
constexpr double kLikeSizes = 2;

// A nightly's alarm is owed every change past the threshold. A person is waiting for an answer.
Search::Goal goal_for_the_rest(const BisectRequest& request) {
  return request.history || request.continues != 0 ? Search::Goal::All : Search::Goal::Clear;
}

// Between the logarithms of its two values. Zero where there are none.
double distance_of(const Comparison& row) {
  return row.change > -1 ? std::abs(std::log1p(*row.change)) : 0;
}

const Comparison* largest_of(std::span<const Comparison> rows) {
  return rows.empty() ? nullptr : &*std::ranges::max_element(rows, {}, distance_of);
}

void shift(Step& step, Position by) { step.range = {step.range.good + by, step.range.bad + by}; }

// Adds what was found in the part of the line that starts at `start`.
void add_part(Outcome& whole, Outcome part, Position start) {
  if (start == 0) whole.measured_first = part.measured_first;
  for (Step& step : part.steps) shift(whole.steps.emplace_back(std::move(step)), start);
  for (const auto& [good, bad] : part.narrowed)
    whole.narrowed.push_back({good + start, bad + start});
  std::ranges::move(part.unexplained, std::back_inserter(whole.unexplained));
  whole.out_of_budget |= part.out_of_budget;
  whole.stopped_early |= part.stopped_early;
  if (!whole.dependency) whole.dependency = std::move(part.dependency);
  if (!whole.unstable_build) whole.unstable_build = std::move(part.unstable_build);
  if (start == 0 ||
      (whole.kind != Verdict::Kind::Inconclusive && part.kind != Verdict::Kind::NoChange)) {
    whole.kind = part.kind;
    whole.reason = part.reason;
  }
}

class VerifiedSearch {
 public:
  // Reverts are sought up to `last_commit`, which may lie beyond the query's line.
  VerifiedSearch(Searcher& searcher, Query query, std::string last_commit)
      : searcher_(searcher), query_(std::move(query)), last_commit_(std::move(last_commit)) {}

  Outcome run() {
    for (int restarts = 0;; ++restarts) {
      Standing standing = locate_with_reverts();
      searcher_.learn_from(query_, standing);
      if (!standing.cuts.empty()) return finish(search_in_parts(standing));
      if (standing.never_warm && !is_published(query_.line[0])) {
        return finish(search_with_a_build_per_run(standing.metrics, {}));
      }
      if (restarts == 0 && has_lost_a_kept_build(standing)) {
        renew_builds(std::nullopt, restarts);
        continue;
      }
      const std::optional<Dispute> dispute = verify(standing);
      if (dispute && (dispute->by_chance || restarts == kMostRestarts)) {
        return finish(search_among_varying_builds(standing, dispute->difference));
      }
      if (standing.next && !dispute) wait_for(standing);
      if (!dispute && (restarts > 0 || !agree_on_unlike_builds(standing.outcome))) {
        return finish(std::move(standing.outcome));
      }
      renew_builds(dispute, restarts);
    }
  }

 private:
  bool builds_can_vary() const { return can_vary({query_.benches[0].recipe, query_.line[0]}); }

  Standing locate_with_reverts() {
    Standing standing = searcher_.locate(query_);
    bool any_reverted = false;
    for (Step& step : standing.outcome.steps) {
      step.copy_before = query_.line[step.range.good].copy;
      step.copy_after = query_.line[step.range.bad].copy;
      step.undone_by = revert_of(step);
      any_reverted |= !step.undone_by.empty();
      measure_revert(step, standing);
    }
    if (!any_reverted || query_.goal != Search::Goal::Largest) return standing;
    // Which step a revert undoes is clear only once all of them are known.
    query_.goal = goal_for_the_rest(searcher_.request());
    return locate_with_reverts();
  }

  std::string revert_of(const Step& step) const {
    const std::span<const Commit> commits = query_.subject.commits;
    if (commits.empty() || commits[step.range.bad].sha == last_commit_) return {};
    const Commit& culprit = commits[step.range.bad];
    for (const Commit& later : commits.subspan(step.range.bad + 1)) {
      if (later.subject.starts_with("Revert \"" + culprit.subject + "\"")) return later.sha;
    }
    const DifferenceQuestion question{query_.subject.part, commits[step.range.good].sha,
                                      culprit.sha, last_commit_};
    return searcher_.try_asking(question).value_or(Difference{}).undone_by;
  }

  // A change that is undone and lands again shows only if a build falls between the two.
  void measure_revert(const Step& step, const Standing& standing) {
    const std::span<const Commit> commits = query_.subject.commits;
    const auto revert = std::ranges::find(commits, step.undone_by, &Commit::sha);
    const auto position = static_cast<Position>(revert - commits.begin());
    if (revert == commits.end() || standing.tried.contains(position) || query_.build_per_run)
      return;
    const std::vector<Bench> benches = narrow_to(query_.benches, query_.targets);
    const std::vector<const FinishedJob*> jobs = searcher_.replay(standing.label);
    if (searcher_.costs_of(benches).budget_left <= 0s || jobs.back()->result.runs.empty()) return;
    searcher_.submit(
        {standing.label,
         job_for(benches, std::array{query_.line[step.range.bad], query_.line[position]},
                 kRoundsAtARevert + standing.warm_up),
         fmt::format("measuring {}, which may undo {}", short_sha(revert->sha),
                     short_sha(commits[step.range.bad].sha))});
  }

  // Takes the steps that cannot be verified out of the outcome.
  std::optional<Dispute> verify(Standing& standing) {
    if (!builds_can_vary()) return std::nullopt;
    Outcome& outcome = standing.outcome;
    Rebuilds rebuilds(searcher_, query_, standing.warm_up);
    if (outcome.steps.empty()) return verify_ends(standing, rebuilds);
    for (Step& step : std::exchange(outcome.steps, {})) {
      const RebuildResult result = rebuilds.verify(step);
      if (const auto* dispute = std::get_if<Dispute>(&result)) return *dispute;
      if (const auto* unproven = std::get_if<Unproven>(&result)) {
        outcome.narrowed.push_back(step.range);
        std::ranges::copy(step.effects, std::back_inserter(outcome.unexplained));
        outcome.out_of_budget |= unproven->out_of_budget;
        outcome.reason = fmt::format(
            "The builds of {} and {} differ, but it is not shown that the commits are why: {}",
            label_of(query_.line[step.range.good]), label_of(query_.line[step.range.bad]),
            unproven->reason);
      } else {
        outcome.steps.push_back(std::move(step));
      }
    }
    if (outcome.steps.empty()) outcome.kind = Verdict::Kind::Inconclusive;
    return std::nullopt;
  }

  // Builds that scatter can also end a search with no step at all. Where they are known to, the
  // ends are rebuilt first, which usually saves the search.
  std::optional<Dispute> verify_ends(const Standing& standing, Rebuilds& rebuilds) const {
    const Outcome& outcome = standing.outcome;
    const std::optional<BuildHistory>& history = searcher_.request().history;
    const bool is_open = outcome.kind == Verdict::Kind::Inconclusive && !outcome.out_of_budget;
    const bool may_be_stale = outcome.kind == Verdict::Kind::Gradual && rebuilds.is_kept(0);
    const bool in_doubt = standing.next ? history && history->varies : is_open || may_be_stale;
    const Comparison* largest = largest_of(outcome.ends);
    if (!query_.subject.is_main || !in_doubt || largest == nullptr ||
        !passes(largest->change.value_or(0), searcher_.targets_of({largest, 1})[0].threshold)) {
      return std::nullopt;
    }
    const RebuildResult result = rebuilds.verify_ends(*largest);
    const auto* dispute = std::get_if<Dispute>(&result);
    return dispute != nullptr ? std::optional(*dispute) : std::nullopt;
  }

  // Its earlier runs are then of a build that no rebuild can be held against.
  bool has_lost_a_kept_build(const Standing& standing) const {
    const Recipe& recipe = query_.benches[0].recipe;
    return builds_can_vary() && !recipe.incremental &&
           std::ranges::any_of(standing.tried, [&](Position position) {
             const auto* made =
                 searcher_.log_of(recipe).made(key_of({recipe, query_.line[position]}));
             return made != nullptr && made->first->batch != made->last->batch;
           });
  }

  // Ends that were made on different days may agree only because something else makes up for it.
  bool agree_on_unlike_builds(const Outcome& outcome) const {
    if (outcome.kind != Verdict::Kind::NoChange || is_published(query_.line[0])) return false;
    const Recipe& recipe = query_.benches[0].recipe;
    return searcher_.outcome_of_build({recipe, query_.line.front()}).batch !=
           searcher_.outcome_of_build({recipe, query_.line.back()}).batch;
  }

  void renew_builds(const std::optional<Dispute>& dispute, int restarts) {
    const Rebuilds rebuilds(searcher_, query_, 0);
    if (dispute && !dependency_) {
      dependency_ = dispute->difference;
      dependency_predates_search_ = rebuilds.is_kept(dispute->position);
    }
    for (Position position = 0; position < query_.line.size(); ++position) {
      const bool is_an_end = position == 0 || position + 1 == query_.line.size();
      if (!dispute && is_an_end && !rebuilds.is_kept(position)) continue;
      query_.line[position].copy =
          fmt::format("{} start {}", searcher_.desk().batch(), restarts + 1);
    }
    if (dispute) query_.line[dispute->position] = dispute->difference.revision;
  }

  [[noreturn]] void wait_for(Standing& standing) {
    std::vector<Step>& steps = standing.outcome.steps;
    std::erase_if(steps, [](const Step& step) { return !step.stands || !step.undone_by.empty(); });
    if (query_.subject.on_proven) query_.subject.on_proven(steps);
    searcher_.submit(std::move(*standing.next));
  }

  Outcome search_in_parts(const Standing& standing) {
    std::vector<Position> ends = standing.cuts;
    ends.push_back(query_.line.size() - 1);
    Outcome whole;
    Position start = 0;
    for (const Position end : ends) {
      Query part = query_;
      part.targets = standing.metrics;
      if (const Comparison* overall = largest_of(standing.outcome.ends)) {
        part.known_change = std::max(part.known_change, distance_of(*overall));
      }
      const auto line = std::span(query_.line).subspan(start, end - start + 1);
      part.line = {line.begin(), line.end()};
      Subject& subject = part.subject;
      if (!subject.commits.empty()) subject.commits = subject.commits.subspan(start, line.size());
      subject.on_proven = [&](std::span<const Step> proven) {
        std::vector<Step> steps = whole.steps;
        for (const Step& step : proven) shift(steps.emplace_back(step), start);
        std::erase_if(steps, [](const Step& step) { return !step.undone_by.empty(); });
        if (query_.subject.on_proven) query_.subject.on_proven(steps);
      };
      add_part(whole, VerifiedSearch(searcher_, std::move(part), last_commit_).run(), start);
      start = end;
    }
    if (whole.steps.empty()) return whole;
    whole.kind = Verdict::Kind::Found;
    whole.reason = count_of(whole.steps.size(), "change") + " held up in fresh runs.";
    return whole;
  }

  Outcome search_with_a_build_per_run(std::vector<Target> targets, Query::BuildPerRun method) {
    query_.targets = std::move(targets);
    query_.build_per_run = std::move(method);
    query_.may_cut = false;
    query_.confidence = searcher_.request().confidence;
    query_.subject.purpose = "with a new build for each run";
    Standing standing = locate_with_reverts();
    if (standing.next) wait_for(standing);
    searcher_.learn_from(query_, standing);
    return standing.outcome;
  }

  // A smaller real change may hide among them, which is worth seeking only if builds are cheap.
  Outcome search_among_varying_builds(const Standing& standing, const BuildDifference& difference) {
    const Comparison& disputed = difference.effects[0];
    const double distance = distance_of(disputed);
    Query::BuildPerRun method{std::expm1(distance) / 2, standing.warm_up, {disputed.series.key}};
    for (const Comparison& row : standing.outcome.ends) {
      const double ratio = distance_of(row) / distance;
      if (row.series.key.name == disputed.series.key.name ||
          (ratio > 1 / kLikeSizes && ratio < kLikeSizes)) {
        method.varying.insert(row.series.key);
      }
    }
    const auto is_explained = [&](const Comparison& row) {
      return method.varying.contains(row.series.key)
                 ? kLeastShareOfVariation * distance_of(row) < distance
                 : !passes(row.change.value_or(0), searcher_.targets_of({&row, 1})[0].threshold);
    };
    dependency_.reset();
    if (std::ranges::all_of(standing.outcome.ends, is_explained) &&
        !Rebuilds(searcher_, query_, 0).are_cheap()) {
      return {.unstable_build = difference};
    }

    std::vector<Target> targets = standing.metrics;
    for (Target& target : targets) {
      if (!method.varying.contains(target.series.key)) continue;
      target.threshold = std::max(target.threshold, kLeastShareOfVariation * std::expm1(distance));
    }
    Outcome outcome = search_with_a_build_per_run(std::move(targets), method);
    // A larger change that the search could not pin down is still news.
    const bool left_open = outcome.kind != Verdict::Kind::Found &&
                           outcome.kind != Verdict::Kind::NoChange &&
                           !std::ranges::all_of(outcome.ends, is_explained);
    if (!left_open) outcome.unstable_build = difference;
    return outcome;
  }

  Outcome finish(Outcome outcome) const {
    if (outcome.stopped_early) {
      std::erase_if(outcome.steps, [](const Step& step) { return !step.stands; });
    }
    // A change in the middle of a search that has its culprit is news for the next nightly.
    if (dependency_ && (dependency_predates_search_ || outcome.steps.empty())) {
      outcome.dependency = dependency_;
    }
    return outcome;
  }

  Searcher& searcher_;
  Query query_;
  std::string last_commit_;
  std::optional<BuildDifference> dependency_;
  bool dependency_predates_search_ = false;
};

}  // namespace

Outcome verified_search(Searcher& searcher, std::span<const Bench> benches,
                        std::span<const Revision> line, std::span<const Target> targets,
                        const Subject& subject) {
  const BisectRequest& request = searcher.request();
  const double for_builds = can_vary({benches[0].recipe, line[0]}) ? kBuildsShareOfDoubt : 0;
  Query query{.benches = benches,
              .line = {line.begin(), line.end()},
              .targets = {targets.begin(), targets.end()},
              .subject = subject,
              .goal = request.first && subject.may_stop_early ? Search::Goal::Largest
                                                              : goal_for_the_rest(request),
              .confidence = request.confidence + for_builds * (1 - request.confidence),
              .may_cut = true};
  const std::string last_commit = subject.commits.empty() ? "" : subject.commits.back().sha;
  return VerifiedSearch(searcher, std::move(query), last_commit).run();
}

}  // namespace perfsheriff::bisection
