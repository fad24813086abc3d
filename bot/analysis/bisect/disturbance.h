// Noise as a mixture: most runs are calm, some are disturbed by a shift with a spread of its own,
// and a very few are wild and say nothing. The shift has either sign, since a disturbance raises
// a time and lowers a throughput.
#pragma once

#include <span>

namespace perfsheriff::bisection {

// What the mixture makes of one run's distance from its build's level.
struct Judgement {
  double density = 0;
  double calm = 0;  // The chances that the run was so.
  double disturbed = 0;
  double weight = 0;      // Against a calm run's.
  double correction = 0;  // To be taken off the run's level.
  double lost = 0;        // The part of `weight` that doubt about its kind takes away again.
};

class Disturbance {
 public:
  // A first guess, from the deviation of a plain fit. Its shift has the sign of `side`.
  static Disturbance guess(double deviation, double side);

  Judgement judge(double residual) const;
  // One step of expectation-maximisation. `drift_cost` is the sum of squares that the machine's
  // walk has taken up, and `builds` the number of levels that were fitted.
  Disturbance refitted(std::span<const double> residuals, std::span<const Judgement> judgements,
                       double drift_cost, double builds, double least_deviation) const;

  double deviation() const { return deviation_; }
  double shift() const { return shift_; }
  double mean() const { return rate_ * shift_; }

 private:
  Disturbance(double deviation, double rate, double shift, double spread)
      : deviation_(deviation), rate_(rate), shift_(shift), spread_(spread) {}

  double deviation_;  // Of calm runs.
  double rate_;
  double shift_;
  double spread_;
};

}  // namespace perfsheriff::bisection
