#include "core/formats/metric.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/formats/document.h"

namespace perfsheriff::formats {
namespace {

// Words for which higher is better. Even in a benchmark's name, they show that a value is not a
// time.
constexpr auto kStrongHigherWords =
    names("throughput", "speedup", "score", "accuracy", "bandwidth", "flops", "gflops", "tflops",
          "qps", "fps", "ipc", "recall", "f1", "efficiency", "utilization", "coverage", "psnr");
// Weaker hints that higher is better: a benchmark called "cache_hit" may well time a lookup.
constexpr auto kWeakHigherWords =
    names("hit", "hits", "goodput", "speed", "success", "successes", "occupancy", "mfu", "auc",
          "bleu", "ssim", "acc", "utilisation");
constexpr auto kLowerWords = names(
    "time", "latency", "latencies", "duration", "mem", "memory", "heap", "rss", "size", "bytes",
    "alloc", "allocs", "allocations", "miss", "misses", "faults", "error", "errors", "loss",
    "instructions", "cycles", "branches", "overhead", "runtime", "walltime", "elapsed",
    "instruction", "mallocs", "syscalls", "switches", "gc", "gcs", "failures", "retries", "stalls",
    "timeouts", "drops", "energy", "cost", "perplexity", "ttft", "tpot", "ticks");
// Words that count as units only where a unit is expected, and so not in "find_min", "matrix_b" or
// "word_count".
constexpr auto kAmbiguousUnits =
    names("", "min", "mins", "minute", "minutes", "h", "hr", "hour", "hours", "day", "days",
          "second", "milli", "ps", "b", "bit", "bits", "byte", "x", "count", "counts", "ratio",
          "ratios", "#", "j", "w", "wh", "mj", "kj", "mw", "kw", "hz", "ips", "tips", "pass");

template <class Words>
bool is_one_of(std::string_view word, const Words& words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view default_metric_name(const Unit& unit) {
  if (unit.base == kSeconds) return "time";
  if (unit.base == kBytes) return "memory";
  return unit.is_rate() ? "throughput" : "value";
}

// Splits a name at separators and at camel case: "latencyMs" has two parts, but "MiB" has one.
// Keeps slashes, and keeps the letter case, which distinguishes bits from bytes.
std::vector<std::string> split_name(std::string_view name) {
  std::vector<std::string> parts(1);
  char previous = ' ';
  for (const char letter : name) {
    const bool separates = std::string_view(" _-.:").find(letter) != kNpos;
    const bool camel_case = previous >= 'a' && previous <= 'z' && letter >= 'A' && letter <= 'Z' &&
                            !(letter == 'B' && (previous == 'i' || previous == 'k'));
    if ((separates || camel_case) && !parts.back().empty()) parts.emplace_back();
    if (!separates) parts.back() += letter;
    previous = letter;
  }
  return parts;
}

std::optional<Unit> unambiguous_unit(std::string_view word) {
  Unit unit = parse_unit(word);
  if (!unit.recognised || is_one_of(to_lower(word), kAmbiguousUnits)) return std::nullopt;
  return unit;
}

// "orders_per_day" may name a query, but "ns_per_day" and "orders_per_second" are units.
std::optional<Unit> quotient_in_name(std::string_view numerator, std::string_view denominator) {
  constexpr auto kUsualDivisors = names("s", "sec", "secs", "second", "min", "minute", "op");
  if (!is_one_of(to_lower(denominator), kUsualDivisors) && !unambiguous_unit(numerator))
    return std::nullopt;
  return unambiguous_unit(fmt::format("{}/{}", numerator, denominator));
}

std::optional<Unit> unit_in_brackets(std::string_view name, NameKind kind) {
  const std::size_t open = name.find_last_of("([");
  if (open == kNpos) return std::nullopt;
  const std::string_view inside = name.substr(open + 1, name.size() - open - 2);
  // In "parse(bytes)" and "test_lookup[us]", the brackets hold arguments and not units.
  const bool is_argument = kind == NameKind::Benchmark && open > 0 && name[open - 1] != ' ' &&
                           !infer_direction(name.substr(0, open));
  Unit unit = parse_unit(inside);
  if (is_argument || inside.empty() || !unit.recognised) return std::nullopt;
  return unit;
}

bool name_implies_higher(std::string_view benchmark) {
  const std::vector<std::string> words = words_in_name(benchmark);
  if (words.empty()) return false;
  const auto is_strong_hint = [](const std::string& word) {
    return is_one_of(word, kStrongHigherWords);
  };
  const bool is_share = words.back() == "rate" || words.back() == "ratio";
  return (is_share || std::ranges::any_of(words, is_strong_hint)) &&
         infer_direction(benchmark) == Better::Higher;
}

}  // namespace

Metric time_metric(std::string_view unit) { return {"time", parse_unit(unit)}; }

Metric pass_fail_metric(std::string name) {
  return {std::move(name), {std::string(kPassed)}, Better::Higher};
}

Metric guess_metric(std::string_view unit, std::string_view name, std::string_view benchmark) {
  Metric metric{std::string(name), parse_unit(unit)};
  if (name.empty()) metric.name = default_metric_name(metric.unit);
  if (!metric.unit.recognised) {
    // Go's own metrics have units such as "p99-ns".
    metric.unit = unit_in_name(unit, NameKind::Metric).value_or(metric.unit);
  } else if (trim(unit).empty()) {
    const bool named = !name.empty();
    metric.unit =
        unit_in_name(named ? name : benchmark, named ? NameKind::Metric : NameKind::Benchmark)
            .value_or(metric.unit);
  }
  if (!metric.unit.better) {
    metric.better = infer_direction(fmt::format("{} {} {}", benchmark, name, unit))
                        .value_or(metric.unit.recognised ? Better::Lower : Better::Unknown);
  } else if ((unit == kPerSecond || unit == "/s") && !name.empty()) {
    // The metric's name says what is counted, which may be errors.
    const Unit counted = parse_unit(fmt::format("{}/s", name));
    metric.better = counted.is_rate() || counted.base == kSeconds ? Better::Higher : Better::Lower;
  } else {
    metric.better = *metric.unit.better;
  }
  return metric;
}

Metric metric_for_bare_value(std::string_view benchmark) {
  if (name_implies_higher(benchmark)) return guess_metric("", "", benchmark);
  if (!unit_in_name(benchmark, NameKind::Benchmark)) return time_metric("s");
  Metric metric = guess_metric("", "", benchmark);
  metric.name = default_metric_name(metric.unit);
  return metric;
}

std::optional<Unit> unit_in_name(std::string_view name, NameKind kind) {
  name = trim(name);
  if (name.ends_with(')') || name.ends_with(']')) return unit_in_brackets(name, kind);
  std::vector<std::string> parts = split_name(name);
  while (parts.size() > 1 && is_statistic(to_lower(parts.back()))) parts.pop_back();
  const std::size_t count = parts.size();
  const std::string_view last = parts.back();
  const std::string_view before = count > 1 ? std::string_view(parts[count - 2]) : "";
  const auto after_slash = [](std::string_view text) { return text.substr(text.rfind('/') + 1); };
  // "tokens_per_sec_per_gpu" and "tokens/sec/gpu" are rates.
  if (count > 4 && to_lower(before) == "per" && to_lower(parts[count - 4]) == "per") {
    return unambiguous_unit(fmt::format("{}/{}/{}", parts[count - 5], parts[count - 3], last));
  }
  if (const auto pieces = split(last, '/'); pieces.size() > 2) {
    const Unit first = parse_unit(fmt::format("{}/{}", pieces.end()[-3], pieces.end()[-2]));
    if (first.is_rate()) return unambiguous_unit({pieces.end()[-3].begin(), last.end()});
  }
  if (count > 2 && to_lower(before) == "per") {
    return quotient_in_name(after_slash(parts[count - 3]), last);
  }
  if (const std::size_t slash = last.rfind('/'); slash != kNpos) {
    if (auto unit = quotient_in_name(after_slash(last.substr(0, slash)), after_slash(last))) {
      return unit;
    }
  }
  // Rates such as "mb_s" and "tok_s".
  if (last == "s" && (parse_unit(before).base == kBytes || before == "tok" || before == "ops" ||
                      before == "req" || before == "tokens")) {
    return quotient_in_name(before, last);
  }
  // The "Mb" in "peakMemoryMb" is camel case for megabytes, not megabits.
  const std::string word(after_slash(last));
  std::optional<Unit> unit = unambiguous_unit(word.ends_with('b') ? to_lower(word) : word);
  if (!unit || kind == NameKind::Metric) return unit;
  const bool is_about_a_quantity = infer_direction(name.substr(0, name.rfind(last))).has_value();
  const bool is_argument = is_digits(after_slash(before)) || to_lower(last).ends_with("bytes") ||
                           last.find('/') != kNpos || (count == 1 && !unit->is_rate());
  return is_argument && !is_about_a_quantity ? std::nullopt : unit;
}

std::optional<Better> infer_direction(std::string_view words) {
  std::optional<Better> better;
  for (const std::string& word : words_in_name(words)) {
    if (is_one_of(word, kStrongHigherWords) || (!better && is_one_of(word, kWeakHigherWords))) {
      better = Better::Higher;
    }
    if (is_one_of(word, kLowerWords)) better = Better::Lower;
  }
  return better;
}

std::string unknown_direction_warning(std::string_view benchmark, std::string_view unit) {
  return fmt::format(
      "it is unknown whether lower or higher is better for {}, since {}. Its changes get no "
      "verdict until a rule or the file gives `better`",
      quote(benchmark),
      unit.empty() ? "it has no unit" : fmt::format("the unit {} is not recognised", quote(unit)));
}

std::vector<std::string> words_in_name(std::string_view name) {
  std::string text = to_lower(name);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

bool is_statistic(std::string_view word) {
  return is_one_of(word, names("mean", "median", "avg", "average", "min", "max", "best")) ||
         (word.starts_with('p') && is_digits(word.substr(1)));
}

}  // namespace perfsheriff::formats
