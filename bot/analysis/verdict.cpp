#include "bot/analysis/verdict.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"

namespace perfsheriff {
namespace {

std::string failure_of(const Measurement& measurement, std::string_view side) {
  const std::string what =
      fmt::format("{} {}", measurement.status == Status::Timeout ? "times out" : "fails", side);
  if (measurement.status == Status::Ok) return what + ": it reports a negative time";
  return measurement.reason.empty() ? what : what + ": " + measurement.reason;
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

Comparison compare_values(const Target& target, double before, double after) {
  const double move = relative_move(before, after);
  const bool real = passes(move, target.threshold);
  Comparison row{.series = target.series,
                 .verdict = real ? direction_of(target.series.better, move) : Verdict::Unchanged,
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

Verdict direction_of(Better better, double move) {
  if (better == Better::Unknown) return Verdict::Incomparable;
  return (move > 0) == (better == Better::Lower) ? Verdict::Regressed : Verdict::Improved;
}

}  // namespace perfsheriff
