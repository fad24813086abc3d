#include "core/formats/headings.h"

#include <algorithm>
#include <cmath>

#include "core/formats/metric.h"
#include "core/formats/numbers.h"

namespace perfsheriff {
namespace {

constexpr auto kParameterWords =
    names("size", "n", "m", "k", "batch", "bs", "threads", "thread", "workers", "procs", "cores",
          "gpus", "concurrency", "clients", "len", "length", "seqlen", "dim", "dims", "shape",
          "heads", "ctx", "block", "chunk", "buffer", "payload", "width", "height", "depth", "rows",
          "cols", "elements", "dtype", "precision", "device", "backend", "mode", "level", "timeout",
          "limit", "delay", "interval", "input", "param", "scale", "variant", "impl");
// With one of these words, "size" is a result and not a parameter, as in "binary_size".
constexpr auto kOutputWords =
    names("binary", "code", "bundle", "output", "compressed", "heap", "peak", "rss");
constexpr auto kSpreadWords =
    names("std", "stddev", "stdev", "sd", "stderr", "sem", "deviation", "variance", "cv", "ci",
          "iqr", "mad", "margin", "noise", "range", "spread", "lower", "upper", "low", "high");
constexpr auto kAnnotationWords = names(
    "run", "runs", "rep", "reps", "repeat", "repeats", "repetition", "repetitions", "iter", "iters",
    "iteration", "iterations", "sample", "samples", "trial", "trials", "round", "rounds", "attempt",
    "loops", "index", "id", "seed", "unnamed", "user", "system", "status", "reason", "extra");
// Any heading that ends with one of these is an annotation, such as "git_sha" or "start date".
constexpr auto kAnnotationEndings =
    names("date", "datetime", "timestamp", "at", "commit", "sha", "hash", "revision", "branch",
          "url", "dir", "directory", "pid", "note", "notes", "comment", "comments", "description",
          "remark", "remarks", "message");

template <class List>
bool has_any(std::span<const std::string> words, const List& list) {
  return std::ranges::find_first_of(words, list) != words.end();
}

bool is_annotation(std::span<const std::string> words) {
  if (words.empty() || has_any(words.last(1), kAnnotationEndings)) return true;
  if (words.size() == 1 && words[0] == "id") return false;  // It may identify a test case.
  // Matches headings such as "run", "run id", "workflow_run_id", "num_iterations" and "Unnamed: 0".
  const auto is_filler = [](const std::string& word) {
    constexpr auto kFillers =
        names("num", "number", "no", "n", "count", "workflow", "job", "build");
    return is_digits(word) || std::ranges::count(kFillers, word) > 0;
  };
  return has_any(words, kAnnotationWords) && std::ranges::all_of(words, [&](const std::string& word) {
           return is_filler(word) || std::ranges::count(kAnnotationWords, word) > 0;
         });
}

}  // namespace

ColumnRole classify_heading(std::string_view heading) {
  const std::vector<std::string> words = words_in_name(heading);
  const std::optional<Unit> unit = unit_in_name(heading, NameKind::Metric);
  if (unit && unit->is_rate() && !has_any(words, kSpreadWords)) return ColumnRole::Measure;
  if (is_annotation(words)) return ColumnRole::Annotation;
  const bool is_extreme = words.size() == 1 && (words[0] == "min" || words[0] == "max");
  const bool is_score_error = has_any(words, names("score")) && has_any(words, names("error"));
  if (is_extreme || is_score_error || has_any(words, kSpreadWords)) return ColumnRole::Spread;

  std::string others;
  for (const std::string& word : words) {
    if (word != "size" && word != "bytes") others += word + ' ';
  }
  const bool names_a_result = infer_direction(others) || has_any(words, kOutputWords);
  const bool names_an_input = has_any(words, kParameterWords) || words.back() == "bytes";
  // "batch_time" is a result, and "cache_size" and "timeout_ms" are not.
  if (names_an_input && !(names_a_result && infer_direction(heading))) return ColumnRole::Parameter;
  if (unit || infer_direction(heading) || is_statistic(words.front())) return ColumnRole::Measure;
  return ColumnRole::Other;
}

void sort_columns(const Table& table, std::vector<std::size_t>& columns) {
  std::ranges::stable_sort(columns, {}, [&](std::size_t column) { return table.name_of(column); });
}

void add_parameters(BenchmarkName& name, const Table& table,
                    const std::vector<std::size_t>& columns, Qualifier::Use use) {
  for (const std::size_t column : columns) {
    std::string value(table.cell(column));
    // pandas writes 256 as 256.000000, and a spreadsheet as 256,00.
    const LocalizedNumber marked = parse_localized_number(value);
    const std::optional<double> number = marked.with_point ? marked.with_point : marked.with_comma;
    if (number && !marked.is_ambiguous() && std::abs(*number) < 1e15 &&
        *number == std::round(*number)) {
      value = fmt::format("{:.0f}", *number);
    }
    name.add_parameter(table.name_of(column), value, use);
  }
}

}  // namespace perfsheriff
