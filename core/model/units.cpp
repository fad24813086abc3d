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

// Time units, in lower case and singular.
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

// Prefixes as words, as in "million rows/s".
constexpr auto kNumberWords = std::to_array<Multiple>(
    {{"thousand", 1e3}, {"million", 1e6}, {"billion", 1e9}, {"trillion", 1e12}});

constexpr auto kByteWords = std::to_array<Multiple>({{"b", 1}, {"byte", 1}, {"bit", 0.125}});
// Rates in one word.
constexpr auto kRateWords = names("hz", "flops", "fps", "qps", "rps", "tps", "iops", "pps", "ips");
constexpr auto kIterationWords = names("op", "operation", "it", "iter", "iteration", "call");
// Things that rates count. A leading letter is taken for an SI prefix only before one of these
// words, so "Mrows/s" has a prefix and "Messages/s" does not.
constexpr auto kCountWords = names(
    "", "op", "operation", "it", "iter", "iteration", "call", "flop", "elem", "element", "item",
    "req", "request", "row", "record", "tok", "token", "msg", "message", "event", "query",
    "queries", "tx", "txn", "transaction", "transfer", "sample", "image", "img", "frame", "pixel",
    "pix", "px", "packet", "pkt", "key", "line", "word", "char", "hash", "hashes", "h", "node",
    "edge", "cell", "point", "ray", "step", "update", "lookup", "insert", "read", "write", "doc",
    "task", "job", "instruction", "instr", "cycle", "file", "seq", "sequence", "batch", "batches");
// Things for which a higher rate is worse.
constexpr auto kCostWords = names(
    "error", "err", "failure", "fail", "fault", "miss", "misses", "drop", "dropped", "timeout",
    "retry", "retries", "retransmit", "stall", "exception", "conflict", "collision", "abort",
    "eviction", "alloc", "allocation", "gc", "switch", "switches", "loss", "lost");

bool is_spelling_of(std::string_view word, std::string_view name) {
  return word == name ||
         (name.size() > 1 && word.ends_with('s') && word.substr(0, word.size() - 1) == name);
}

std::optional<double> find_scale(std::string_view word, std::span<const Multiple> words) {
  for (const auto& [name, scale] : words) {
    if (is_spelling_of(word, name)) return scale;
  }
  return std::nullopt;
}

std::optional<double> find_scale(std::string_view word, std::span<const std::string_view> words) {
  const auto is_word = [&](std::string_view name) { return is_spelling_of(word, name); };
  return std::ranges::any_of(words, is_word) ? std::optional(1.0) : std::nullopt;
}

template <class Words>
std::optional<double> find_prefixed_scale(std::string_view word, const Words& words) {
  for (const auto& [prefix, factor] : kPrefixes) {
    if (!word.starts_with(prefix)) continue;
    if (const auto scale = find_scale(word.substr(prefix.size()), words)) return factor * *scale;
  }
  return std::nullopt;
}

Unit rate_unit(std::string_view base, double scale) {
  return {std::string(base), scale, Better::Higher};
}

// This is the only place where letter case matters: "Mb" is megabits and "MB" is megabytes. An
// all-lower-case "mb" is taken for megabytes.
std::optional<double> parse_byte_unit(std::string_view written) {
  const std::string word = to_lower(written);
  const std::optional<double> scale = find_prefixed_scale(word, kByteWords);
  const bool bits = scale && written.ends_with('b') && written != word;
  return bits ? *scale / 8 : scale;
}

std::optional<Unit> parse_word(std::string_view written) {
  const std::string word = to_lower(written);
  if (const auto scale = find_scale(word, kTimeWords)) return Unit{"s", *scale, Better::Lower};
  if (const auto scale = parse_byte_unit(written)) return Unit{"B", *scale, Better::Lower};
  if (const auto scale = find_prefixed_scale(word, kRateWords))
    return rate_unit(kPerSecond, *scale);
  if (const auto scale = find_prefixed_scale(word, names("bps"))) {
    return rate_unit(kBytesPerSecond, written.ends_with("Bps") ? *scale : *scale / 8);
  }
  // "TOPS" is a rate, and a bare "ops" a count.
  if (const auto scale = find_prefixed_scale(word, names("ops")); scale > 1.0) {
    return rate_unit(kPerSecond, *scale);
  }
  if (word == "%" || word == "percent" || word == "pct") return Unit{"%"};
  if (find_scale(word, names("", "count", "ratio", "x", "#"))) return Unit{};
  if (find_scale(word, names("j", "mj", "kj", "joule", "w", "mw", "kw", "watt", "wh", "kwh"))) {
    return Unit{std::string(written), 1, Better::Lower};
  }
  if (word == kPassed) return Unit{word};
  return std::nullopt;
}

// Parses the numerator of a rate, such as "Mrows", "M rows" or "errors". `seconds` is the length of
// the denominator.
Unit parse_count_rate(std::string_view written, double seconds) {
  const std::string lower = replace_all(replace_all(to_lower(written), "-", " "), "_", " ");
  const std::vector<std::string_view> words = split(lower, ' ');
  const std::string own_base = fmt::format("{}/s", written);
  const auto is_cost = [](std::string_view word) {
    return find_prefixed_scale(word, kCostWords).has_value();
  };
  if (std::ranges::any_of(words, is_cost)) return {own_base, 1 / seconds, Better::Lower};
  if (const auto scale = find_prefixed_scale(lower, kCountWords)) {
    return rate_unit(kPerSecond, *scale / seconds);
  }
  if (words.size() > 1) {
    std::optional<double> scale = find_scale(words.front(), kPrefixes);
    if (!scale) scale = find_scale(words.front(), kNumberWords);
    if (!scale) scale = find_prefixed_scale(words.back(), kCountWords);
    return rate_unit(kPerSecond, scale.value_or(1) / seconds);
  }
  // "kwidgets/s" and "Mwidgets/s" may differ by a prefix, so they must not become one unit.
  const bool may_have_prefix = written.find_first_of("kKMGT") == 0;
  return rate_unit(may_have_prefix ? own_base : kPerSecond, 1 / seconds);
}

std::optional<Unit> parse_quotient(std::string_view numerator, std::string_view denominator) {
  // "tokens/s/gpu" has the same direction as "tokens/s".
  if (const std::size_t slash = numerator.find('/'); slash != std::string_view::npos) {
    const std::string_view rest = numerator.substr(slash + 1);
    const auto first = parse_quotient(numerator.substr(0, slash), rest.substr(0, rest.find('/')));
    if (first) return Unit{fmt::format("{}/{}", numerator, denominator), 1, first->better};
  }
  std::optional<Unit> amount = parse_word(numerator);
  const bool is_time = amount && amount->base == kSeconds;
  const bool is_size = amount && amount->base == kBytes;
  const std::string divisor = to_lower(denominator);
  // Molecular dynamics reports the time that it simulates in a day.
  if (is_time && divisor == "day")
    return rate_unit("ns/day", std::round(amount->scale * 1e12) / 1e3);
  if (const auto seconds = find_scale(divisor, kTimeWords); seconds && !is_time) {
    if (is_size) return rate_unit(kBytesPerSecond, amount->scale / *seconds);
    return parse_count_rate(numerator, *seconds);
  }
  if (is_time || find_scale(divisor, kIterationWords)) return amount;
  if (!amount || !amount->better) return std::nullopt;
  // "B/row" is a cost, but "B/cycle" a speed.
  const Better better = divisor.starts_with("cyc") ? Better::Higher : *amount->better;
  return Unit{fmt::format("{}/{}", numerator, denominator), 1, better};
}

constexpr auto kShownTimes =
    std::to_array<Multiple>({{"ps", 1e-12}, {"ns", 1e-9}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}});
constexpr auto kShownSizes = std::to_array<Multiple>(
    {{"B", 1}, {"KiB", kKibi}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}});
constexpr auto kShownRates =
    std::to_array<Multiple>({{"/s", 1}, {"k/s", 1e3}, {"M/s", 1e6}, {"G/s", 1e9}, {"T/s", 1e12}});
constexpr auto kShownByteRates = std::to_array<Multiple>(
    {{"B/s", 1}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}});

// From this factor on, a value rounds up to the next power of ten at three digits.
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
  for (const Multiple& multiple : multiples) {
    if (value == 0 ? multiple.scale == 1 : std::abs(value) >= multiple.scale * kRoundsUp)
      best = multiple;
  }
  const double shown = value / best.scale;
  return fmt::format(
      "{} {}", best.name == kBytes ? whole_or_three_digits(shown) : three_digits(shown), best.name);
}

}  // namespace

double Unit::to_base(double value) const {
  // 1e6 is exact in binary and 1e-6 is not, so dividing gives 0.0009 where multiplying would add a
  // rounding error.
  const double divisor = std::round(1 / scale);
  return scale < 1 && std::abs(divisor * scale - 1) < 1e-12 ? value / divisor : value * scale;
}

Unit parse_unit(std::string_view text) {
  text = trim(text);
  std::string quotient(text);
  for (const std::string_view per : names(" per ", "_per_", "-per-")) {
    if (const std::size_t at = to_lower(quotient).rfind(per); at != std::string::npos) {
      quotient.replace(at, per.size(), "/");
    }
  }
  const std::string_view words = quotient;
  const std::size_t slash = words.rfind('/');
  const std::optional<Unit> unit =
      slash == std::string_view::npos
          ? parse_word(words)
          : parse_quotient(trim(words.substr(0, slash)), trim(words.substr(slash + 1)));
  return unit.value_or(Unit{.base = std::string(text), .recognised = false});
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
