// Noise as a mixture model, fitted by expectation-maximisation (EM). Most runs are calm. Some are
// disturbed: they are shifted, and have a variance of their own. A very few are wild outliers,
// which carry no information.
//
// The shift may have either sign, since a disturbance raises a time and lowers a throughput. A
// disturbance may last for several runs, as another process's burst of work does, so calm and
// disturbed are the two states of a hidden Markov chain.
#pragma once

#include <span>
#include <vector>

#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {

// The density of a run's residual under each component of the mixture.
struct ComponentDensities {
  double calm = 0;
  double disturbed = 0;
  double wild = 0;
};

// The result of the E step for one run.
struct Responsibility {
  double calm = 0;  // This and the next are the posterior probabilities of the two states.
  double disturbed = 0;
  double lasted = 0;      // The probability that this run and the next were both disturbed.
  double weight = 0;      // The run's weight in least squares, relative to a calm run's.
  double correction = 0;  // The expected shift, to be subtracted from the run's level.
  double lost = 0;        // The part of `weight` that is lost because the run's state is uncertain.
};

class NoiseMixture {
 public:
  // An initial guess, from the standard deviation of a Gaussian fit. The shift takes the sign of
  // `side`.
  NoiseMixture(const Samples& samples, double deviation, double side);
  // Changes the initial guess to two modes of equal variance.
  void narrow() { spread_ = deviation_; }

  // In all of these, the spans have an item for each run. `added` is added to each residual.
  std::vector<ComponentDensities> likelihoods(std::span<const double> residuals,
                                              double added = 0) const;
  double log_likelihood(std::span<const ComponentDensities> runs) const;
  // For each build, the log-likelihood if that build's runs are taken from `others`.
  std::vector<double> log_likelihoods(std::span<const ComponentDensities> runs,
                                      std::span<const ComponentDensities> others) const;
  std::vector<Responsibility> expectation_step(std::span<const double> residuals,
                                               std::span<const ComponentDensities> runs) const;
  // Updates the parameters. `drift_cost` is the sum of squares that the machine's random walk has
  // absorbed.
  void maximization_step(std::span<const double> residuals,
                         std::span<const Responsibility> responsibilities, double drift_cost);

  double weight_of(const ComponentDensities& run) const;
  double deviation() const { return deviation_; }
  double shift() const { return shift_; }
  double spread() const { return spread_; }
  double rate() const { return rate_; }
  double persistence() const { return persistence_; }

 private:
  void set_persistence(double persistence);

  const Samples* samples_;
  double deviation_;  // The standard deviation of calm runs.
  // The fraction of runs that are disturbed, their mean shift and their standard deviation.
  double rate_;
  double shift_;
  double spread_;
  double persistence_ = 0;    // The probability that a run inherits the previous run's state.
  std::vector<double> kept_;  // The same for each run, allowing for the pause before it.
};

}  // namespace perfsheriff::bisection
