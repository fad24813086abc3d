// Runs the engine on one line of builds after another. A bisection is a sequence of such searches:
// the first parents, then perhaps a merge's branch, or just two builds that must be told apart.
//
// Each search reads only its own jobs, so a check rests on fresh runs; builds are shared through
// the runner's cache. When the task is replayed, a finished search sees the costs and the budget
// as they stood at its last job, and so comes to the same verdict again.
//
// The searcher finds where builds differ. bot/tasks/bisect/verified_search.h finds out whether
// their commits are the reason.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
#include "bot/domain/history.h"
#include "bot/tasks/bisect/outages.h"
#include "bot/tasks/bisect/trail.h"
#include "bot/tasks/desk.h"
#include "core/base/error.h"

namespace perfsheriff::bisection {

// Unwinds the task once it has asked for a job or a lookup, and is caught in `advance_task`. It
// lets the steps of a bisection be written as if each waited for its answer.
struct Waiting {};

// Where some series change.
struct Step {
  Range range;
  std::vector<Comparison> effects;
  double confidence = 0;

  // As in the engine's Culprit.
  Comparison clearest;
  double runs_to_tell = 0;
  std::vector<Position> at_old_level;
  std::vector<Position> at_new_level;
  bool stands = true;

  std::string undone_by;  // A later commit that looks like its revert.
  // The builds on its two sides that are best to measure further, as Revision::copy.
  std::string copy_before;
  std::string copy_after;
};

struct Outcome {
  Verdict::Kind kind = Verdict::Kind::Inconclusive;
  std::string reason;
  std::vector<Step> steps;
  std::vector<Comparison> unexplained;
  std::vector<Range> narrowed;
  bool out_of_budget = false;
  bool stopped_early = false;
  std::set<SeriesKey> agreeing;        // The series in which the ends were shown to agree.
  std::set<SeriesKey> measured_first;  // The series that have a value at the line's first build.
  // If it ran well and yet has none: those that the last build has.
  std::vector<Target> newcomers;
  std::vector<Comparison> ends;  // The medians at the line's two ends.
  // As in Bisection.
  std::optional<BuildDifference> dependency;
  std::optional<BuildDifference> unstable_build;
};

// What is searched.
struct Subject {
  std::string purpose;               // For people: "inside the merge 1a2b3c4".
  std::span<const Commit> commits;   // One for each build, if the line is a range of commits.
  std::optional<Revision> leads_to;  // The build of an earlier search that holds this line.
  Part part;                         // Whose commits they are.
  bool is_main = false;              // It is the range that was asked about.
  bool may_stop_early = false;       // If the request asks only for the largest regression.
  // Is given the steps that are proven and stand, while the search goes on.
  std::function<void(std::span<const Step>)> on_proven;
};

struct Query {
  std::span<const Bench> benches;  // They share a recipe.
  std::vector<Revision> line;
  // With none, it takes the series in the request's focus as they turn up.
  std::vector<Target> targets;
  Subject subject;
  Search::Goal goal = Search::Goal::All;
  double confidence = 0;
  bool may_cut = false;
  double known_change = 0;  // As in Search.

  // Each run gets a build of its own, so that whatever sets builds apart by chance is plain noise.
  struct BuildPerRun {
    double noise = 0;  // As in Search::least_noise.
    int warm_up = 0;
    std::set<SeriesKey> varying;  // The series that have that noise.
  };
  std::optional<BuildPerRun> build_per_run;
};

struct PlannedJob {
  std::string label;
  Job job;
  std::string progress;
};

// Where a search stands.
struct Standing {
  Outcome outcome;  // While there is a next job, only `ends` and the proven `steps` are set.
  std::optional<PlannedJob> next;
  std::string label;  // Of its jobs.
  std::vector<Target> metrics;
  std::set<Position> tried;
  // As in the engine's Verdict.
  int warm_up = 0;
  bool never_warm = false;
  std::vector<Position> cuts;
};

struct Costs {
  std::optional<Duration> build;  // Unset until one has been timed.
  Duration run{0};                // Of all the benches.
  Duration budget_left{0};
};

class Searcher {
 public:
  Searcher(Desk& desk, const BisectRequest& request) : desk_(desk), request_(request) {}

  // Throws Waiting until the answer is in.
  template <class Question>
  typename Question::Answer ask(const Question& question) {
    auto answer = desk_.ask(question);
    if (!answer) throw Waiting{};
    return std::move(*answer);
  }

  // The same, but unset if the lookup has failed for good.
  template <class Question>
  std::optional<typename Question::Answer> try_asking(const Question& question) {
    try {
      return ask(question);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  Desk& desk() const { return desk_; }
  const Config& config() const { return desk_.config(); }
  const BisectRequest& request() const { return request_; }

  // Throws Waiting only to wait out an outage, or to try a failed build again.
  Standing locate(const Query& query);
  // Asks for the job, or first for a control if there seems to be an outage. Throws Waiting.
  [[noreturn]] void submit(PlannedJob planned);
  // Tries these failed builds again, unless they are known to be broken. Throws Waiting if it does.
  void retry(std::span<const Bench> benches, std::vector<Revision> failed);

  // The jobs with this label. From then on, costs count all jobs up to the last of them.
  std::vector<const FinishedJob*> replay(const std::string& label);
  Costs costs_of(std::span<const Bench> benches, bool published = false) const;
  const BuildLog& log_of(const Recipe& recipe);

  // The series in focus that one round of both ends shows. Unset if no run gave any result.
  std::optional<std::vector<Target>> discover(std::span<const Bench> benches,
                                              std::span<const Revision> ends);

  // Whether one run of the build gives any of these series. False too if the budget is spent.
  bool has_any(std::span<const Bench> benches, const Revision& revision,
               std::span<const Target> targets);

  // Has it built, and runs nothing.
  void install(std::span<const Bench> benches, const Revision& revision);
  // That of the first job in which it built. Empty if there was none.
  BuildOutcome outcome_of_build(const Build& build);

  // The series of these effects, each with its threshold.
  std::vector<Target> targets_of(std::span<const Comparison> effects) const;

  // Adds a search's builds to those that the result lists, and gives later searches its warm-up.
  void learn_from(const Query& query, const Standing& standing);
  // Fills in what draws the search: the leading series, and the builds that were tried for it.
  void add_probes(Bisection& result) const;

 private:
  using Unbuildable = std::map<Position, std::string>;  // With the reason for each.

  Unbuildable unbuildable_in(const Query& query, std::span<const std::string> keys,
                             std::span<const FinishedJob* const> jobs);
  Standing decide_on(const Query& query, std::span<const std::string> keys,
                     std::span<const FinishedJob* const> jobs, const Unbuildable& unbuildable);
  Search search_for(const Query& query, std::span<const std::string> keys,
                    std::span<const Target> metrics) const;
  PlannedJob job_from(const NextJob& next, const Query& query) const;
  std::string progress_of(const NextJob& next, const Query& query) const;
  void retry_those_that_matter(const Query& query, const Outcome& outcome,
                               const Unbuildable& unbuildable);
  [[noreturn]] void build_control(const BuildLog& log, Job job);

  Desk& desk_;
  const BisectRequest& request_;
  std::size_t replayed_ = 0;  // How many of the desk's jobs had ended at this point of the task.
  int warm_up_ = 0;           // The longest that any search has needed by this point.
  std::deque<BuildLog> logs_;
  Trail trail_;
  std::optional<Series> first_series_;
};

}  // namespace perfsheriff::bisection
