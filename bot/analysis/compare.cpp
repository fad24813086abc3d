#include "bot/analysis/compare.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/model/derived_series.h"
#include "core/base/text.h"

namespace perfsheriff::analysis {
namespace {

std::string failure_of(const Measurement& measurement, std::string_view side) {
  const std::string what =
      fmt::format("{} {}", measurement.status == Status::Timeout ? "times out" : "fails", side);
  if (measurement.status == Status::Ok) return what + ": it reports a negative time";
  return measurement.reason.empty() ? what : what + ": " + measurement.reason;
}

constexpr std::size_t kRoundsToRuleOut = kInterimAnalyses[0];
// With fewer rounds, chance alone often puts all of them on one side, whatever the noise.
constexpr std::size_t kRoundsToProve = kInterimAnalyses[1];
// A verdict of `Unchanged` needs less confidence. It blames nobody, and the nightly detector raises
// a lasting change again.
constexpr double kTailToRuleOut = 0.025;
constexpr double kTailToStopEarly = 0.1;
// Layout moves each benchmark its own way, so the mean of ten or more keeps a third of it at most.
constexpr double kLayoutShareOfGeomean = 0.3;

// The two builds' values, round by round.
struct Pairs {
  std::vector<double> before;
  std::vector<double> after;

  std::size_t size() const { return before.size(); }
  void add(double old_value, double new_value) {
    before.push_back(old_value);
    after.push_back(new_value);
  }
  std::vector<double> differences() const {
    std::vector<double> result(size());
    std::ranges::transform(after, before, result.begin(), std::minus());
    return result;
  }
};

// Maps values to a scale on which a difference is a relative change: logarithms, if all values are
// positive.
class RelativeScale {
 public:
  explicit RelativeScale(const Pairs& values) {
    if (std::ranges::min(values.before) > 0 && std::ranges::min(values.after) > 0) return;
    const auto size = [](double value) { return std::abs(value); };
    unit_ = std::abs(median_of(values.before));
    if (unit_ > 0) return;
    unit_ = std::max(size(std::ranges::max(values.before, {}, size)),
                     size(std::ranges::max(values.after, {}, size)));
  }

  Pairs operator()(Pairs values) const {
    for (auto* side : {&values.before, &values.after}) {
      for (double& value : *side) value = unit_ ? value / *unit_ : std::log(value);
    }
    return values;
  }
  double value(double scaled) const { return unit_ ? scaled * *unit_ : std::exp(scaled); }
  double move(double difference) const { return unit_ ? difference : std::expm1(difference); }

 private:
  std::optional<double> unit_;
};

// The quantile `share`, counted from the best run.
double best_quantile(const std::vector<double>& runs, double share, Better better) {
  return quantile_of(runs, better == Better::Lower ? share : 1 - share);
}

// The standard deviation of undisturbed runs, from the spread among each build's best quarter.
double undisturbed_deviation(const Pairs& runs, Better better) {
  // The distance between the two quantiles below for normal noise, in standard deviations.
  constexpr double kNormalSpread = 0.86;
  const auto spread = [&](const std::vector<double>& side) {
    return std::abs(best_quantile(side, 1.0 / 4, better) - best_quantile(side, 1.0 / 16, better));
  };
  return std::midpoint(spread(runs.before), spread(runs.after)) / kNormalSpread;
}

Pairs undisturbed_rounds(const Pairs& runs, const SeriesThreshold& target) {
  // Wide enough to keep nearly all normal noise, since trimming it would make the interval too
  // narrow.
  constexpr double kDeviations = 3;
  const Better better = target.series.better;
  const double reach =
      std::max(target.threshold, kDeviations * undisturbed_deviation(runs, better));
  const double old_level = best_quantile(runs.before, 1.0 / 4, better);
  const double new_level = best_quantile(runs.after, 1.0 / 4, better);
  Pairs kept;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (std::abs(runs.before[i] - old_level) <= reach &&
        std::abs(runs.after[i] - new_level) <= reach) {
      kept.add(runs.before[i], runs.after[i]);
    }
  }
  return kept.size() < 2 ? runs : kept;
}

// A sign test over all rounds, including the excluded ones. Without it, a build that met a burst in
// most of its runs would be blamed, and its few undisturbed runs would be excluded as outliers.
bool most_rounds_agree(std::span<const double> differences, double least_move) {
  const auto agreeing = static_cast<std::size_t>(std::ranges::count_if(
      differences, [&](double difference) { return difference / least_move > 1; }));
  return agreeing >= differences.size() - agreeing + kRoundsToProve;
}

Comparison compare_noisy(const SeriesThreshold& target, const Pairs& values,
                         std::size_t series_under_test, UnchangedRule rule) {
  const double threshold = target.threshold;
  const RelativeScale scale(values);
  const Pairs runs = scale(values);
  const Pairs kept = undisturbed_rounds(runs, target);
  const std::vector<double> differences = kept.differences();
  const double estimate = mean_of(differences);
  const double move = scale.move(estimate);

  const bool is_geomean = series_kind(target.series.key) == SeriesKind::Geomean;
  const auto count = static_cast<double>(kept.size());
  const double standard_error = std::sqrt(variance_of(differences) / count);
  const double layout = layout_allowance(threshold) * (is_geomean ? kLayoutShareOfGeomean : 1);
  const auto margin_for = [&](double tail) {
    return std::hypot(critical_t(count - 1, tail) * standard_error, layout);
  };
  const bool past =
      passes(move, threshold) || (is_geomean && passes(move, kLeastGeomeanShare * threshold) &&
                                  passes(std::abs(move) + margin_for(kTailToRuleOut), threshold));
  const auto test_count = static_cast<double>(kInterimAnalyses.size() * series_under_test);
  const double margin = margin_for(past ? kFalsePositiveRate / test_count : kTailToRuleOut);
  // With two or three rounds, an interval at so small an error rate is enormous. Keep it finite.
  constexpr double kWidest = 10;
  const Interval interval{scale.move(estimate - std::min(margin, kWidest)),
                          scale.move(estimate + std::min(margin, kWidest))};

  Comparison row{.series = target.series,
                 .before = scale.value(mean_of(kept.before)),
                 .after = scale.value(mean_of(kept.after))};
  if (median_of(values.before) > 0 && row.before > 0) {
    row.change = relative_move(*row.before, *row.after);
    row.interval = {interval.low + *row.change - move, interval.high + *row.change - move};
  }

  // This uses all rounds. Otherwise a build that is slow in most runs could pass on the remaining
  // ones.
  const double typical = scale.move(median_of(runs.differences()));
  // A change of about the threshold's size can never be placed on one side of it. So the last
  // analysis only has to exclude 1.5 times the threshold, just as proving a change only has to
  // exclude half of it.
  const double limit = std::ssize(runs) < kInterimAnalyses.back() ? threshold : 1.5 * threshold;
  const bool ruled_out = interval.low > -limit && interval.high < limit;
  const bool futile = rule == UnchangedRule::StopEarly &&
                      !passes(move, (is_geomean ? 0.5 : 0.75) * threshold) &&
                      !passes(std::abs(move) + margin_for(kTailToStopEarly), 1.5 * threshold);
  const bool proven = excludes_half(interval, is_geomean ? threshold / 2 : threshold);
  std::string_view finding = "cannot yet be told from";
  if (past && kept.size() >= kRoundsToProve && proven &&
      most_rounds_agree(runs.differences(), std::copysign(threshold / 2, move))) {
    row.verdict = verdict_for_move(target.series.better, move);
    finding = "past";
  } else if (!past && kept.size() >= kRoundsToRuleOut && (ruled_out || futile) &&
             std::abs(typical) < limit) {
    row.verdict = Verdict::Unchanged;
    finding = "within";
  }
  row.reason = fmt::format("{} the threshold of {:g}% in {}", finding, 100 * threshold,
                           pluralize(runs.size(), "round"));
  if (kept.size() < runs.size()) {
    row.reason += fmt::format(", {} of them disturbed", runs.size() - kept.size());
  }
  return row;
}

Comparison compare_exact(const SeriesThreshold& target, const Pairs& values) {
  Comparison row = compare_values(target, values.before[0], values.after[0]);
  row.exact = true;
  if (row.change) row.interval = {*row.change, *row.change};
  row.reason += fmt::format(", exactly the same in {}", pluralize(values.size(), "round"));
  // A coarse timer also repeats itself for a few rounds.
  if (values.size() < (row.verdict == Verdict::Unchanged ? kRoundsToRuleOut : kRoundsToProve)) {
    row.verdict = Verdict::Inconclusive;
  }
  return row;
}

std::optional<double> value_of(const Measurement* measurement) {
  return measurement == nullptr ? std::nullopt : measurement->value;
}

// Compares by status, for a series with fewer than two rounds that have comparable values.
Comparison compare_outcomes(const SeriesThreshold& target,
                            std::span<const MeasurementPair> rounds) {
  // Use each build's best run: a benchmark that sometimes works is flaky, and not broken.
  MeasurementPair best;
  std::size_t old_values = 0;
  for (const MeasurementPair& round : rounds) {
    if (status_of(best.before) != Status::Ok && status_of(round.before)) best.before = round.before;
    if (status_of(best.after) != Status::Ok && status_of(round.after)) best.after = round.after;
    if (status_of(round.before) == Status::Ok) ++old_values;
  }
  std::optional<Comparison> row = compare_without_values(target.series, best.before, best.after);
  if (!row) {
    return {.series = target.series,
            .reason = "too few rounds have a value from both builds",
            .before = value_of(best.before),
            .after = value_of(best.after)};
  }
  // A flaky benchmark can fail three times in a row, so a failure needs six rounds. A timeout is
  // too expensive for that, and needs three.
  const bool newly_broken = row->verdict == Verdict::Failed && row->before;
  const std::size_t needed =
      row->status_after == Status::Failed ? kRoundsToProve : kRoundsToRuleOut;
  if (rounds.size() < kRoundsToRuleOut || (newly_broken && old_values < needed)) {
    row->verdict = Verdict::Inconclusive;
  }
  return *row;
}

bool is_constant(std::span<const double> values) {
  return std::ranges::min(values) == std::ranges::max(values);
}

constexpr double kTail = 0.025;

// The squared standard error of a measurement's value.
double squared_error(const Measurement& measurement) {
  std::vector<double> samples = measurement.samples;
  // Winsorize: a few outliers do not move a median, so they must not widen its interval without
  // limit.
  constexpr double kWinsorizedShare = 0.1;
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  const auto winsorized = static_cast<std::size_t>(kWinsorizedShare * count);
  const double low = samples[winsorized];
  const double high = samples[samples.size() - 1 - winsorized];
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

// Whether the interval shows that nothing changed. A narrow one may reach past the threshold, or a
// change just below the threshold would never get a verdict.
bool rules_out_change(Interval interval, double threshold) {
  return (interval.low >= -threshold && interval.high <= threshold) ||
         interval.high - interval.low <= threshold;
}

std::vector<double> sorted(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples;
}

Comparison compare_samples(const SeriesThreshold& target, const Measurement& before,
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

std::optional<Status> status_of(const Measurement* measurement) {
  if (measurement == nullptr || measurement->status == Status::Skipped) return std::nullopt;
  if (measurement->status != Status::Ok) return measurement->status;
  const bool valid = measurement->value && (*measurement->value >= 0 || measurement->unit != "s");
  return valid ? Status::Ok : Status::Failed;
}

std::optional<Comparison> compare_without_values(const Series& series, const Measurement* before,
                                                 const Measurement* after) {
  Comparison row{.series = series,
                 .status_before = status_of(before).value_or(Status::Skipped),
                 .status_after = status_of(after).value_or(Status::Skipped)};
  if (row.status_before == Status::Ok) row.before = before->value;
  if (row.status_after == Status::Ok) row.after = after->value;
  const auto conclude = [&](Verdict verdict, std::string reason) {
    row.verdict = verdict;
    row.reason = std::move(reason);
    return row;
  };

  if (row.before && row.after) {
    if (before->unit == after->unit) return std::nullopt;
    return conclude(Verdict::Incomparable,
                    fmt::format("its unit was '{}', and is '{}'", before->unit, after->unit));
  }
  if (row.after) {
    return conclude(Verdict::Added, status_of(before) ? failure_of(*before, "in the old build only")
                                                      : "only the new build reports it");
  }
  if (status_of(after)) {
    const bool both = status_of(before) && !row.before;
    return conclude(Verdict::Failed,
                    failure_of(*after, both ? "in both builds" : "in the new build"));
  }
  if (status_of(before)) return conclude(Verdict::Removed, "only the old build reports it");
  return conclude(Verdict::Incomparable, "neither build measures it");
}

Comparison compare_values(const SeriesThreshold& target, double before, double after) {
  const double move = relative_move(before, after);
  const bool real = passes(move, target.threshold);
  Comparison row{
      .series = target.series,
      .verdict = real ? verdict_for_move(target.series.better, move) : Verdict::Unchanged,
      .reason = fmt::format("{} the threshold of {:g}%", real ? "past" : "within",
                            100 * target.threshold),
      .before = before,
      .after = after};
  if (before > 0) row.change = move;
  if (row.verdict == Verdict::Incomparable) row.reason += ", but it is unknown what is better";
  return row;
}

double layout_allowance(double threshold) {
  constexpr double kLayout = 0.01;
  return std::min(kLayout, threshold / 2);
}

bool excludes_half(Interval interval, double threshold) {
  return interval.low > threshold / 2 || interval.high < -threshold / 2;
}

Verdict verdict_for_move(Better better, double move) {
  if (better == Better::Unknown) return Verdict::Incomparable;
  return (move > 0) == (better == Better::Lower) ? Verdict::Regressed : Verdict::Improved;
}

Comparison compare_rounds(const SeriesThreshold& target, std::span<const MeasurementPair> rounds,
                          std::size_t series_under_test, UnchangedRule rule) {
  Pairs values;
  for (const MeasurementPair& round : rounds) {
    if (status_of(round.before) == Status::Ok && status_of(round.after) == Status::Ok &&
        round.before->unit == round.after->unit) {
      values.add(*round.before->value, *round.after->value);
    }
  }
  Comparison row;
  if (values.size() < 2) {
    row = compare_outcomes(target, rounds);
  } else if (is_constant(values.before) && is_constant(values.after)) {
    row = compare_exact(target, values);
  } else {
    row = compare_noisy(target, values, series_under_test, rule);
  }
  row.rounds = static_cast<int>(rounds.size());
  if (rounds.empty()) row.reason = "it was not run";
  return row;
}

std::vector<Comparison> compare_results(const Results& before, const Results& after,
                                        const TargetOf& target_of) {
  std::vector<MeasurementPair> pairs;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
  const auto pair_for = [&](const Measurement& measurement) -> MeasurementPair& {
    const auto [place, added] =
        places.try_emplace({measurement.name, measurement.metric}, pairs.size());
    if (added) pairs.emplace_back();
    return pairs[place->second];
  };
  for (const Measurement& old_one : before.measurements) pair_for(old_one).before = &old_one;
  for (const Measurement& new_one : after.measurements) pair_for(new_one).after = &new_one;

  std::vector<Comparison> rows;
  for (const MeasurementPair& pair : pairs) {
    // A failure's unit and direction are only defaults.
    const bool old_says_more = pair.before != nullptr && status_of(pair.after) != Status::Ok;
    const std::optional<SeriesThreshold> target =
        target_of(old_says_more ? *pair.before : *pair.after);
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
    return std::optional(
        SeriesThreshold{{.key = {.name = measurement.name, .metric = measurement.metric},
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
    if (is_derived(row.series.key)) continue;
    logs.push_back(std::log1p(*row.change));
    if (row.series.better == Better::Lower) continue;
    where_higher_is_better += logs.back();
    ++higher_count;
  }
  if (logs.empty()) return std::nullopt;
  if (higher_count == logs.size()) return std::expm1(mean_of(logs));
  return std::expm1(mean_of(logs) - 2 * where_higher_is_better / static_cast<double>(logs.size()));
}

}  // namespace perfsheriff::analysis
