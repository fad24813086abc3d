// The command-line flags that perfsheriff-kernels adds to Google Benchmark's.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "kernels/cpu/simd.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels {

enum class Suite { canary, cpu, gpu };

// How the times of a benchmark's runs in one process are reduced to one figure.
enum class Statistic {
  // The 10th percentile. Every run does the same work, so a slower run was only disturbed. On a
  // shared host this is far steadier than the mean or the median.
  decile,
  mean,  // For comparison with a tool that reports the mean.
};

// An unset suite, precision or summation selects all of them.
struct Options {
  std::optional<Suite> suite;
  std::optional<Precision> precision;
  std::optional<Summation> summation;
  std::optional<int> threads;
  Statistic statistic = Statistic::decile;
  const cpu::Simd* simd = cpu::usable_simd().back();
};

extern const std::string_view kUsage;

// `arguments` are those that Google Benchmark did not consume.
Options parse_options(std::span<const std::string_view> arguments);

}  // namespace perfsheriff::kernels
