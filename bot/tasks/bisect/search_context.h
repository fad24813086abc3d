// What all searches of one bisect task share: its jobs, their cost, the record of which builds
// failed, and the data for the result's chart.
//
// The task is replayed from its start after every job. Costs count only the jobs that the replay
// has reached. So a finished search sees the costs and the budget as they were at its last job, and
// reaches the same verdict again.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/tasks/bisect/evidence.h"
#include "bot/tasks/bisect/outages.h"
#include "bot/tasks/task_context.h"
#include "core/base/error.h"

namespace perfsheriff::bisection {

// Stands in for a cost until it is measured. It is small, so that no budget rules out the job that
// measures it.
constexpr Duration kUnknownCost = 1ms;

struct Costs {
  std::optional<Duration> build;  // Unset until one has been timed.
  Duration run{0};                // Of one run of all the cells.
  Duration budget_left{0};
};

struct PlannedJob {
  std::string label;
  Job job;
  std::string progress;
};

class SearchContext {
 public:
  SearchContext(tasks::TaskContext& context, const BisectRequest& request)
      : task_context_(context), request_(request) {}

  tasks::TaskContext& task_context() const { return task_context_; }
  const Config& config() const { return task_context_.config(); }
  const BisectRequest& request() const { return request_; }
  // The series of these effects, each with its threshold.
  std::vector<SeriesThreshold> targets_of(std::span<const Comparison> effects) const;

  // Throws Waiting until the answer is in.
  template <class Question>
  typename Question::Answer ask(const Question& question) {
    return task_context_.look_up(question);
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

  // Requests the job, or first a control build if there seems to be an outage. Throws Waiting.
  [[noreturn]] void submit(PlannedJob planned);
  // Tries these failed builds again, unless they are known to be broken. Throws Waiting if it does.
  void retry(std::span<const SuiteCell> cells, std::vector<Revision> failed);

  // Returns the jobs with this label, and advances the replay to the last of them.
  std::vector<const tasks::FinishedJob*> replay(const std::string& label);
  std::span<const tasks::FinishedJob> replayed_jobs() const {
    return task_context_.jobs().first(replayed_);
  }
  Costs estimate_costs(std::span<const SuiteCell> cells, bool published = false) const;

  const BuildLog& log_of(const Recipe& recipe);
  // The outcome of the first job in which the build succeeded. Empty if there was none.
  BuildOutcome outcome_of_build(const Build& build);

  // Records the builds that a search tried (see ProbeLog::add), its first series and its warm-up.
  void learn(std::span<const Probe> tried, const std::optional<Revision>& leads_to,
             const Series& series, int warm_up);
  // The longest warm-up that any search has needed so far.
  int warm_up() const { return warm_up_; }
  // Fills in the data for the result's chart: the leading series, and the builds that were tried
  // for it.
  void add_probes(Bisection& result) const;

 private:
  [[noreturn]] void build_control(const BuildLog& log, Job job);

  tasks::TaskContext& task_context_;
  const BisectRequest& request_;
  std::size_t replayed_ = 0;  // How many jobs had finished at this point of the replay.
  int warm_up_ = 0;
  std::deque<BuildLog> logs_;
  ProbeLog probe_log_;
  std::optional<Series> first_series_;
};

}  // namespace perfsheriff::bisection
