// The track of a metric's level: its steps, each tested on fresh rounds, in the metric's own unit.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "bot/analysis/bisect/court.h"
#include "bot/analysis/bisect/steps.h"

namespace perfsheriff::bisection {

class Levels {
 public:
  Levels(const Search& search, const Timeline& timeline, std::size_t metric,
         std::set<Position> unreadable);

  // The largest difference between builds, against the noise and the threshold.
  double clarity() const { return clarity_; }
  Track track(const Court& court);
  // What the culprits leave of the change from end to end. Takes the last `track`, sentenced.
  std::optional<Change> remainder(const Track& track) const;

 private:
  std::vector<Gap> weigh_gaps(double suspicion, const std::vector<double>& hints);
  Gap gap_at(std::size_t index, const StepBelief& belief) const;
  void check(Gap& gap, std::size_t index, double size) const;
  Change change_from(std::size_t build, Estimate size) const;
  bool passes(double size) const;

  Position last_;
  std::size_t metric_;
  bool higher_is_better_;
  std::set<Position> unreadable_;
  Samples samples_;
  std::vector<NoiseFit> fits_;  // None with fewer than two builds.
  double clarity_ = 0;
  Steps steps_;
};

}  // namespace perfsheriff::bisection
