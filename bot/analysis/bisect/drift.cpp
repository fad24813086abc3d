#include "bot/analysis/bisect/drift.h"

#include <cmath>

namespace perfsheriff::bisection {
namespace {

// Another machine may have any speed: a thousand deviations either way.
constexpr double kVarianceBetweenMachines = 1e6;

double step_variance(const Samples& samples, std::size_t run, double drift) {
  const Moment& before = samples.runs[run - 1].moment;
  const Moment& now = samples.runs[run].moment;
  return now.machine == before.machine ? drift * (now.time - before.time)
                                       : kVarianceBetweenMachines;
}

Separation steady_means(const Samples& samples, const std::vector<Weighted>& runs) {
  const std::size_t builds = samples.builds.size();
  Separation result{std::vector<double>(builds), Matrix(builds, builds),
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

// What the smoother takes for the machine's speed at each run (a row), were it shown only ones at
// the runs of one build (a column for each), or the runs' levels (the last column).
Matrix smooth(const Samples& samples, const std::vector<Weighted>& runs, double drift,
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

}  // namespace

Separation separate(const Samples& samples, const std::vector<Weighted>& runs, double drift) {
  if (drift == 0 && samples.runs.front().moment.machine == samples.runs.back().moment.machine) {
    return steady_means(samples, runs);
  }
  const std::size_t builds = samples.builds.size();
  Separation result;
  const Matrix speeds = smooth(samples, runs, drift, result.log_determinant);

  Matrix information(builds, builds);
  std::vector<double> pulls(builds);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::size_t build = samples.runs[run].index;
    const double weight = runs[run].weight;
    const std::span<double> row = information.row(build);
    blend(row, 1, speeds.row(run).data(), -weight);
    row[build] += weight;
    pulls[build] += weight * (runs[run].level - speeds(run, builds));
  }
  result.log_determinant += information.invert();
  result.covariance = std::move(information);
  result.levels = result.covariance.times(pulls);
  result.speed.reserve(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    result.speed.push_back(speeds(run, builds) - dot(result.levels, speeds.row(run)));
  }
  return result;
}

}  // namespace perfsheriff::bisection
