// Translates between a task's jobs and the bisection engine, which knows only positions and
// numbered metrics. Also keeps the log of the builds that were tried.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
#include "bot/model/bisection.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::bisection {

// The series that have a value in these jobs and match the filter, in order of first appearance.
std::vector<SeriesThreshold> targets_seen(const tasks::TaskContext& context,
                                          const SeriesFilter& filter,
                                          std::span<const tasks::FinishedJob* const> jobs);

// The jobs of one search, in the engine's terms.
class Evidence {
 public:
  // Which builds of a revision count. With `Any`, each job has builds of its own, and only its last
  // round counts.
  enum class Copies { Exact, Any };

  // `keys` has the build key of each position. The targets and the jobs must outlive this object.
  Evidence(std::span<const std::string> keys, std::span<const SeriesThreshold> targets,
           std::span<const tasks::FinishedJob* const> jobs, Copies copies = Copies::Exact);

  const std::vector<JobEvidence>& jobs() const { return jobs_; }

  // The positions that were run.
  std::set<Position> tried() const;
  std::set<SeriesKey> measured_at(Position position) const;
  // Why the position's runs failed, if all of them did.
  std::optional<std::string> failure_at(Position position) const;
  Comparison comparison_of(const EstimatedChange& change, Range range) const;
  // The medians of each series that has values at both ends of the range. They have no verdict.
  std::vector<Comparison> medians_across(Range range) const;

 private:
  struct Process {
    const Run* run;
    const Workload* workload;
  };

  void add(const tasks::FinishedJob& finished, std::span<const Position> positions, Copies copies);
  void read(const Process& process, std::vector<Observation>& observations) const;
  void ignore_absent_benchmarks();
  std::vector<Observation> observations_at(Position position, std::size_t metric) const;
  std::optional<double> least_slowdown(const Series& series, Position before) const;

  std::span<const SeriesThreshold> targets_;
  std::vector<JobEvidence> jobs_;
  std::map<Position, std::vector<Process>> processes_;
};

// The builds that a bisection has tried over all its searches, in the order of history.
class ProbeLog {
 public:
  // Adds the builds of one search, oldest first. A new build is inserted before the next of them
  // that is already known, or else before `leads_to`, or else at the end.
  void add(std::span<const Probe> sequence, const std::optional<Revision>& leads_to);

  // The builds that the jobs tried for this series, with its value in each run after the warm-up.
  std::vector<Probe> probes_of(const Series& series, std::span<const tasks::FinishedJob> jobs,
                               int warm_up) const;

 private:
  struct Entry {
    std::string name;
    Probe probe;
  };

  std::vector<Entry> builds_;
};

}  // namespace perfsheriff::bisection
