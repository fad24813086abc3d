#include "bot/analysis/bisect/warm_up.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "bot/analysis/bisect/matrix.h"
#include "bot/analysis/statistics.h"

namespace perfsheriff::bisection {
namespace {

// Older checkouts may differ in age by a run or two, which saves many short jobs to catch up.
constexpr double kAgeTolerance = 0.1;
constexpr double kMaxAgeDifference = 2;
constexpr int kMaxCatchUpRuns = 40;

// The longest warm-up, and how far beyond a known one a further effect is searched for.
constexpr int kAgesTried = 12;
// The false-positive rate for an effect of age. A false positive only costs runs.
constexpr double kFalseAlarmRate = 0.002;
constexpr double kMinDegreesOfFreedom = 3;
constexpr double kMinStatistic = 4;
// A shift in the machine's speed looks like an effect of age to builds that reach that age
// together. So the effect must show in several jobs, and in nearly all in which it could. A large
// and early effect needs fewer jobs.
constexpr std::size_t kMinJobs = 4;
constexpr std::size_t kMinJobsIfLarge = 2;
constexpr double kLargeEffect = 0.15;
constexpr int kEarlyAge = 8;
constexpr double kMinAgreeingShare = 0.8;

// Checkouts never warm up if this many builds, with this many runs each, all drift at a similar
// rate that passes the threshold within `kRunsToMatter` runs.
constexpr std::size_t kDriftingBuilds = 3;
constexpr std::size_t kRunsForARate = 4;
constexpr double kLikeRates = 2;
constexpr double kRunsToMatter = 10;
constexpr double kMinStatisticOfADrift = 10;

struct AgedRun {
  int age = 0;
  double level = 0;
  std::size_t job = 0;
  std::size_t time = 0;  // How many runs of any build came before it.
};
using RunsByBuild = std::map<Position, std::vector<AgedRun>>;

RunsByBuild levels_of(const Search& search, std::size_t metric) {
  RunsByBuild builds;
  std::size_t time = 0;
  for (std::size_t job = 0; job < search.jobs.size(); ++job) {
    for (const ObservedRun& run : search.jobs[job].rounds | std::views::join) {
      if (metric >= run.observations.size()) continue;
      const Observation& observation = run.observations[metric];
      if (observation.kind != Observation::Kind::Value || *observation.value <= 0) continue;
      builds[run.position].push_back({run.age, std::log(*observation.value), job, time++});
    }
  }
  return builds;
}

// The rival of every effect of age: the machine was slower or faster for one stretch of time.
// Returns the sum of squares that the best such stretch explains, in the runs from age `from` on.
double explained_by_time(const RunsByBuild& builds, int from) {
  struct Residual {
    std::size_t build = 0;
    double value = 0;
  };
  std::map<std::size_t, Residual> by_time;
  std::vector<double> counts;
  for (const auto& [position, runs] : builds) {
    std::vector<double> levels;
    for (const AgedRun& run : runs) {
      if (run.age >= from) levels.push_back(run.level);
    }
    if (levels.empty()) continue;
    const double mean = analysis::mean_of(levels);
    for (const AgedRun& run : runs) {
      if (run.age >= from) by_time[run.time] = {counts.size(), run.level - mean};
    }
    counts.push_back(static_cast<double>(levels.size()));
  }
  constexpr double kLeastWeight = 0.25;  // A stretch that splits a build's runs has at least 0.5.
  double best = 0;
  for (auto first = by_time.begin(); first != by_time.end(); ++first) {
    std::vector<double> inside(counts.size());
    double sum = 0;
    double weight = 0;  // The sum over builds of inside * outside / count.
    for (auto run = first; run != by_time.end(); ++run) {
      const auto& [build, value] = run->second;
      sum += value;
      weight += 1 - (2 * inside[build]++ + 1) / counts[build];
      if (weight > kLeastWeight) best = std::max(best, square(sum) / weight);
    }
  }
  return best;
}

// A least-squares fit of: level = the build's own level + shift, if the age is below the split.
struct AgeEffect {
  double shift = 0;
  double statistic = 0;  // The absolute t statistic.
  double degrees_of_freedom = 0;
  int split = 0;
  double explained = 0;                  // The sum of squares.
  std::map<std::size_t, double> shifts;  // For each job in which a build passed the split.
};

AgeEffect fit_age_effect(const RunsByBuild& builds, int from, int split) {
  AgeEffect effect{.degrees_of_freedom = -1, .split = split};
  double squares = 0;
  double weight = 0;
  for (const auto& [position, runs] : builds) {
    double count = 0;
    double sum = 0;
    double early = 0;
    double early_sum = 0;
    for (const auto& [age, absolute, job, time] : runs) {
      if (age < from) continue;
      const double level = absolute - runs.back().level;
      ++count;
      sum += level;
      squares += square(level);
      early += age < split ? 1 : 0;
      early_sum += age < split ? level : 0;
    }
    if (count == 0) continue;
    squares -= square(sum) / count;
    effect.degrees_of_freedom += count - 1;
    if (early == 0 || early == count) continue;
    const auto is_late = [&](const AgedRun& run) { return run.age >= split; };
    effect.shifts[std::ranges::find_if(runs, is_late)->job] =
        early_sum / early - (sum - early_sum) / (count - early);
    weight += early * (count - early) / count;
    effect.shift += early_sum - early * sum / count;
  }
  if (weight == 0 || effect.degrees_of_freedom < kMinDegreesOfFreedom) return {};
  effect.shift /= weight;
  constexpr double kRoundingError = 1e-18;
  effect.explained = square(effect.shift) * weight;
  effect.statistic = std::sqrt(effect.explained * effect.degrees_of_freedom /
                               std::max(squares - effect.explained, kRoundingError));
  return effect;
}

bool is_real(const AgeEffect& effect, double threshold, std::size_t metrics) {
  if (std::abs(effect.shift) <= threshold / 2) return false;
  const bool large = std::abs(effect.shift) > kLargeEffect && effect.split <= kEarlyAge;
  const auto agreeing = static_cast<std::size_t>(std::ranges::count_if(
      effect.shifts, [&](const auto& one) { return one.second / effect.shift > 0.5; }));
  if (agreeing < (large ? kMinJobsIfLarge : kMinJobs) ||
      static_cast<double>(agreeing) <
          kMinAgreeingShare * static_cast<double>(effect.shifts.size())) {
    return false;
  }
  const double tail = kFalseAlarmRate / (kAgesTried * static_cast<double>(metrics));
  return effect.statistic > kMinStatistic &&
         effect.statistic > analysis::critical_t(effect.degrees_of_freedom, tail);
}

// Fits a line to each build's runs from age `from` on. The machine's own drift depends on the time
// and not on the age, so it would give the builds different slopes.
bool keeps_drifting(const RunsByBuild& builds, int from, double threshold) {
  std::vector<double> rates;
  double explained = 0;
  double unexplained = 0;
  double degrees_of_freedom = 0;
  for (const auto& [position, runs] : builds) {
    std::vector<double> ages;
    std::vector<double> levels;
    for (const AgedRun& run : runs) {
      if (run.age < from) continue;
      ages.push_back(run.age);
      levels.push_back(run.level);
    }
    if (ages.size() < kRunsForARate || analysis::variance_of(ages) == 0) continue;
    const double mean_age = analysis::mean_of(ages);
    for (double& age : ages) age -= mean_age;
    const auto count = static_cast<double>(ages.size());
    const double fitted =
        square(rates.emplace_back(dot(ages, levels) / dot(ages, ages))) * dot(ages, ages);
    explained += fitted;
    unexplained += analysis::variance_of(levels) * (count - 1) - fitted;
    degrees_of_freedom += count - 2;
  }
  if (rates.size() < kDriftingBuilds) return false;
  const double usual = median_of(rates);
  const auto is_like = [&](double rate) {
    return rate / usual > 1 / kLikeRates && rate / usual < kLikeRates;
  };
  return std::abs(usual) * kRunsToMatter > threshold && std::ranges::all_of(rates, is_like) &&
         explained * degrees_of_freedom > square(kMinStatisticOfADrift) * unexplained &&
         explained > explained_by_time(builds, from);
}

// A warm-up may fade over several runs, so the runs after each split are searched again.
int warm_up_of(const Search& search, std::size_t metric) {
  const RunsByBuild builds = levels_of(search, metric);
  int warm_up = search.known_warm_up;
  if (keeps_drifting(builds, std::max(warm_up, 1), search.thresholds[metric])) return kNeverWarm;
  while (true) {
    AgeEffect best;
    for (int split = warm_up + 1; split <= warm_up + kAgesTried; ++split) {
      AgeEffect effect = fit_age_effect(builds, warm_up, split);
      if (effect.statistic > best.statistic &&
          is_real(effect, search.thresholds[metric], search.thresholds.size())) {
        best = std::move(effect);
      }
    }
    if (best.split == 0 || best.explained <= explained_by_time(builds, warm_up)) return warm_up;
    if (best.split > kAgesTried) return kNeverWarm;
    warm_up = best.split;
  }
}

// The age of the position's next run. A cached checkout counts as new until it has run.
int age_of(const Search& search, Position position) {
  for (const JobEvidence& job : search.jobs | std::views::reverse) {
    for (const ObservedRound& round : job.rounds | std::views::reverse) {
      const auto run = std::ranges::find(round, position, &ObservedRun::position);
      if (run != round.end()) return run->age + run->starts;
    }
  }
  return 0;
}

}  // namespace

bool have_similar_ages(int one, int other) {
  const int younger = std::min(one, other);
  const double tolerance =
      younger < 2 ? 0 : std::clamp(kAgeTolerance * younger, 1.0, kMaxAgeDifference);
  return std::abs(one - other) <= tolerance;
}

int runs_to_warm_up(const Search& search) {
  int warm_up = 0;
  for (std::size_t metric = 0; metric < search.thresholds.size(); ++metric) {
    warm_up = std::max(warm_up, warm_up_of(search, metric));
  }
  return warm_up;
}

Search without_runs_below(Search search, int age) {
  for (JobEvidence& job : search.jobs) {
    for (ObservedRound& round : job.rounds) {
      std::erase_if(round, [&](ObservedRun& run) { return run.age < age; });
    }
  }
  return search;
}

void prepare_checkouts(const Search& search, NextJob& job) {
  if (!search.keeps_builds) {  // All of a job's checkouts are new.
    job.rounds += job.warm_up;
    return;
  }
  const auto age = [&](Position position) { return age_of(search, position); };
  const auto [youngest, oldest] = std::ranges::minmax(job.positions, {}, age);
  if (age(youngest) < job.warm_up) {
    const bool all_cold = age(oldest) < job.warm_up;
    job.rounds = job.warm_up - age(youngest) + (all_cold ? job.rounds : 1);
    std::erase_if(job.positions, [&](Position position) { return age(position) >= job.warm_up; });
  } else if (job.is_check && !have_similar_ages(age(youngest), age(oldest))) {
    job.positions = {youngest};
    job.only_ages = true;
    job.rounds = 1;
    while (job.rounds < kMaxCatchUpRuns &&
           !have_similar_ages(age(youngest) + job.rounds, age(oldest))) {
      ++job.rounds;
    }
  }
}

}  // namespace perfsheriff::bisection
