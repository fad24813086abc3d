#include "bot/analysis/aggregates.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "bot/analysis/compare.h"
#include "bot/analysis/impact.h"
#include "bot/analysis/statistics.h"
#include "bot/model/derived_series.h"
#include "core/model/units.h"

namespace perfsheriff::analysis {
namespace {

// The slowest quarter then still has four samples, once the very slowest is dropped.
constexpr std::size_t kMinTailSamples = 20;

// The rows that a geometric mean or a tail is made of.
std::vector<const Comparison*> parts_of(const SeriesKey& whole, std::span<const Comparison> rows) {
  const bool is_tail = series_kind(whole) == SeriesKind::Tail;
  std::vector<const Comparison*> parts;
  TimingCollector collector;
  for (const Comparison& row : rows) {
    const SeriesKey& key = row.series.key;
    if ((is_tail && key.name != whole.name) || !is_same_cell(key, whole)) continue;
    if (row.before.value_or(0) <= 0 || row.after.value_or(0) <= 0) continue;
    collector.add(row.series, row.before);
    parts.push_back(&row);
  }
  std::erase_if(parts, [&](const Comparison* row) {
    return !collector.timings().contains({row->series.key.name, row->series.key.metric});
  });
  return parts;
}

// The log ratio of a timing's row, positive if it got slower.
double log_slowdown(const Comparison& row) {
  return std::log(*row.after / *row.before) * (row.series.better == Better::Lower ? 1 : -1);
}

// `geomean_share` is the share of a geometric mean's threshold that may be left. A tail may keep up
// to all of its own.
bool leaves_little(const Comparison& row, double threshold, std::span<const Comparison> rows,
                   const std::function<bool(const Comparison&)>& has_changed,
                   double geomean_share) {
  if (row.before.value_or(0) <= 0 || row.after.value_or(0) <= 0) return false;
  const std::vector<const Comparison*> parts = parts_of(row.series.key, rows);
  double explained = 0;
  for (const Comparison* part : parts) {
    if (has_changed(*part)) explained += log_slowdown(*part) / static_cast<double>(parts.size());
  }
  const double total = log_slowdown(row);
  const double share = series_kind(row.series.key) == SeriesKind::Geomean ? geomean_share : 1;
  return explained * total > 0 &&
         std::abs(total) - std::abs(explained) < std::log1p(share * threshold);
}

// The benchmark's log slowdown from its median, at each of these nights. Empty if it lacks one.
std::vector<double> deviations_at(std::span<const Point> nights, const TimingHistory& benchmark) {
  std::vector<double> logs;
  for (const Point& night : nights) {
    const auto point =
        std::ranges::lower_bound(benchmark.points, night.position, {}, &Point::position);
    if (point == benchmark.points.end() || point->nightly != night.nightly ||
        point->value.value_or(0) <= 0) {
      return {};
    }
    logs.push_back(std::log(*point->value) * (benchmark.better == Better::Lower ? 1 : -1));
  }
  const double usual = median_of(logs);
  for (double& value : logs) value -= usual;
  return logs;
}

}  // namespace

void TimingCollector::add(const Series& series, std::optional<double> value) {
  const SeriesKey& key = series.key;
  const Better faster = series.unit == kSeconds ? Better::Lower : Better::Higher;
  if (value.value_or(0) <= 0 || series.better != faster || is_derived(key) || !is_speed(series)) {
    return;
  }
  const auto known = timings_.lower_bound({key.name, ""});
  if (known != timings_.end() && known->first.first == key.name) {
    const auto rank = [](const std::string& metric) {
      return std::pair(metric != kTimeMetric, std::string_view(metric));
    };
    if (rank(known->first.second) <= rank(key.metric)) return;
    timings_.erase(known);
  }
  timings_[{key.name, key.metric}] = std::log(*value) * (faster == Better::Lower ? 1 : -1);
}

double geometric_mean(const Timings& timings) {
  double sum = 0;
  for (const auto& [name, timing] : timings) sum += timing;
  return std::exp(sum / static_cast<double>(timings.size()));
}

Timings shared_timings(const Timings& one, const Timings& other) {
  Timings shared = one;
  std::erase_if(shared, [&](const auto& timing) { return !other.contains(timing.first); });
  return shared;
}

std::optional<double> geomean_ratio(const Timings& before, const Timings& after) {
  const Timings shared = shared_timings(before, after);
  if (shared.empty() || 2 * shared.size() < before.size()) return std::nullopt;
  return geometric_mean(shared_timings(after, shared)) / geometric_mean(shared);
}

std::vector<Point> median_index(std::span<const Point> geomean, std::int64_t baseline,
                                std::span<const TimingHistory> benchmarks) {
  std::vector<Point> index(geomean.begin(), geomean.end());
  std::erase_if(index, [](const Point& point) { return !point.value; });
  if (index.empty() || index.back().position < baseline) return {};
  std::vector<std::vector<double>> by_night(index.size());
  for (const TimingHistory& benchmark : benchmarks) {
    const std::vector<double> deviations = deviations_at(index, benchmark);
    for (std::size_t night = 0; night < deviations.size(); ++night) {
      by_night[night].push_back(deviations[night]);
    }
  }
  if (by_night[0].size() < kMinGeomeanTimings) return {};
  std::vector<double> scales;
  for (std::size_t night = 0; night < index.size(); ++night) {
    const double level = std::exp(median_of(by_night[night]));
    if (index[night].position >= baseline) scales.push_back(*index[night].value / level);
    index[night].value = level;
  }
  const double scale = median_of(scales);
  for (Point& point : index) *point.value *= scale;
  return index;
}

Series geomean_series(const CellKey& cell) {
  return {.key = {cell.testbed, cell.suite, cell.cell, std::string(kGeomeanName),
                  std::string(kTimeMetric)}};
}

std::optional<Comparison> compare_geomean(std::span<const Comparison> rows, double threshold) {
  if (rows.empty()) return std::nullopt;
  const Series series = geomean_series(rows.front().series.key.cell_key());
  TimingCollector before;
  TimingCollector after;
  double squared_margins = 0;
  for (const Comparison* part : parts_of(series.key, rows)) {
    if (part->verdict == Verdict::Incomparable) continue;
    before.add(part->series, part->before);
    after.add(part->series, part->after);
    if (!part->interval) continue;
    const double margin = std::log1p(part->interval->high) - std::log(*part->after / *part->before);
    squared_margins += margin * margin;
  }
  const std::size_t count = before.timings().size();
  if (count < kMinGeomeanTimings) return std::nullopt;
  Comparison row = compare_values({series, threshold}, geometric_mean(before.timings()),
                                  geometric_mean(after.timings()));
  if (squared_margins == 0) return row;
  const double margin = std::sqrt(squared_margins) / static_cast<double>(count);
  const double ratio = *row.after / *row.before;
  row.interval = {ratio * std::exp(-margin) - 1, ratio * std::exp(margin) - 1};
  if (has_moved(row) && !excludes_half(*row.interval, threshold)) {
    row.verdict = Verdict::Inconclusive;
    row.reason += ", but the samples scatter too widely to be sure";
  }
  return row;
}

std::optional<Measurement> tail_of(const Measurement& measurement) {
  if (measurement.samples.size() < kMinTailSamples || measurement.metric != kTimeMetric ||
      measurement.unit != kSeconds || measurement.value.value_or(0) <= 0) {
    return std::nullopt;
  }
  std::vector<double> samples = measurement.samples;
  std::ranges::sort(samples, std::greater());
  // The slowest percent is dropped, since one interrupted or cold sample could outweigh the rest.
  const std::size_t dropped = std::max<std::size_t>(1, samples.size() / 100);
  return Measurement{
      .name = measurement.name,
      .metric = std::string(kTailMetric),
      .value = mean_of(std::span(samples).first(samples.size() / 4).subspan(dropped)),
      .selector = measurement.selector,
      .identity = measurement.identity};
}

bool is_explained(const Comparison& row, double threshold, std::span<const Comparison> rows) {
  return leaves_little(row, threshold, rows, has_moved, kLeastGeomeanShare);
}

bool seems_explained(const Comparison& row, double threshold, std::span<const Comparison> rows) {
  const auto has_change = [](const Comparison& part) { return part.change.has_value(); };
  return leaves_little(row, threshold, rows, has_change, 0.5);
}

}  // namespace perfsheriff::analysis
