// Between a task's jobs and the engine, which knows only positions on a line and numbered metrics.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
#include "bot/tasks/desk.h"

namespace perfsheriff::bisection {

// The series that the jobs gave a value for and that are in focus, in the order first seen.
std::vector<Target> targets_seen(const Desk& desk, const Focus& focus,
                                 std::span<const FinishedJob* const> jobs);

class Evidence {
 public:
  // Under `Any`, each job has builds of its own, and only its last round counts.
  enum class Copies { Exact, Any };

  // `keys` are the builds on the line. The targets and the jobs must outlive it.
  Evidence(std::span<const std::string> keys, std::span<const Target> targets,
           std::span<const FinishedJob* const> jobs, Copies copies = Copies::Exact);

  const std::vector<JobEvidence>& jobs() const { return jobs_; }

  // Those that were run.
  std::set<Position> tried() const;
  std::set<SeriesKey> measured_at(Position position) const;
  // How its runs failed, if all of them did.
  std::optional<std::string> failure_at(Position position) const;
  Comparison comparison_of(const Change& change, Range range) const;
  // The medians of each series that has values at both ends of the range. They have no verdict.
  std::vector<Comparison> medians_across(Range range) const;

 private:
  struct Process {
    const perfsheriff::Run* run;
    const Workload* workload;
  };

  void add(const FinishedJob& finished, std::span<const Position> positions, Copies copies);
  void read(const Process& process, std::vector<Reading>& readings) const;
  void excuse_absent_benchmarks();
  std::vector<Reading> readings_at(Position position, std::size_t metric) const;
  std::optional<double> least_slowdown(const Series& series, Position before) const;

  std::span<const Target> targets_;
  std::vector<JobEvidence> jobs_;
  std::map<Position, std::vector<Process>> processes_;
};

}  // namespace perfsheriff::bisection
