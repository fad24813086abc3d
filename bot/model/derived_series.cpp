#include "bot/model/derived_series.h"

#include <algorithm>

#include "core/model/units.h"

namespace perfsheriff {
namespace {

std::optional<Usage> usage_named(std::string_view name, std::string_view metric) {
  if (name != kSuiteName) return std::nullopt;
  constexpr auto kMetrics = names_of(Usage{});
  const auto* found = std::ranges::find(kMetrics, metric);
  if (found == kMetrics.end()) return std::nullopt;
  return static_cast<Usage>(found - kMetrics.begin());
}

// Smaller changes than these come from outside the measured code.
double least_change_in(Usage usage) {
  constexpr double kMebibyte = 1 << 20;
  switch (usage) {
    case Usage::PeakMemory:
      return 16 * kMebibyte;  // A few huge pages, a thread's stack, or one more shared library.
    case Usage::GpuMemory:
      return 64 * kMebibyte;  // Caching allocators reserve blocks of tens of megabytes.
    case Usage::CpuTime:
      return 0.01;  // One tick of the scheduler.
    case Usage::BuildTime:
      return 0.1;  // Starting the build's processes.
    case Usage::GpuEnergy:
      return 10;  // The counter advances about ten times a second, by some joules each time.
    case Usage::Instructions:
    case Usage::BinarySize:
      break;
  }
  return 0;
}

}  // namespace

SeriesKind series_kind(std::string_view name, std::string_view metric) {
  if (metric == kTailMetric) return SeriesKind::Tail;
  if (name == kGeomeanName && metric == kTimeMetric) return SeriesKind::Geomean;
  return usage_named(name, metric) ? SeriesKind::Usage : SeriesKind::Reported;
}

bool needs_whole_suite(const SeriesKey& key) {
  const SeriesKind kind = series_kind(key);
  return kind == SeriesKind::Usage || kind == SeriesKind::Geomean;
}

std::optional<Usage> usage_of(const SeriesKey& key) { return usage_named(key.name, key.metric); }

std::string_view unit_of(Usage usage) {
  switch (usage) {
    case Usage::CpuTime:
    case Usage::BuildTime:
      return kSeconds;
    case Usage::GpuEnergy:
      return "J";
    case Usage::Instructions:
      return "";
    case Usage::PeakMemory:
    case Usage::GpuMemory:
    case Usage::BinarySize:
      break;
  }
  return kBytes;
}

double threshold_at(const SeriesKey& key, double threshold, std::optional<double> level) {
  const std::optional<Usage> usage = usage_of(key);
  if (!usage || !level || *level <= 0) return threshold;
  return std::max(threshold, least_change_in(*usage) / *level);
}

}  // namespace perfsheriff
