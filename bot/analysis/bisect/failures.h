// Whether a metric can be read at a commit at all. A build is sound, and then its runs crash now
// and then at a rate that is learnt; or it is broken, and most or all do. Only a difference between
// the two ends is sought: a broken stretch between sound ends is stepped around.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "bot/analysis/bisect/court.h"
#include "bot/analysis/bisect/timeline.h"

namespace perfsheriff::bisection {

class Failures {
 public:
  Failures(const Timeline& timeline, std::size_t metric);

  bool any() const;
  // Where the metric is absent, or has failed too often for chance.
  std::set<Position> unreadable() const;
  // Needs `any`.
  Track track(const Court& court) const;

 private:
  struct Tally {
    Position position = 0;
    int values = 0;
    int failures = 0;  // Timeouts included.
    int timeouts = 0;

    int runs() const { return values + failures; }
    double log_chance(double rate) const;  // Of these runs, if they fail at that rate.
  };

  std::vector<double> log_chances(const std::vector<std::size_t>& told, double rate) const;
  std::vector<double> guilts(const std::vector<std::size_t>& told, double suspicion) const;
  void check(Gap& gap, std::size_t sound, std::size_t broken) const;
  Change change_between(std::size_t before, std::size_t after) const;
  std::optional<double> median_reading(std::size_t index, Reading::Kind kind) const;

  const Timeline& timeline_;
  std::size_t metric_;
  std::vector<Tally> tallies_;  // For each position that has run.
};

}  // namespace perfsheriff::bisection
