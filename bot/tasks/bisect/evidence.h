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
  // `keys` are the builds on the line. The targets and the jobs must outlive it.
  Evidence(std::span<const std::string> keys, std::span<const Target> targets,
           std::span<const FinishedJob* const> jobs);

  const std::vector<JobEvidence>& jobs() const { return jobs_; }
  // With the reason for each.
  const std::map<Position, std::string>& unbuildable() const { return unbuildable_; }

  // Those that were built or run, or that failed to.
  std::set<Position> tried() const;
  std::set<SeriesKey> measured_at(Position position) const;
  // How its runs failed, if all of them did.
  std::optional<std::string> failure_at(Position position) const;
  Comparison comparison_of(const Change& change, Range range) const;

 private:
  struct Process {
    const perfsheriff::Run* run;
    const Workload* workload;
  };

  void add(const FinishedJob& finished, std::span<const Position> positions);
  void read(const Process& process, std::vector<Reading>& readings) const;
  void excuse_absent_benchmarks();
  std::vector<Reading> readings_at(Position position, std::size_t metric) const;
  std::optional<double> least_slowdown(const Series& series, Position before) const;

  std::span<const Target> targets_;
  std::vector<JobEvidence> jobs_;
  std::map<Position, std::string> unbuildable_;
  std::map<Position, std::vector<Process>> processes_;
};

}  // namespace perfsheriff::bisection
