#include "core/formats/metric.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr auto kHigherWords =
    names("throughput", "speedup", "score", "accuracy", "bandwidth", "flops", "gflops", "tflops",
          "qps", "fps", "ipc", "recall", "f1", "efficiency", "utilization", "coverage", "psnr");
constexpr auto kLowerWords =
    names("time", "latency", "latencies", "duration", "mem", "memory", "heap", "rss", "size",
          "bytes", "alloc", "allocs", "allocations", "miss", "misses", "faults", "error", "errors",
          "loss", "instructions", "cycles", "branches", "overhead");

std::string_view kind_of(const Unit& unit) {
  if (unit.base == kSeconds) return "time";
  if (unit.base == kBytes) return "memory";
  return unit.is_rate() ? "throughput" : "value";
}

}  // namespace

Metric time_metric(std::string_view unit) { return {"time", parse_unit(unit)}; }

Metric verdict_metric(std::string name) {
  return {std::move(name), {std::string(kPassed)}, Better::Higher};
}

Metric guess_metric(std::string_view unit, std::string_view name, std::string_view subject) {
  Metric metric{std::string(name), parse_unit(unit)};
  if (name.empty()) metric.name = kind_of(metric.unit);
  if (metric.unit.is_rate()) {
    metric.better = Better::Higher;
  } else if (metric.unit.base != kSeconds && metric.unit.base != kBytes) {
    const std::string words = fmt::format("{} {} {}", subject, name, unit);
    metric.better = direction_of(words).value_or(Better::Lower);
  }
  return metric;
}

std::optional<Better> direction_of(std::string_view words) {
  std::string text = to_lower(words);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::optional<Better> better;
  for (const std::string_view word : split(text, ' ')) {
    if (std::ranges::count(kHigherWords, word) > 0) better = Better::Higher;
    if (std::ranges::count(kLowerWords, word) > 0) better = Better::Lower;
  }
  return better;
}

}  // namespace perfsheriff
