// The two models that turn a metric's runs into a MetricPosterior: one for its level, and one for
// its failures.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "bot/analysis/bisect/attribution.h"
#include "bot/analysis/bisect/posterior.h"
#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {

// Models a metric's level. It infers the steps (posterior.h), tests each on fresh rounds, and
// converts them to the metric's own unit.
class LevelModel {
 public:
  LevelModel(const Search& search, const Timeline& timeline, std::size_t metric,
             std::set<Position> unmeasurable);

  // The largest difference between builds, less half the threshold, in standard deviations of the
  // noise.
  double clarity() const { return clarity_; }
  MetricPosterior posterior(const Attribution& attribution);
  // The end-to-end change that the culprits do not explain. Takes the result of the last
  // `posterior` call, after Attribution::resolve.
  std::optional<EstimatedChange> remainder(const MetricPosterior& posterior) const;

 private:
  std::vector<CommitInterval> infer_intervals(double prior_odds,
                                              const std::vector<double>& shared_odds);
  CommitInterval interval_at(std::size_t index, const StepPosterior& inferred) const;
  void check(CommitInterval& interval, std::size_t index, double size) const;
  EstimatedChange change_from(std::size_t build, Estimate size) const;
  bool passes(double size) const;
  // Whether the estimate passes the threshold, and its lower bound half of it.
  bool is_significant(Estimate size) const;

  Position last_;
  std::size_t metric_;
  bool higher_is_better_;
  std::set<Position> unmeasurable_;
  Samples samples_;
  std::vector<NoiseFit> fits_;  // Empty with fewer than two builds.
  double clarity_ = 0;
  ChangePointPosterior steps_;
};

// Models whether a metric's runs fail. In a working build, runs fail at a background rate that is
// inferred. In a broken build, most or all of them fail. Only a difference between the two ends is
// searched for: a broken stretch between working ends is skipped.
class FailureModel {
 public:
  FailureModel(const Timeline& timeline, std::size_t metric);

  bool any() const;
  // The positions where the metric is absent, or has failed too often for chance.
  std::set<Position> unmeasurable() const;
  // Requires `any`.
  MetricPosterior posterior(const Attribution& attribution) const;

 private:
  struct FailureCounts {
    Position position = 0;
    int values = 0;
    int failures = 0;  // Timeouts included.
    int timeouts = 0;

    int runs() const { return values + failures; }
    double log_likelihood(double rate) const;  // Of these runs, given the failure rate.
  };

  std::vector<double> log_likelihoods(const std::vector<std::size_t>& observed, double rate) const;
  std::vector<double> change_probabilities(const std::vector<std::size_t>& observed,
                                           double prior_odds) const;
  void check(CommitInterval& interval, std::size_t working, std::size_t broken) const;
  EstimatedChange change_between(std::size_t before, std::size_t after) const;
  std::optional<double> median_value(std::size_t index, Observation::Kind kind) const;

  const Timeline& timeline_;
  std::size_t metric_;
  std::vector<FailureCounts> counts_;  // For each position that has run.
};

}  // namespace perfsheriff::bisection
