// Runs the bisection engine on a sequence of builds, and turns its decisions into jobs. A bisection
// consists of several such searches: first along the first parents, then perhaps along a merged
// branch, or between just two builds.
//
// Each search reads only its own jobs, so every check rests on fresh runs. Builds are shared
// through the runner's cache.
//
// This finds where builds differ. verified_search.h finds out whether their commits are the reason.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
#include "bot/model/lookup.h"
#include "bot/tasks/bisect/search_context.h"

namespace perfsheriff::bisection {

// A step in one or more series: the engine's ProvenCulprit, with series in place of numbered
// metrics.
struct ChangePoint {
  Range range;
  std::vector<Comparison> effects;
  double confidence = 0;

  // As in ProvenCulprit.
  Comparison clearest;
  double runs_to_classify = 0;
  std::optional<double> known_noise;
  std::vector<Position> at_old_level;
  std::vector<Position> at_new_level;
  bool stands = true;

  std::string undone_by;  // A later commit that looks like its revert.
  // The builds on its two sides that further measurements should use, as Revision::copy.
  std::string copy_before;
  std::string copy_after;
};

// The result of one search.
struct SearchOutcome {
  SearchVerdict::Kind kind = SearchVerdict::Kind::Inconclusive;
  std::string reason;
  std::vector<ChangePoint> steps;
  std::vector<Comparison> unexplained;
  std::vector<Range> narrowed;
  bool ends_differ = false;
  bool out_of_budget = false;
  bool stopped_early = false;
  std::set<SeriesKey> agreeing;        // The series in which the ends were shown to agree.
  std::set<SeriesKey> measured_first;  // The series that have a value at the first build.
  // If the first build ran well but has no values: the series that the last build has.
  std::vector<SeriesThreshold> newcomers;
  std::vector<Comparison> ends;  // The medians at the two ends.
  // As in Bisection.
  std::optional<BuildDifference> dependency;
  std::optional<BuildDifference> unstable_build;
};

// Describes the commits that a search covers, and how it reports on them.
struct SearchSubject {
  std::string purpose;               // For progress messages: "inside the merge 1a2b3c4".
  std::span<const Commit> commits;   // One for each build, if a range of commits is searched.
  std::optional<Revision> leads_to;  // The build of an earlier search that contains these commits.
  BuildPart part;                    // The repository that the commits belong to.
  bool is_main = false;              // Whether this is the range that was asked about.
  bool may_stop_early = false;       // Applies if the request asks only for the largest regression.
  std::optional<double> known_noise;  // As in Search.
  // Is called during the search with the steps that are proven and not undone.
  std::function<void(std::span<const ChangePoint>)> on_proven;
};

// The input of one search.
struct SearchQuery {
  std::span<const SuiteCell> cells;  // They must share a recipe.
  std::vector<Revision> sequence;
  // If empty, every series that turns up and matches the request's filter is searched.
  std::vector<SeriesThreshold> targets;
  SearchSubject subject;
  Search::Goal goal = Search::Goal::All;
  double confidence = 0;
  bool may_cut = false;
  double known_change = 0;                     // As in Search.
  std::optional<std::vector<double>> weights;  // Likewise. Unset until the commits are weighed.

  // Gives each run a build of its own, so that chance differences between builds become ordinary
  // noise.
  struct BuildPerRun {
    double noise = 0;  // As in Search::least_noise.
    int warm_up = 0;
    std::set<SeriesKey> varying;  // The series to which `noise` applies.
  };
  std::optional<BuildPerRun> build_per_run;
};

// The state of a search: its next job, or its outcome.
struct SearchState {
  SearchOutcome outcome;  // While there is a next job, only `ends` and the proven `steps` are set.
  std::optional<PlannedJob> next;
  std::string label;  // The label of the search's jobs.
  std::vector<SeriesThreshold> metrics;
  std::set<Position> tried;
  std::vector<Position> next_positions;  // Those of `next`.
  // As in SearchVerdict.
  int warm_up = 0;
  bool never_warm = false;
  std::vector<Position> cuts;
  double largest_change = 0;
};

// Runs the engine on the query's jobs so far. It throws Waiting only to wait out an outage, or to
// retry a failed build.
SearchState locate(SearchContext& context, const SearchQuery& query);

// Passes a search's builds and its warm-up on to the context.
void learn_from(SearchContext& context, const SearchQuery& query, const SearchState& state);

// Whether one run of the build gives any of these series. False too if the budget is spent. Throws
// Waiting.
bool has_any_series(SearchContext& context, std::span<const SuiteCell> cells,
                    const Revision& revision, std::span<const SeriesThreshold> targets);

}  // namespace perfsheriff::bisection
