#include "core/model/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include <fmt/core.h>

#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct Multiple {
  std::string_view name;
  double scale;
};

constexpr double kKibi = 1024;

// How a time is spelt, in lower case and less any plural s.
constexpr auto kTimeWords = std::to_array<Multiple>({
    {"ps", 1e-12},  {"psec", 1e-12},      {"picosecond", 1e-12}, {"ns", 1e-9},
    {"nsec", 1e-9}, {"nanosecond", 1e-9}, {"us", 1e-6},          {"µs", 1e-6},
    {"μs", 1e-6},   {"usec", 1e-6},       {"µsec", 1e-6},        {"microsecond", 1e-6},
    {"ms", 1e-3},   {"msec", 1e-3},       {"millisecond", 1e-3}, {"milli", 1e-3},
    {"s", 1},       {"sec", 1},           {"second", 1},         {"min", 60},
    {"minute", 60}, {"h", 3600},          {"hr", 3600},          {"hour", 3600},
    {"day", 86400},
});

constexpr auto kPrefixes = std::to_array<Multiple>({
    {"", 1},
    {"k", 1e3},
    {"kilo", 1e3},
    {"m", 1e6},
    {"mega", 1e6},
    {"g", 1e9},
    {"giga", 1e9},
    {"t", 1e12},
    {"tera", 1e12},
    {"ki", kKibi},
    {"kibi", kKibi},
    {"mi", 0x1p20},
    {"mebi", 0x1p20},
    {"gi", 0x1p30},
    {"gibi", 0x1p30},
    {"ti", 0x1p40},
    {"tebi", 0x1p40},
});

constexpr auto kByteWords = std::to_array<Multiple>({{"b", 1}, {"byte", 1}, {"bit", 0.125}});
// What a rate may count with a prefix, as in "Melem/s".
constexpr auto kCountWords = std::to_array<Multiple>(
    {{"op", 1}, {"flop", 1}, {"elem", 1}, {"item", 1}, {"req", 1}, {"", 1}});
constexpr auto kRateWords = std::to_array<Multiple>(
    {{"hz", 1}, {"flops", 1}, {"fps", 1}, {"qps", 1}, {"rps", 1}, {"tps", 1}, {"iops", 1}});
constexpr auto kBitRateWords = std::to_array<Multiple>({{"bps", 0.125}});
constexpr auto kIterationWords = std::to_array<Multiple>(
    {{"op", 1}, {"operation", 1}, {"it", 1}, {"iter", 1}, {"iteration", 1}, {"call", 1}});

std::optional<double> scale_of(std::string_view word, std::span<const Multiple> words) {
  for (const auto& [name, scale] : words) {
    const bool plural = name.size() > 1 && word.ends_with('s');
    if (word == name || (plural && word.substr(0, word.size() - 1) == name)) return scale;
  }
  return std::nullopt;
}

std::optional<double> prefixed_scale_of(std::string_view word, std::span<const Multiple> words) {
  for (const auto& [prefix, factor] : kPrefixes) {
    if (!word.starts_with(prefix)) continue;
    if (const auto scale = scale_of(word.substr(prefix.size()), words)) return factor * *scale;
  }
  return std::nullopt;
}

std::optional<Unit> parse_word(std::string_view word) {
  if (const auto scale = scale_of(word, kTimeWords)) return Unit{"s", *scale};
  if (const auto scale = prefixed_scale_of(word, kByteWords)) return Unit{"B", *scale};
  if (const auto scale = prefixed_scale_of(word, kRateWords)) return Unit{"1/s", *scale};
  if (const auto scale = prefixed_scale_of(word, kBitRateWords)) return Unit{"B/s", *scale};
  if (word == "percent" || word == "pct") return Unit{"%"};
  if (word == "count" || word == "ratio" || word == "x" || word == "#") return Unit{};
  return std::nullopt;
}

std::optional<Unit> parse_quotient(std::string_view above, std::string_view below) {
  std::optional<Unit> amount = parse_word(above);
  const bool is_time = amount && amount->base == kSeconds;
  if (const auto seconds = scale_of(below, kTimeWords); seconds && !is_time) {
    if (amount && amount->base == kBytes) return Unit{"B/s", amount->scale / *seconds};
    return Unit{"1/s", prefixed_scale_of(above, kCountWords).value_or(1) / *seconds};
  }
  if (is_time || scale_of(below, kIterationWords)) return amount;
  return std::nullopt;
}

constexpr auto kShownTimes =
    std::to_array<Multiple>({{"ps", 1e-12}, {"ns", 1e-9}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}});
constexpr auto kShownSizes = std::to_array<Multiple>(
    {{"B", 1}, {"KiB", kKibi}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}});
constexpr auto kShownRates =
    std::to_array<Multiple>({{"/s", 1}, {"k/s", 1e3}, {"M/s", 1e6}, {"G/s", 1e9}, {"T/s", 1e12}});
constexpr auto kShownByteRates = std::to_array<Multiple>(
    {{"B/s", 1}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}});

// What rounds up to the next power of ten at three digits.
constexpr double kRoundsUp = 0.9995;

std::string three_digits(double value) {
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (size < kRoundsUp || size >= 1e15) return fmt::format("{:.3g}", value);
  return fmt::format("{:.{}f}", value, size < 10 * kRoundsUp ? 2 : size < 100 * kRoundsUp ? 1 : 0);
}

std::string whole_or_three_digits(double value) {
  const bool whole = value != 0 && value == std::round(value) && std::abs(value) < 1e15;
  return whole ? fmt::format("{:.0f}", value) : three_digits(value);
}

std::string in_multiples(double value, std::span<const Multiple> multiples) {
  Multiple best = multiples.front();
  for (const Multiple& one : multiples) {
    if (value == 0 ? one.scale == 1 : std::abs(value) >= one.scale * kRoundsUp) best = one;
  }
  const double shown = value / best.scale;
  return fmt::format(
      "{} {}", best.name == kBytes ? whole_or_three_digits(shown) : three_digits(shown), best.name);
}

}  // namespace

double Unit::to_base(double value) const {
  // 1e-6 is not exact and 1e6 is, so dividing gives 0.0009 where multiplying leaves a tail.
  const double divisor = std::round(1 / scale);
  return scale < 1 && std::abs(divisor * scale - 1) < 1e-12 ? value / divisor : value * scale;
}

Unit parse_unit(std::string_view text) {
  text = trim(text);
  const std::string lower = replace_all(replace_all(to_lower(text), " per ", "/"), "_per_", "/");
  const std::string_view words = lower;
  const std::size_t slash = words.rfind('/');
  const std::optional<Unit> unit =
      slash == std::string_view::npos
          ? parse_word(words)
          : parse_quotient(trim(words.substr(0, slash)), trim(words.substr(slash + 1)));
  return unit.value_or(Unit{std::string(text)});
}

std::string format_value(double value, std::string_view unit) {
  if (unit == kSeconds) return in_multiples(value, kShownTimes);
  if (unit == kBytes) return in_multiples(value, kShownSizes);
  if (unit == kPerSecond) return in_multiples(value, kShownRates);
  if (unit == kBytesPerSecond) return in_multiples(value, kShownByteRates);
  if (unit == kPassed) return std::string(kPassed);
  const std::string_view gap = unit.empty() || unit == "%" ? "" : " ";
  return fmt::format("{}{}{}", whole_or_three_digits(value), gap, unit);
}

std::string describe_change(double percent, std::string_view unit) {
  const std::string size = fmt::format("{:.1f}%", std::abs(percent));
  if (size == "0.0%") return "no change";
  const bool up = percent > 0;
  if (unit == kSeconds) return size + (up ? " slower" : " faster");
  if (unit == kPerSecond || unit == kBytesPerSecond) return size + (up ? " faster" : " slower");
  return size + (up ? " more" : " less");
}

std::string describe_change(double old_value, double new_value, std::string_view unit) {
  if (old_value == new_value) return "no change";
  if (old_value > 0 && new_value >= 0) {
    return describe_change(100 * (new_value - old_value) / old_value, unit);
  }
  return (new_value > old_value ? "+" : "") + format_value(new_value - old_value, unit);
}

}  // namespace perfsheriff
