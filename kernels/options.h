#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "kernels/cpu/simd.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels {

enum class Suite { canary, cpu, gpu };

// Our own flags. One that is left out selects everything.
struct Options {
  std::optional<Suite> suite;
  std::optional<Precision> precision;
  std::optional<Summation> summation;
  std::optional<int> threads;
  const cpu::Simd* simd = cpu::usable_simd().back();
};

extern const std::string_view kUsage;

// `arguments` are those that Google Benchmark has left.
Options parse_options(std::span<const std::string_view> arguments);

}  // namespace perfsheriff::kernels
