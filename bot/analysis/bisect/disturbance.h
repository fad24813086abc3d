// Noise as a mixture: most runs are calm, some are disturbed by a shift with a spread of its own,
// and a very few are wild and say nothing. The shift has either sign, since a disturbance raises
// a time and lowers a throughput. It may last for several runs, as a neighbour's burst of work
// does, so calm and disturbed are the two states of a hidden Markov chain.
#pragma once

#include <span>
#include <vector>

#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {

// The density of a run's distance from its build's level, were the run of each kind.
struct Likelihood {
  double calm = 0;
  double disturbed = 0;
  double wild = 0;
};

// What the mixture makes of one run.
struct Judgement {
  double calm = 0;  // The chances that it was so.
  double disturbed = 0;
  double lasted = 0;      // The chance that it and the next run were both disturbed.
  double weight = 0;      // Against a calm run's.
  double correction = 0;  // To be taken off its level.
  double lost = 0;        // The part of `weight` that doubt about its kind takes away again.
};

class Disturbance {
 public:
  // A first guess, from the deviation of a plain fit. Its shift has the sign of `side`.
  Disturbance(const Samples& samples, double deviation, double side);
  // Makes the guess one of two equally sharp modes.
  void narrow() { spread_ = deviation_; }

  // The spans have an item for each run.
  std::vector<Likelihood> likelihoods(std::span<const double> residuals, double added = 0) const;
  double log_chance(std::span<const Likelihood> runs) const;
  // The same for each build, with its own runs taken from `others`.
  std::vector<double> log_chances(std::span<const Likelihood> runs,
                                  std::span<const Likelihood> others) const;
  std::vector<Judgement> judge(std::span<const double> residuals,
                               std::span<const Likelihood> runs) const;
  // One step of expectation-maximisation. `drift_cost` is the sum of squares that the machine's
  // walk has taken up.
  void refit(std::span<const double> residuals, std::span<const Judgement> judgements,
             double drift_cost);

  double weight_of(const Likelihood& run) const;
  double deviation() const { return deviation_; }
  double shift() const { return shift_; }
  double spread() const { return spread_; }
  double rate() const { return rate_; }
  double persistence() const { return persistence_; }

 private:
  void set_persistence(double persistence);

  const Samples* samples_;
  double deviation_;  // Of calm runs.
  double rate_;
  double shift_;
  double spread_;
  double persistence_ = 0;    // The chance that a run's state is simply that of the run before.
  std::vector<double> kept_;  // The same for each run, after whatever pause came before it.
};

}  // namespace perfsheriff::bisection
