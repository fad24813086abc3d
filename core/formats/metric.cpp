#include "core/formats/metric.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/numbers.h"

namespace perfsheriff {
namespace {

// Even in a benchmark's name, these show that a bare value is no time.
constexpr auto kGainWords =
    names("throughput", "speedup", "score", "accuracy", "bandwidth", "flops", "gflops", "tflops",
          "qps", "fps", "ipc", "recall", "f1", "efficiency", "utilization", "coverage", "psnr");
// These do not: "cache_hit" may well be the time of a lookup.
constexpr auto kHigherWords =
    names("hit", "hits", "goodput", "speed", "success", "successes", "occupancy", "mfu", "auc",
          "bleu", "ssim", "acc", "utilisation");
constexpr auto kLowerWords = names(
    "time", "latency", "latencies", "duration", "mem", "memory", "heap", "rss", "size", "bytes",
    "alloc", "allocs", "allocations", "miss", "misses", "faults", "error", "errors", "loss",
    "instructions", "cycles", "branches", "overhead", "runtime", "walltime", "elapsed",
    "instruction", "mallocs", "syscalls", "switches", "gc", "gcs", "failures", "retries", "stalls",
    "timeouts", "drops", "energy", "cost", "perplexity", "ttft", "tpot", "ticks");
// Words that are units only where a unit is expected: "find_min", "matrix_b", "word_count".
constexpr auto kDoubtfulUnits =
    names("", "min", "mins", "minute", "minutes", "h", "hr", "hour", "hours", "day", "days",
          "second", "milli", "ps", "b", "bit", "bits", "byte", "x", "count", "counts", "ratio",
          "ratios", "#", "j", "w", "wh", "mj", "kj", "mw", "kw", "hz", "ips", "tips", "pass");

template <class Words>
bool is_one_of(std::string_view word, const Words& words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view kind_of(const Unit& unit) {
  if (unit.base == kSeconds) return "time";
  if (unit.base == kBytes) return "memory";
  return unit.is_rate() ? "throughput" : "value";
}

// Keeps the letter case, which tells bits from bytes, and slashes. "latencyMs" is two parts, and
// "MiB" one.
std::vector<std::string> parts_of(std::string_view name) {
  std::vector<std::string> parts(1);
  char previous = ' ';
  for (const char letter : name) {
    const bool separates = std::string_view(" _-.:").find(letter) != kNone;
    const bool hump = previous >= 'a' && previous <= 'z' && letter >= 'A' && letter <= 'Z' &&
                      !(letter == 'B' && (previous == 'i' || previous == 'k'));
    if ((separates || hump) && !parts.back().empty()) parts.emplace_back();
    if (!separates) parts.back() += letter;
    previous = letter;
  }
  return parts;
}

std::optional<Unit> sure_unit(std::string_view word) {
  Unit unit = parse_unit(word);
  if (!unit.recognised || is_one_of(to_lower(word), kDoubtfulUnits)) return std::nullopt;
  return unit;
}

// "orders_per_day" may name a query, but "ns_per_day" and "orders_per_second" are units.
std::optional<Unit> quotient_in_name(std::string_view above, std::string_view below) {
  constexpr auto kUsualDivisors = names("s", "sec", "secs", "second", "min", "minute", "op");
  if (!is_one_of(to_lower(below), kUsualDivisors) && !sure_unit(above)) return std::nullopt;
  return sure_unit(fmt::format("{}/{}", above, below));
}

std::optional<Unit> unit_in_brackets(std::string_view name, NameOf kind) {
  const std::size_t open = name.find_last_of("([");
  if (open == kNone) return std::nullopt;
  const std::string_view inside = name.substr(open + 1, name.size() - open - 2);
  // "parse(bytes)" and "test_lookup[us]" hold arguments.
  const bool is_argument = kind == NameOf::Benchmark && open > 0 && name[open - 1] != ' ' &&
                           !direction_of(name.substr(0, open));
  Unit unit = parse_unit(inside);
  if (is_argument || inside.empty() || !unit.recognised) return std::nullopt;
  return unit;
}

bool names_a_gain(std::string_view benchmark) {
  const std::vector<std::string> words = words_in_name(benchmark);
  if (words.empty()) return false;
  const auto is_gain = [](const std::string& word) { return is_one_of(word, kGainWords); };
  const bool is_share = words.back() == "rate" || words.back() == "ratio";
  return (is_share || std::ranges::any_of(words, is_gain)) &&
         direction_of(benchmark) == Better::Higher;
}

}  // namespace

Metric time_metric(std::string_view unit) { return {"time", parse_unit(unit)}; }

Metric verdict_metric(std::string name) {
  return {std::move(name), {std::string(kPassed)}, Better::Higher};
}

Metric guess_metric(std::string_view unit, std::string_view name, std::string_view benchmark) {
  Metric metric{std::string(name), parse_unit(unit)};
  if (name.empty()) metric.name = kind_of(metric.unit);
  if (!metric.unit.recognised) {
    // Go's own metrics have units such as "p99-ns".
    metric.unit = unit_in_name(unit, NameOf::Metric).value_or(metric.unit);
  } else if (trim(unit).empty()) {
    const bool named = !name.empty();
    metric.unit = unit_in_name(named ? name : benchmark, named ? NameOf::Metric : NameOf::Benchmark)
                      .value_or(metric.unit);
  }
  if (!metric.unit.better) {
    metric.better = direction_of(fmt::format("{} {} {}", benchmark, name, unit))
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

Metric metric_of_bare_value(std::string_view benchmark) {
  if (names_a_gain(benchmark)) return guess_metric("", "", benchmark);
  if (!unit_in_name(benchmark, NameOf::Benchmark)) return time_metric("s");
  Metric metric = guess_metric("", "", benchmark);
  metric.name = kind_of(metric.unit);
  return metric;
}

std::optional<Unit> unit_in_name(std::string_view name, NameOf kind) {
  name = trim(name);
  if (name.ends_with(')') || name.ends_with(']')) return unit_in_brackets(name, kind);
  std::vector<std::string> parts = parts_of(name);
  while (parts.size() > 1 && is_statistic(to_lower(parts.back()))) parts.pop_back();
  const std::size_t count = parts.size();
  const std::string_view last = parts.back();
  const std::string_view before = count > 1 ? std::string_view(parts[count - 2]) : "";
  const auto after_slash = [](std::string_view text) { return text.substr(text.rfind('/') + 1); };
  // The "sec" of "tokens_per_sec_per_gpu" and of "tokens/sec/gpu" is no time.
  if (count > 4 && to_lower(before) == "per" && to_lower(parts[count - 4]) == "per") {
    return sure_unit(fmt::format("{}/{}/{}", parts[count - 5], parts[count - 3], last));
  }
  if (const auto pieces = split(last, '/'); pieces.size() > 2) {
    const Unit first = parse_unit(fmt::format("{}/{}", pieces.end()[-3], pieces.end()[-2]));
    if (first.is_rate()) return sure_unit({pieces.end()[-3].begin(), last.end()});
  }
  if (count > 2 && to_lower(before) == "per") {
    return quotient_in_name(after_slash(parts[count - 3]), last);
  }
  if (const std::size_t slash = last.rfind('/'); slash != kNone) {
    if (auto unit = quotient_in_name(after_slash(last.substr(0, slash)), after_slash(last))) {
      return unit;
    }
  }
  // "mb_s" and "tok_s".
  if (last == "s" && (parse_unit(before).base == kBytes || before == "tok" || before == "ops" ||
                      before == "req" || before == "tokens")) {
    return quotient_in_name(before, last);
  }
  // The "Mb" of "peakMemoryMb" is no megabit.
  const std::string word(after_slash(last));
  std::optional<Unit> unit = sure_unit(word.ends_with('b') ? to_lower(word) : word);
  if (!unit || kind == NameOf::Metric) return unit;
  const bool is_about_a_quantity = direction_of(name.substr(0, name.rfind(last))).has_value();
  const bool is_argument = is_digits(after_slash(before)) || to_lower(last).ends_with("bytes") ||
                           last.find('/') != kNone || (count == 1 && !unit->is_rate());
  return is_argument && !is_about_a_quantity ? std::nullopt : unit;
}

std::optional<Better> direction_of(std::string_view words) {
  std::optional<Better> better;
  for (const std::string& word : words_in_name(words)) {
    if (is_one_of(word, kGainWords) || (!better && is_one_of(word, kHigherWords))) {
      better = Better::Higher;
    }
    if (is_one_of(word, kLowerWords)) better = Better::Lower;
  }
  return better;
}

std::string unknown_direction_warning(std::string_view benchmark, std::string_view unit) {
  return fmt::format(
      "it is unknown whether lower or higher is better for {}, since {}. Its changes get no "
      "verdict "
      "until a rule or the file gives `better`",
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

}  // namespace perfsheriff
