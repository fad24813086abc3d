#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/analysis/statistics.h"
#include "bot/analysis/verdict.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kRoundsToClear = kLooks[0];
// Whatever the noise, chance alone often puts fewer rounds than this all on one side.
constexpr std::size_t kRoundsToConvict = kLooks[1];
// Clearing a build blames nobody, and history raises a lasting change again.
constexpr double kTailToClear = 0.025;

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

// Puts values where a difference is a relative change: logarithms, if they all have one.
class Scale {
 public:
  explicit Scale(const Pairs& values) {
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

// The run that `share` of the others are better than.
double best_of(const std::vector<double>& runs, double share, Better better) {
  return quantile_of(runs, better == Better::Lower ? share : 1 - share);
}

// The deviation of undisturbed runs, from the spread among each build's best quarter.
double calm_deviation(const Pairs& runs, Better better) {
  // The distance between those two quantiles of normal noise, in deviations.
  constexpr double kNormalSpread = 0.86;
  const auto spread = [&](const std::vector<double>& side) {
    return std::abs(best_of(side, 1.0 / 4, better) - best_of(side, 1.0 / 16, better));
  };
  return std::midpoint(spread(runs.before), spread(runs.after)) / kNormalSpread;
}

Pairs calm_rounds(const Pairs& runs, const Target& target) {
  // Wide enough to keep nearly all normal noise: a trimmed sample would flatter the interval.
  constexpr double kDeviations = 3;
  const Better better = target.series.better;
  const double reach = std::max(target.threshold, kDeviations * calm_deviation(runs, better));
  const double old_level = best_of(runs.before, 1.0 / 4, better);
  const double new_level = best_of(runs.after, 1.0 / 4, better);
  Pairs calm;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (std::abs(runs.before[i] - old_level) <= reach &&
        std::abs(runs.after[i] - new_level) <= reach) {
      calm.add(runs.before[i], runs.after[i]);
    }
  }
  return calm.size() < 2 ? runs : calm;
}

// The rounds that were set aside still have a vote. Otherwise a build that met a burst in most of
// its runs would be convicted by those, with its few calm runs taken for the strays.
bool most_rounds_agree(std::span<const double> differences, double least_move) {
  const auto agreeing = static_cast<std::size_t>(std::ranges::count_if(
      differences, [&](double difference) { return difference / least_move > 1; }));
  return agreeing >= differences.size() - agreeing + kRoundsToConvict;
}

Comparison compare_noisy(const Target& target, const Pairs& values, std::size_t series_under_test) {
  const double threshold = target.threshold;
  const Scale scale(values);
  const Pairs runs = scale(values);
  const Pairs calm = calm_rounds(runs, target);
  const std::vector<double> differences = calm.differences();
  const double estimate = mean_of(differences);
  const double move = scale.move(estimate);
  const bool past = passes(move, threshold);

  const auto count = static_cast<double>(calm.size());
  const auto chances = static_cast<double>(kLooks.size() * series_under_test);
  const double tail = past ? kFalseConvictionRate / chances : kTailToClear;
  const double margin =
      std::hypot(critical_t(count - 1, tail) * std::sqrt(variance_of(differences) / count),
                 layout_allowance(threshold));
  // With two or three rounds so strict an interval is astronomical, and must still be a number.
  constexpr double kWidest = 10;
  const Interval interval{scale.move(estimate - std::min(margin, kWidest)),
                          scale.move(estimate + std::min(margin, kWidest))};

  Comparison row{.series = target.series,
                 .before = scale.value(mean_of(calm.before)),
                 .after = scale.value(mean_of(calm.after))};
  if (median_of(values.before) > 0 && row.before > 0) {
    row.change = relative_move(*row.before, *row.after);
    row.interval = {interval.low + *row.change - move, interval.high + *row.change - move};
  }

  // Of all rounds, or a build that is slow in most of its runs would be cleared by the others.
  const double typical = scale.move(median_of(runs.differences()));
  // A change of about the threshold's size can never be placed on one side of it. At the last look
  // it is enough to exclude half as much again, as a conviction excludes half as much.
  const double limit = std::ssize(runs) < kLooks.back() ? threshold : 1.5 * threshold;
  std::string_view finding = "cannot yet be told from";
  if (past && calm.size() >= kRoundsToConvict && excludes_half(interval, threshold) &&
      most_rounds_agree(runs.differences(), std::copysign(threshold / 2, move))) {
    row.verdict = direction_of(target.series.better, move);
    finding = "past";
  } else if (!past && calm.size() >= kRoundsToClear && interval.low > -limit &&
             interval.high < limit && std::abs(typical) < limit) {
    row.verdict = Verdict::Unchanged;
    finding = "within";
  }
  row.reason = fmt::format("{} the threshold of {:g}% in {}", finding, 100 * threshold,
                           count_of(runs.size(), "round"));
  if (calm.size() < runs.size()) {
    row.reason += fmt::format(", {} of them disturbed", runs.size() - calm.size());
  }
  return row;
}

Comparison compare_exact(const Target& target, const Pairs& values) {
  Comparison row = compare_values(target, values.before[0], values.after[0]);
  row.exact = true;
  if (row.change) row.interval = {*row.change, *row.change};
  row.reason += fmt::format(", exactly the same in {}", count_of(values.size(), "round"));
  // A coarse timer also repeats itself for a few rounds.
  if (values.size() < (row.verdict == Verdict::Unchanged ? kRoundsToClear : kRoundsToConvict)) {
    row.verdict = Verdict::Inconclusive;
  }
  return row;
}

std::optional<double> value_of(const Measurement* measurement) {
  return measurement == nullptr ? std::nullopt : measurement->value;
}

// For a series of which hardly a round has two values that can be compared.
Comparison compare_outcomes(const Target& target, std::span<const Round> rounds) {
  // Each build is given its best run: one that works now and then is flaky, and not broken.
  Round best;
  std::size_t old_values = 0;
  for (const Round& round : rounds) {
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
  // A flaky benchmark can fail three times in a row. A timeout is too dear to be shown six times.
  const bool newly_broken = row->verdict == Verdict::Failed && row->before;
  const std::size_t needed =
      row->status_after == Status::Failed ? kRoundsToConvict : kRoundsToClear;
  if (rounds.size() < kRoundsToClear || (newly_broken && old_values < needed)) {
    row->verdict = Verdict::Inconclusive;
  }
  return *row;
}

bool is_constant(std::span<const double> values) {
  return std::ranges::min(values) == std::ranges::max(values);
}

}  // namespace

Comparison compare_rounds(const Target& target, std::span<const Round> rounds,
                          std::size_t series_under_test) {
  Pairs values;
  for (const Round& round : rounds) {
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
    row = compare_noisy(target, values, series_under_test);
  }
  row.rounds = static_cast<int>(rounds.size());
  if (rounds.empty()) row.reason = "it was not run";
  return row;
}

}  // namespace perfsheriff
