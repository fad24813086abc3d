#include "core/base/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct UnitSuffix {
  std::string_view name;
  double factor;
};

constexpr auto kTimeUnits = std::to_array<UnitSuffix>(
    {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}});
constexpr auto kSizeUnits = std::to_array<UnitSuffix>({{"b", 1},
                                                       {"kb", 1e3},
                                                       {"mb", 1e6},
                                                       {"gb", 1e9},
                                                       {"tb", 1e12},
                                                       {"kib", 0x1p10},
                                                       {"mib", 0x1p20},
                                                       {"gib", 0x1p30},
                                                       {"tib", 0x1p40}});

// Both limits are below the point where a 64-bit count of nanoseconds or bytes overflows.
constexpr Duration kLongestDuration = 100 * 365 * 24h;
constexpr double kLargestSize = 1e18;

// Consumes one number and its unit from the front of `text`, and returns the scaled value.
std::optional<double> take_term(std::string_view& text, std::span<const UnitSuffix> units) {
  constexpr std::string_view kDigits = "0123456789.";
  const std::size_t number_end = std::min(text.find_first_not_of(kDigits), text.size());
  const std::size_t unit_end = std::min(text.find_first_of(kDigits, number_end), text.size());
  const auto number = parse_number(text.substr(0, number_end));
  const std::string name = to_lower(trim(text.substr(number_end, unit_end - number_end)));
  const auto unit = std::ranges::find(units, name, &UnitSuffix::name);
  text.remove_prefix(unit_end);
  if (!number || unit == units.end()) return std::nullopt;
  return *number * unit->factor;
}

std::string format_two_units(long count, std::string_view large, long ratio,
                             std::string_view small) {
  if (count % ratio == 0) return fmt::format("{} {}", count / ratio, large);
  return fmt::format("{} {} {} {}", count / ratio, large, count % ratio, small);
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

Duration parse_duration(std::string_view text) {
  std::string_view rest = trim(text);
  Duration total{0};
  do {
    const auto seconds = take_term(rest, kTimeUnits);
    if (!seconds) {
      throw bad_input("'{}' is not a duration. Write a number and a unit: 90s, 20m, 12h or 3d",
                      text);
    }
    total += Duration(*seconds);
  } while (!rest.empty());
  if (total > kLongestDuration) throw bad_input("'{}' is too long. The limit is 100 years", text);
  return total;
}

std::string format_duration(Duration duration) {
  const double seconds = duration.count();
  if (seconds < 9.95) return fmt::format("{:g} s", std::round(seconds * 10) / 10);
  if (seconds < 89.5) return fmt::format("{:.0f} s", seconds);
  const long minutes = std::lround(seconds / 60);
  if (minutes < 60) return fmt::format("{} min", minutes);
  if (minutes < 48L * 60) return format_two_units(minutes, "h", 60, "min");
  return format_two_units(std::lround(seconds / 3600), "d", 24, "h");
}

std::uint64_t parse_size(std::string_view text) {
  std::string_view rest = trim(text);
  const auto bytes = take_term(rest, kSizeUnits);
  if (!bytes || !rest.empty() || *bytes > kLargestSize) {
    throw bad_input("'{}' is not a size. Write a number and a unit: 500MB, 100GB or 8GiB", text);
  }
  return static_cast<std::uint64_t>(*bytes);
}

double parse_threshold(std::string_view text) {
  const std::string_view trimmed = trim(text);
  const auto percent = trimmed.ends_with('%')
                           ? parse_number(trim(trimmed.substr(0, trimmed.size() - 1)))
                           : std::nullopt;
  if (!percent || *percent <= 0) {
    throw bad_input(
        "'{}' is not a threshold. Write the size of a change, above zero and with its % sign: "
        "5% or 2.5%",
        text);
  }
  return *percent / 100;
}

double median_of(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  const auto middle = copy.begin() + std::ssize(copy) / 2;
  std::ranges::nth_element(copy, middle);
  if (copy.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(copy.begin(), middle), *middle);
}

}  // namespace perfsheriff
