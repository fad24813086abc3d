#include "bot/analysis/bisect/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "bot/analysis/bisect/matrix.h"
#include "bot/analysis/bisect/mixture.h"
#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {
namespace {

// The builds' levels, separated from the machine's drift. Variances are in units of the noise
// variance.
struct DriftFit {
  std::vector<double> levels;  // For each build.
  Matrix covariance;
  std::vector<double> speed;  // For each run.
  // The penalty in the marginal likelihood for integrating out the levels and the random walk.
  double log_determinant = 0;
};

// Another machine may have any speed: a thousand standard deviations either way.
constexpr double kVarianceBetweenMachines = 1e6;

double step_variance(const Samples& samples, std::size_t run, double drift) {
  const Moment& before = samples.runs[run - 1].moment;
  const Moment& now = samples.runs[run].moment;
  return now.machine == before.machine ? drift * (now.time - before.time)
                                       : kVarianceBetweenMachines;
}

DriftFit steady_means(const Samples& samples, const std::vector<WeightedLevel>& runs) {
  const std::size_t builds = samples.builds.size();
  DriftFit result{std::vector<double>(builds), Matrix(builds, builds),
                  std::vector<double>(runs.size())};
  std::vector<double> weights(builds);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    weights[samples.runs[run].index] += runs[run].weight;
    result.levels[samples.runs[run].index] += runs[run].weight * runs[run].level;
  }
  for (std::size_t build = 0; build < builds; ++build) {
    result.levels[build] /= weights[build];
    result.covariance(build, build) = 1 / weights[build];
    result.log_determinant += std::log(weights[build]);
  }
  return result;
}

// Runs the Kalman smoother on several inputs at once, and returns the machine's estimated speed
// with a row for each run. There is a column for each build, whose input is 1 at that build's runs
// and 0 elsewhere. The input of the last column is the runs' levels.
Matrix smooth(const Samples& samples, const std::vector<WeightedLevel>& runs, double drift,
              double& log_determinant) {
  const std::size_t builds = samples.builds.size();
  Matrix speeds(runs.size(), builds + 1);
  std::vector<double> variances(runs.size());  // The walk starts at zero.
  LogProduct all_kept;
  for (std::size_t run = 1; run < runs.size(); ++run) {
    const double predicted = variances[run - 1] + step_variance(samples, run, drift);
    const double kept = 1 / (1 + predicted * runs[run].weight);
    variances[run] = predicted * kept;
    all_kept.multiply(kept);
    blend(speeds.row(run), 1, speeds.row(run - 1).data(), kept);
    speeds(run, samples.runs[run].index) += 1 - kept;
    speeds(run, builds) += (1 - kept) * runs[run].level;
  }
  log_determinant -= all_kept.log();
  for (std::size_t run = runs.size() - 1; run-- > 0;) {
    if (variances[run] == 0) continue;
    const double pull = variances[run] / (variances[run] + step_variance(samples, run + 1, drift));
    blend(speeds.row(run), 1 - pull, speeds.row(run + 1).data(), pull);
  }
  return speeds;
}

// Separates the builds' levels from the machine's changes of speed, by generalised least squares:
//
//   run = level of its build + speed of the machine + noise
//
// The speed is a random walk, whose variance grows by `drift` during one run. With no drift, the
// result is each build's mean. With much drift, only runs that are adjacent in time are compared,
// as in a paired test. The smoother integrates the walk out in O(runs x builds) time.
DriftFit fit_drift(const Samples& samples, const std::vector<WeightedLevel>& runs, double drift) {
  if (drift == 0 && samples.runs.front().moment.machine == samples.runs.back().moment.machine) {
    return steady_means(samples, runs);
  }
  const std::size_t builds = samples.builds.size();
  DriftFit result;
  const Matrix speeds = smooth(samples, runs, drift, result.log_determinant);

  Matrix information(builds, builds);
  std::vector<double> weighted_sums(builds);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::size_t build = samples.runs[run].index;
    const double weight = runs[run].weight;
    const std::span<double> row = information.row(build);
    blend(row, 1, speeds.row(run).data(), -weight);
    row[build] += weight;
    weighted_sums[build] += weight * (runs[run].level - speeds(run, builds));
  }
  result.log_determinant += information.invert();
  result.covariance = std::move(information);
  result.levels = result.covariance.times(weighted_sums);
  result.speed.reserve(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    result.speed.push_back(speeds(run, builds) - dot(result.levels, speeds.row(run)));
  }
  return result;
}

struct DriftRate {
  double variance;  // Gained during one run, relative to the noise variance.
  double prior;
};
// The rates range from no drift to a machine whose drift between two runs exceeds the noise.
constexpr std::array<DriftRate, 5> kDriftRates{
    {{0, 0.55}, {0.008, 0.15}, {0.05, 0.12}, {0.3, 0.12}, {2, 0.06}}};

// Fits that are this far behind the best (in nats), or beyond this many, are dropped to save time.
constexpr double kMaxEvidenceDeficit = 5;
constexpr std::size_t kMaxFits = 4;
// A mixture has three more parameters. They take degrees of freedom, and incur a complexity penalty
// like that of BIC.
constexpr double kMixtureParameters = 3;
constexpr double kMixturePenalty = 1.5;
constexpr double kMixturePenaltyPerLogRun = 0.7;
// The number of EM steps when starting from a Gaussian fit, and from another mixture. Builds may
// switch modes once, when `kStepsAfterModeSwitch` steps are left.
constexpr int kMixtureSteps = 7;
constexpr int kFurtherSteps = 4;
constexpr int kStepsAfterModeSwitch = 3;
// With this much persistence, one disturbance can cover a whole job.
constexpr double kLastingDisturbance = 0.3;
// A variance with f degrees of freedom is inflated by 1 + this / f. A normal distribution then has
// about the 99% point of Student's t.
constexpr double kWidening = 3.5;
// Uncertainty about which runs were disturbed costs at most this fraction of their weight.
constexpr double kMaxLost = 0.7;
// A build's own variance is shrunk towards the pooled one, which counts as this many runs.
constexpr double kPooledRuns = 16;
// A shift of fewer standard deviations merges with the noise, so a level has only one likely value.
constexpr double kDistinctShift = 2.5;
constexpr double kShiftUncertainty = 0.15;
// Even if no disturbance was seen so far, the next run may be the first, and each following run is
// then disturbed with this probability. The size is a guess: 10%, or five standard deviations.
constexpr double kUnseenRepeats = 0.2;
constexpr double kUnseenShift = 0.1;
constexpr double kUnseenDeviations = 5;
constexpr double kMinOutlierLogOdds = -8;

double count(const auto& items) { return static_cast<double>(items.size()); }

// Fits one noise model. It holds the weighted runs and their least-squares solution.
class NoiseFitter {
 public:
  NoiseFitter(const Samples& samples, const DriftRate& drift) : samples_(&samples), drift_(drift) {
    runs_.reserve(samples.runs.size());
    for (const LevelSample& run : samples.runs) runs_.push_back({run.level, 1});
    solve();
  }

  double degrees_of_freedom() const { return count(samples_->runs) - count(samples_->builds); }

  NoiseFit gaussian() const {
    const double variance = gaussian_variance();
    const double misfit = dot(residuals_, residuals_) / variance +
                          count(runs_) * std::log(2 * std::numbers::pi * variance);
    NoiseFit fit = finish(-misfit / 2, variance, degrees_of_freedom(), 1);
    if (samples_->exact) return fit;
    for (std::size_t build = 0; build < samples_->builds.size(); ++build) {
      const double log_odds = (samples_->builds[build].runs - 1) * std::log(kUnseenRepeats) -
                              std::log(degrees_of_freedom() + 2);
      if (log_odds < kMinOutlierLogOdds) continue;
      fit.outliers.push_back(
          {build, log_odds, 0, square(kUnseenShift) + square(kUnseenDeviations) * variance});
    }
    return fit;
  }

  double skew() const {
    double sum = 0;
    for (const double residual : residuals_) sum += residual * square(residual);
    return sum;
  }

  // Fits a mixture, starting from the Gaussian fit.
  NoiseFit fit_mixture(double side) {
    mixture_.emplace(*samples_, std::sqrt(gaussian_variance()), side);
    for (double& residual : residuals_) residual += mixture_->rate() * mixture_->shift();
    return run_em(kMixtureSteps);
  }

  // The same, but starts each build's level at its most extreme run on the calm side.
  NoiseFit fit_mixture_from_edge(double side) {
    mixture_.emplace(*samples_, std::sqrt(gaussian_variance()), side);
    mixture_->narrow();
    std::vector<double> edges(samples_->builds.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      double& edge = edges[samples_->runs[run].index];
      if (side * residuals_[run] < side * edge) edge = residuals_[run];
    }
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      residuals_[run] -= edges[samples_->runs[run].index];
    }
    return run_em(kMixtureSteps);
  }

  // Continues from the fitted mixture, with another rate of drift.
  NoiseFit refit_with_drift(const DriftRate& drift) {
    drift_ = drift;
    return run_em(kFurtherSteps);
  }

 private:
  NoiseFit run_em(int steps) {
    for (int left = steps; left > 0; --left) {
      expectation_step();
      if (left == kStepsAfterModeSwitch && switch_to_likelier_modes()) expectation_step();
      solve();
      mixture_->maximization_step(residuals_, responsibilities_, drift_cost_);
    }
    expectation_step();
    double weight = 0;
    double lost = 0;
    for (const Responsibility& responsibility : responsibilities_) {
      weight += responsibility.weight;
      lost += responsibility.lost;
    }
    const double penalty = kMixturePenalty + kMixturePenaltyPerLogRun * std::log(count(runs_));
    NoiseFit fit =
        finish(mixture_->log_likelihood(likelihoods_) - penalty, square(mixture_->deviation()),
               degrees_of_freedom() - kMixtureParameters, 1 - std::min(lost / weight, kMaxLost));
    fit.outliers = possible_outliers();
    fit.disturbed_upwards = mixture_->shift() > 0;
    fit.steady = fit.steady && mixture_->persistence() < kLastingDisturbance;
    return fit;
  }

  void solve() {
    drift_fit_ = fit_drift(*samples_, runs_, drift_.variance);
    residuals_.resize(runs_.size());
    drift_cost_ = 0;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const double expected = drift_fit_.levels[samples_->runs[run].index] + drift_fit_.speed[run];
      residuals_[run] = samples_->runs[run].level - expected;
      drift_cost_ += runs_[run].weight * (runs_[run].level - expected) * drift_fit_.speed[run];
    }
    drift_cost_ = std::max(drift_cost_, 0.0);
  }

  void expectation_step() {
    likelihoods_ = mixture_->likelihoods(residuals_);
    responsibilities_ = mixture_->expectation_step(residuals_, likelihoods_);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      runs_[run] = {samples_->runs[run].level - responsibilities_[run].correction,
                    responsibilities_[run].weight};
    }
  }

  double gaussian_variance() const {
    if (degrees_of_freedom() < 1) {
      // The known noise already allows for its own uncertainty, which `finish` would add again.
      const auto& known = samples_->known_noise;
      return known ? square(std::max(*known, samples_->least_noise)) / (1 + kWidening)
                   : square(kUnseenShift);
    }
    const double squares = dot(residuals_, residuals_) + drift_cost_;
    return std::max(squares / degrees_of_freedom(), square(samples_->least_noise));
  }

  // Disturbances in both directions form no second mode, but may still have hit every run of a
  // build that has few.
  std::vector<OutlierBuild> scattered_outliers() const {
    std::vector<OutlierBuild> outliers;
    if (mixture_->spread() < kDistinctShift * mixture_->deviation()) return outliers;
    for (std::size_t build = 0; build < samples_->builds.size(); ++build) {
      const double log_odds = samples_->builds[build].runs * std::log(mixture_->rate());
      if (log_odds >= kMinOutlierLogOdds) {
        outliers.push_back({build, log_odds, 0, square(mixture_->spread())});
      }
    }
    return outliers;
  }

  // For each build, the odds that its true level is one shift away from the fitted one.
  std::vector<OutlierBuild> possible_outliers() const {
    std::vector<OutlierBuild> outliers;
    if (std::abs(mixture_->shift()) < kDistinctShift * mixture_->deviation()) {
      return scattered_outliers();
    }
    const double fitted_log_likelihood = mixture_->log_likelihood(likelihoods_);
    for (const double shift : {mixture_->shift(), -mixture_->shift()}) {
      const std::vector<ComponentDensities> shifted = mixture_->likelihoods(residuals_, shift);
      const std::vector<double> shifted_log_likelihoods =
          mixture_->log_likelihoods(likelihoods_, shifted);
      std::vector<double> weights(shifted_log_likelihoods.size());
      std::vector<double> other_weights(shifted_log_likelihoods.size());
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        weights[samples_->runs[run].index] += runs_[run].weight;
        other_weights[samples_->runs[run].index] += mixture_->weight_of(shifted[run]);
      }
      for (std::size_t build = 0; build < shifted_log_likelihoods.size(); ++build) {
        const double weight = weights[build];
        // Disturbed runs constrain the level less, so a wider range of levels fits them.
        const double widening =
            std::min(weight / other_weights[build], square(shift / mixture_->deviation()) * weight);
        const double log_odds =
            shifted_log_likelihoods[build] - fitted_log_likelihood + std::log(widening) / 2;
        if (log_odds < kMinOutlierLogOdds) continue;
        const double variance = square(mixture_->deviation()) * (widening - 1) / weight;
        outliers.push_back(
            {build, log_odds, shift, std::max(variance, square(kShiftUncertainty * shift))});
      }
    }
    return outliers;
  }

  // Moves builds to their likelier mode, since EM never leaves a local optimum by itself.
  bool switch_to_likelier_modes() {
    bool moved = false;
    for (const OutlierBuild& outlier : possible_outliers()) {
      if (outlier.log_odds <= 0) continue;
      moved = true;
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        if (samples_->runs[run].index == outlier.build) residuals_[run] += outlier.shift;
      }
    }
    return moved;
  }

  // A commit can make a benchmark noisier. The pooled variance would then be too small for its
  // builds.
  void widen_noisy_builds(NoiseFit& fit) const {
    std::vector<double> squares(samples_->builds.size());
    std::vector<double> weights(samples_->builds.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const double residual = residuals_[run] + runs_[run].level - samples_->runs[run].level;
      squares[samples_->runs[run].index] += runs_[run].weight * square(residual);
      weights[samples_->runs[run].index] += runs_[run].weight;
    }
    for (std::size_t build = 0; build < squares.size(); ++build) {
      const double own = (kPooledRuns * fit.variance + squares[build]) /
                         (kPooledRuns + samples_->builds[build].runs - 1);
      fit.covariance(build, build) += std::max(0.0, own - fit.variance) / weights[build];
    }
  }

  NoiseFit finish(double log_likelihood, double variance, double degrees_of_freedom,
                  double efficiency) const {
    NoiseFit fit{
        .steady = drift_.variance == 0,
        .variance = variance * (1 + kWidening / std::max(degrees_of_freedom, 1.0)) / efficiency,
        .levels = drift_fit_.levels,
        .covariance = drift_fit_.covariance,
        .runs = runs_};
    const double volume =
        count(fit.levels) * std::log(2 * std::numbers::pi * variance) - drift_fit_.log_determinant;
    fit.log_evidence =
        std::log(drift_.prior) + log_likelihood + (volume - drift_cost_ / variance) / 2;
    const double usual_speed =
        std::reduce(drift_fit_.speed.begin(), drift_fit_.speed.end()) / count(runs_);
    for (std::size_t build = 0; build < fit.levels.size(); ++build) {
      fit.levels[build] += usual_speed;
      for (double& cell : fit.covariance.row(build)) cell *= fit.variance;
    }
    widen_noisy_builds(fit);
    return fit;
  }

  const Samples* samples_;
  DriftRate drift_;
  std::vector<WeightedLevel> runs_;
  std::optional<NoiseMixture> mixture_;
  std::vector<ComponentDensities> likelihoods_;  // From the last E step.
  std::vector<Responsibility> responsibilities_;
  DriftFit drift_fit_;
  std::vector<double> residuals_;  // Of the raw runs, before any correction.
  double drift_cost_ = 0;
};

// Adds mixture fits to `fits`, whose last item is the Gaussian fit at this rate of drift. Returns
// the best log evidence.
//
// A mixture has many local optima, so a promising one is restarted from other points. It starts
// from both edges, because the skew does not tell which of two similar modes is the calm one. It
// also starts from `mixture`, because a Gaussian fit with much drift mistakes a burst for a change
// of speed.
double add_mixtures(const NoiseFitter& gaussian, const DriftRate& drift,
                    std::optional<NoiseFitter>& mixture, std::vector<NoiseFit>& fits) {
  std::optional<NoiseFitter> previous = std::exchange(mixture, std::nullopt);
  double best = fits.back().log_evidence;
  const auto first = std::ssize(fits);
  const auto add = [&](NoiseFit fit, NoiseFitter& fitter) {
    if (fit.log_evidence > best) {
      best = fit.log_evidence;
      mixture = std::move(fitter);
    }
    // Starts that end at the same optimum must not count twice.
    const auto twin = std::find_if(fits.begin() + first, fits.end(), [&](const NoiseFit& other) {
      return other.disturbed_upwards == fit.disturbed_upwards;
    });
    if (twin == fits.end()) {
      fits.push_back(std::move(fit));
    } else if (fit.log_evidence > twin->log_evidence) {
      *twin = std::move(fit);
    }
  };
  NoiseFitter fresh = gaussian;
  add(fresh.fit_mixture(gaussian.skew()), fresh);
  if (previous) add(previous->refit_with_drift(drift), *previous);
  if (mixture && !previous) {
    for (const double side : {1.0, -1.0}) {
      NoiseFitter edged = gaussian;
      add(edged.fit_mixture_from_edge(side), edged);
    }
  }
  return best;
}

}  // namespace

std::vector<NoiseFit> fit_noise(const Samples& samples) {
  if (samples.exact) return {NoiseFitter(samples, kDriftRates.front()).gaussian()};
  std::vector<NoiseFit> fits;
  // The best at the previous rate, if it beat the Gaussian fit.
  std::optional<NoiseFitter> mixture;
  double best = -std::numeric_limits<double>::infinity();
  for (const DriftRate& drift : kDriftRates) {
    const NoiseFitter gaussian(samples, drift);
    double evidence = fits.emplace_back(gaussian.gaussian()).log_evidence;
    if (gaussian.degrees_of_freedom() > kMixtureParameters + 1) {
      evidence = add_mixtures(gaussian, drift, mixture, fits);
    }
    if (evidence < best - kMaxEvidenceDeficit) break;  // More drift would fit worse still.
    best = std::max(best, evidence);
  }
  std::ranges::stable_sort(fits, std::greater{}, &NoiseFit::log_evidence);
  fits.resize(std::min(fits.size(), kMaxFits));
  while (fits.back().log_evidence < best - kMaxEvidenceDeficit) fits.pop_back();
  return fits;
}

}  // namespace perfsheriff::bisection
