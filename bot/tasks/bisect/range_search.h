// Runs the bisection engine on a sequence of builds, and turns its decisions into jobs. A bisection
// consists of several such searches: first along the first parents, then perhaps along a merged
// branch, or between just two builds.
//
// Each search reads only its own jobs, so every check rests on fresh runs. Builds are shared
// through the runner's cache. When the task is replayed, a finished search sees the costs and the
// budget as they were at its last job, and so reaches the same verdict again.
//
// RangeSearch finds where builds differ. verified_search.h finds out whether their commits are the
// reason.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
#include "bot/model/lookup.h"
#include "bot/tasks/bisect/evidence.h"
#include "bot/tasks/bisect/outages.h"
#include "bot/tasks/task_context.h"
#include "core/base/error.h"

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

struct PlannedJob {
  std::string label;
  Job job;
  std::string progress;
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
};

struct Costs {
  std::optional<Duration> build;  // Unset until one has been timed.
  Duration run{0};                // Of one run of all the cells.
  Duration budget_left{0};
};

class RangeSearch {
 public:
  RangeSearch(TaskContext& context, const BisectRequest& request)
      : context_(context), request_(request) {}

  // Throws Waiting until the answer is in.
  template <class Question>
  typename Question::Answer ask(const Question& question) {
    return context_.look_up(question);
  }

  // The same, but unset if the lookup has failed permanently.
  template <class Question>
  std::optional<typename Question::Answer> try_asking(const Question& question) {
    try {
      return ask(question);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  TaskContext& context() const { return context_; }
  const Config& config() const { return context_.config(); }
  const BisectRequest& request() const { return request_; }

  // Runs the engine on the query's jobs so far. It throws Waiting only to wait out an outage, or to
  // retry a failed build.
  SearchState locate(const SearchQuery& query);
  // Requests the job, or first a control build if there seems to be an outage. Throws Waiting.
  [[noreturn]] void submit(PlannedJob planned);
  // Tries these failed builds again, unless they are known to be broken. Throws Waiting if it does.
  void retry(std::span<const SuiteCell> cells, std::vector<Revision> failed);

  // Returns the jobs with this label. From then on, costs include all jobs up to the last of them.
  std::vector<const FinishedJob*> replay(const std::string& label);
  Costs estimate_costs(std::span<const SuiteCell> cells, bool published = false) const;
  const BuildLog& log_of(const Recipe& recipe);

  // Runs one round of both ends, and returns the series that match the filter. Unset if no run gave
  // any result.
  std::optional<std::vector<SeriesThreshold>> discover(std::span<const SuiteCell> cells,
                                                       std::span<const Revision> ends);

  // Whether one run of the build gives any of these series. False too if the budget is spent.
  bool has_any(std::span<const SuiteCell> cells, const Revision& revision,
               std::span<const SeriesThreshold> targets);

  // Builds or installs the revision, and runs nothing.
  void install(std::span<const SuiteCell> cells, const Revision& revision);
  // The outcome of the first job in which the build succeeded. Empty if there was none.
  BuildOutcome outcome_of_build(const Build& build);

  // The series of these effects, each with its threshold.
  std::vector<SeriesThreshold> targets_of(std::span<const Comparison> effects) const;

  // Adds a search's builds to the probe log, and passes its warm-up on to later searches.
  void learn_from(const SearchQuery& query, const SearchState& state);
  // Fills in the data for the search's chart: the leading series, and the builds that were tried
  // for it.
  void add_probes(Bisection& result) const;

 private:
  using Unbuildable = std::map<Position, std::string>;  // With the reason for each.

  Unbuildable unbuildable_in(const SearchQuery& query, std::span<const std::string> keys,
                             std::span<const FinishedJob* const> jobs);
  SearchState decide_on(const SearchQuery& query, std::span<const std::string> keys,
                        std::span<const FinishedJob* const> jobs, const Unbuildable& unbuildable);
  Search search_for(const SearchQuery& query, std::span<const std::string> keys,
                    std::span<const SeriesThreshold> metrics) const;
  PlannedJob job_from(const NextJob& next, const SearchQuery& query) const;
  std::string describe_progress(const NextJob& next, const SearchQuery& query) const;
  void retry_those_that_matter(const SearchQuery& query, const SearchOutcome& outcome,
                               const Unbuildable& unbuildable);
  [[noreturn]] void build_control(const BuildLog& log, Job job);

  TaskContext& context_;
  const BisectRequest& request_;
  std::size_t replayed_ = 0;  // How many jobs had finished at this point of the replay.
  int warm_up_ = 0;           // The longest warm-up that any search has needed so far.
  std::deque<BuildLog> logs_;
  ProbeLog probe_log_;
  std::optional<Series> first_series_;
};

}  // namespace perfsheriff::bisection
