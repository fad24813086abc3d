#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "kernels/cpu/simd.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels {

enum class Suite { canary, cpu, gpu };

// Of a benchmark's runs in one process.
enum class Statistic {
  // The time that a tenth of them beat. Every run does the same work, so a slower one has only
  // been disturbed. On a shared host this is far steadier than the mean or the median.
  decile,
  mean,  // To compare with a tool that reports one.
};

// Our own flags. A selection that is left out selects everything.
struct Options {
  std::optional<Suite> suite;
  std::optional<Precision> precision;
  std::optional<Summation> summation;
  std::optional<int> threads;
  Statistic statistic = Statistic::decile;
  const cpu::Simd* simd = cpu::usable_simd().back();
};

extern const std::string_view kUsage;

// `arguments` are those that Google Benchmark has left.
Options parse_options(std::span<const std::string_view> arguments);

}  // namespace perfsheriff::kernels
