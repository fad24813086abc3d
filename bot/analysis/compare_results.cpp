#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <string_view>
#include <utility>

#include "bot/analysis/compare.h"
#include "bot/analysis/statistics.h"
#include "bot/analysis/verdict.h"

namespace perfsheriff {
namespace {

constexpr double kTail = 0.025;

// The squared standard error of a measurement's value.
double squared_error(const Measurement& measurement) {
  std::vector<double> samples = measurement.samples;
  // A few stray samples do not move a median, so they must not widen its interval without limit.
  constexpr double kStray = 0.1;
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  const auto strays = static_cast<std::size_t>(kStray * count);
  const double low = samples[strays];
  const double high = samples[samples.size() - 1 - strays];
  for (double& sample : samples) sample = std::clamp(sample, low, high);
  // A median varies more than a mean does, by this factor for normal noise.
  return std::numbers::pi / 2 * variance_of(samples) / count;
}

// Half the width of Welch's interval for the difference of two values with these squared errors.
double welch_margin(double first, std::size_t first_count, double second,
                    std::size_t second_count) {
  const double total = first + second;
  if (!(total > 0) || !std::isfinite(total)) return 0;
  const auto term = [&](double part, std::size_t count) {
    return (part / total) * (part / total) / static_cast<double>(count - 1);
  };
  return critical_t(1 / (term(first, first_count) + term(second, second_count)), kTail) *
         std::sqrt(total);
}

// A narrow interval may reach past the threshold, or a change just short of it would never have a
// verdict.
bool rules_out_change(Interval interval, double threshold) {
  return (interval.low >= -threshold && interval.high <= threshold) ||
         interval.high - interval.low <= threshold;
}

std::vector<double> sorted(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples;
}

Comparison compare_samples(const Target& target, const Measurement& before,
                           const Measurement& after) {
  const double old_value = *before.value;
  const double new_value = *after.value;
  Comparison row = compare_values(target, old_value, new_value);
  if (before.samples.size() < 2 || after.samples.size() < 2) return row;

  const auto margin = [&](double old_unit, double new_unit) {
    return welch_margin(squared_error(before) / old_unit / old_unit, before.samples.size(),
                        squared_error(after) / new_unit / new_unit, after.samples.size());
  };
  Interval interval;
  if (old_value > 0 && new_value > 0) {
    double width = margin(old_value, new_value);
    row.exact = width == 0;
    if (!row.exact) width = std::hypot(width, layout_allowance(target.threshold));
    const double ratio = new_value / old_value;
    interval = {ratio * std::exp(-width) - 1, ratio * std::exp(width) - 1};
  } else {
    const double width = margin(1, 1);
    row.exact = width == 0;
    interval = {relative_move(old_value, new_value - width),
                relative_move(old_value, new_value + width)};
  }
  if (row.change) row.interval = interval;
  // The same samples on both sides are one measurement, however they scatter.
  const bool sure = row.verdict == Verdict::Unchanged
                        ? rules_out_change(interval, target.threshold) ||
                              sorted(before.samples) == sorted(after.samples)
                        : excludes_half(interval, target.threshold);
  if (!sure) {
    row.verdict = Verdict::Inconclusive;
    row.reason += ", but the samples scatter too widely to be sure";
  }
  return row;
}

}  // namespace

std::vector<Comparison> compare_results(const Results& before, const Results& after,
                                        const TargetOf& target_of) {
  std::vector<Round> pairs;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
  const auto pair_for = [&](const Measurement& measurement) -> Round& {
    const auto [place, added] =
        places.try_emplace({measurement.name, measurement.metric}, pairs.size());
    if (added) pairs.emplace_back();
    return pairs[place->second];
  };
  for (const Measurement& old_one : before.measurements) pair_for(old_one).before = &old_one;
  for (const Measurement& new_one : after.measurements) pair_for(new_one).after = &new_one;

  std::vector<Comparison> rows;
  for (const Round& pair : pairs) {
    // A failure's unit and direction are only defaults.
    const bool old_says_more = pair.before != nullptr && status_of(pair.after) != Status::Ok;
    const std::optional<Target> target = target_of(old_says_more ? *pair.before : *pair.after);
    if (!target) continue;
    std::optional<Comparison> row = compare_without_values(target->series, pair.before, pair.after);
    if (!row && pair.before != nullptr && pair.after != nullptr) {
      row = compare_samples(*target, *pair.before, *pair.after);
    }
    rows.push_back(std::move(row).value());
  }
  return rows;
}

std::vector<Comparison> compare_results(const Results& before, const Results& after,
                                        double threshold) {
  return compare_results(before, after, [&](const Measurement& measurement) {
    return std::optional(Target{{.key = {.name = measurement.name, .metric = measurement.metric},
                                 .unit = measurement.unit,
                                 .better = measurement.better,
                                 .selector = measurement.selector},
                                threshold});
  });
}

std::optional<double> geomean_change(std::span<const Comparison> rows) {
  std::vector<double> logs;
  double where_higher_is_better = 0;
  std::size_t higher_count = 0;
  for (const Comparison& row : rows) {
    if (!row.change || *row.change <= -1 || row.series.better == Better::Unknown) continue;
    logs.push_back(std::log1p(*row.change));
    if (row.series.better == Better::Lower) continue;
    where_higher_is_better += logs.back();
    ++higher_count;
  }
  if (logs.empty()) return std::nullopt;
  if (higher_count == logs.size()) return std::expm1(mean_of(logs));
  return std::expm1(mean_of(logs) - 2 * where_higher_is_better / static_cast<double>(logs.size()));
}

}  // namespace perfsheriff
