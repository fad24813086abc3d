// Runs the engine on one line of builds after another. A bisection is a sequence of such searches:
// the first parents, then perhaps a merge's branch, or just two builds that must be told apart.
//
// Each search reads only its own jobs, so a check rests on fresh runs; builds are shared through
// the runner's cache. When the task is replayed, a finished search sees the costs and the budget
// as they stood at its last job, and so comes to the same verdict again.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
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
};

struct Outcome {
  Verdict::Kind kind = Verdict::Kind::Inconclusive;
  std::string reason;
  std::vector<Step> steps;
  std::vector<Comparison> unexplained;
  std::vector<Range> narrowed;
  bool out_of_budget = false;
  std::set<SeriesKey> agreeing;        // The series in which the ends were shown to agree.
  std::set<SeriesKey> measured_first;  // The series that have a value at the line's first build.
  // If it ran well and yet has none: those that the last build has.
  std::vector<Target> newcomers;
};

class Evidence;

class Searcher {
 public:
  Searcher(Desk& desk, const BisectRequest& request) : desk_(desk), request_(request) {}

  bool seeks_repair() const { return request_.seeks_repair; }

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

  const Config& config() const { return desk_.config(); }

  // What is searched, for people.
  struct Subject {
    std::string purpose;               // "inside the merge 1a2b3c4"
    std::span<const Commit> commits;   // One for each build, if the line is a range of commits.
    std::optional<Revision> leads_to;  // The build of an earlier search that holds this line.
  };

  // Throws Waiting until there is a verdict. The benches share a recipe. With no targets, it takes
  // the series in the request's focus as they turn up.
  Outcome search(std::span<const Bench> benches, std::span<const Revision> line,
                 std::span<const Target> targets, const Subject& subject);

  // The series in focus that one round of both ends shows. Unset if no run gave any result.
  std::optional<std::vector<Target>> discover(std::span<const Bench> benches,
                                              std::span<const Revision> ends);

  // Whether one run of the build gives any of these series. False too if the budget is spent.
  bool has_any(std::span<const Bench> benches, const Revision& revision,
               std::span<const Target> targets);

  // Has it built, and runs nothing.
  void install(std::span<const Bench> benches, const Revision& revision);
  // That of the first job in which it built. Empty if there was none.
  BuildOutcome outcome_of_build(const Build& build) const;

  // The series of these effects, each with its threshold.
  std::vector<Target> targets_of(std::span<const Comparison> effects) const;

  // Fills in what draws the search: the leading series, and the builds that were tried for it.
  void add_probes(Bisection& result) const;

 private:
  std::vector<const FinishedJob*> replay(const std::string& label);
  Search search_so_far(std::span<const Bench> benches, std::span<const std::string> keys,
                       bool published) const;
  std::string progress_of(const NextJob& next, std::span<const Revision> line,
                          const Subject& subject) const;
  void leave_trail(const Evidence& evidence, std::span<const Revision> line,
                   const Subject& subject);

  Desk& desk_;
  const BisectRequest& request_;
  std::size_t replayed_ = 0;  // How many of the desk's jobs had ended at this point of the task.
  Trail trail_;
  std::optional<Series> first_series_;
};

}  // namespace perfsheriff::bisection
