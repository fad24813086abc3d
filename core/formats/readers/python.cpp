// Reads the results of Python's harnesses: pytest-benchmark, pyperf, asv and timeit.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

// pytest-benchmark's JSON, from --benchmark-json or a saved run. Times are in seconds.

// A saved run has no samples, and people sometimes shorten long lists by hand.
bool holds_all_samples(const JsonView& stats) {
  double count = 0;
  for (const JsonView sample : stats["data"].children()) {
    if (sample.is_string() && !sample.number()) return false;
    ++count;
  }
  return count > 0 && stats["rounds"].number().value_or(count) == count;
}

// A prefix such as "tests/test_io.py::TestCsv::" distinguishes tests with the same name.
BenchmarkName pytest_name(const JsonView& row, const std::string& node) {
  BenchmarkName name{row.name_at("name")};
  if (!node.ends_with(name.bare)) return name.add_parenthesized(node);
  std::string file = node.substr(0, node.size() - name.bare.size());
  if (!file.empty()) name.qualifiers.push_back({.text = std::move(file), .in_front = true});
  return name;
}

bool is_pytest_benchmark(const JsonView& root) {
  const JsonView rows = root["benchmarks"];
  return rows.first()["stats"].is_object() || (root["machine_info"] && rows.is_array());
}

void read_pytest_benchmark(const JsonView& root, Collector& collector) {
  const JsonView machine = root["machine_info"];
  collector.add_facts(machine);
  collector.add_fact("cpu", machine["cpu"]["brand_raw"].text());
  // TorchBench measures PyTorch, and not the checkout in which pytest runs.
  const JsonView pytorch = machine["pytorch_git_version"];
  collector.set_commit((pytorch ? pytorch : root["commit_info"]["id"]).text());

  const Metric time = time_metric("s");
  for (const JsonView row : root.at("benchmarks").children()) {
    const std::string node = row["fullname"].text();
    Collector::Entry entry = collector.entry(pytest_name(row, node), time);
    entry.set_selector(node);
    const JsonView stats = row.at("stats");
    if (holds_all_samples(stats)) {
      entry.add(stats["data"].as_doubles());
    } else {
      entry.add((stats["median"] ? stats["median"] : stats.at("mean")).as_double());
    }
  }
}

// pyperf's and pyperformance's JSON. Values are already per loop, and warm-ups are skipped.

// Searches from the run outwards, because pyperf moves shared metadata up a level.
std::string find_pyperf_metadata(const JsonView& benchmark, const JsonView& common,
                                 std::string_view key) {
  for (const JsonView metadata : {benchmark["runs"].first()["metadata"], benchmark["metadata"],
                                  benchmark["common_metadata"], common}) {
    if (const JsonView value = metadata[key]) return value.text();
  }
  return {};
}

Metric pyperf_metric(const std::string& unit) {
  return guess_metric(unit.empty() ? "s" : unit == "integer" ? "" : unit, "");
}

bool is_pyperf(const JsonView& root) { return root["benchmarks"].first()["runs"].is_array(); }

void read_pyperf(const JsonView& root, Collector& collector) {
  const JsonView common = root["metadata"];
  collector.add_facts(common);
  collector.set_commit(common["commit_id"].text());
  for (const JsonView benchmark : root["benchmarks"].children()) {
    const std::string name = find_pyperf_metadata(benchmark, common, "name");
    if (name.empty()) throw benchmark.error("this benchmark has no name in its metadata");
    Collector::Entry entry =
        collector.entry(name, pyperf_metric(find_pyperf_metadata(benchmark, common, "unit")));
    for (const JsonView run : benchmark.at("runs").children()) {
      entry.add((run["values"] ? run["values"] : run["samples"]).as_doubles());
    }
  }
}

// A results file of airspeed velocity (asv). A benchmark has a result for each combination of its
// parameters, with the last one varying fastest. Null is a failure, and NaN is a skip.

// Caps the failures recorded for a benchmark that failed as a whole. The file does not list its
// combinations, so their number is not bounded by the file's size.
constexpr std::size_t kMostFailures = 10'000;

using AsvParameters = std::vector<std::vector<std::string>>;

struct AsvRow {
  JsonView result;
  JsonView params;
  JsonView samples;
  JsonView version;  // A hash of the benchmark's own code.
};

// Version 2 has positional columns, and may omit the last ones. Version 1 has an object or a bare
// result.
AsvRow parse_asv_row(const JsonView& value, const JsonView& columns) {
  if (value.is_object())
    return {value["result"], value["params"], value["samples"], value["version"]};
  if (!columns || !value.is_array()) return {value};
  AsvRow row;
  JsonChildren cells = value.children();
  for (const JsonView column : columns.children()) {
    const std::string name = column.text();
    if (name == "result") row.result = *cells;
    if (name == "params") row.params = *cells;
    if (name == "samples") row.samples = *cells;
    if (name == "version") row.version = *cells;
    ++cells;
  }
  return row;
}

// asv keeps units in another file, so infer the metric from the prefix of the function's name.
Metric asv_metric(std::string_view benchmark) {
  const std::string function = to_lower(benchmark.substr(benchmark.rfind('.') + 1));
  if (function.starts_with("time")) return time_metric("s");
  if (function.starts_with("mem") || function.starts_with("peakmem")) return guess_metric("B", "");
  return guess_metric("", "", function);
}

AsvParameters parse_asv_parameters(const JsonView& params) {
  AsvParameters parameters;
  for (const JsonView axis : params.children()) {
    std::vector<std::string> values;
    for (const JsonView value : axis.children()) values.push_back(value.text());
    if (values.empty()) throw axis.error("a parameter has no values");
    parameters.push_back(std::move(values));
  }
  return parameters;
}

std::string name_of_combination(const std::string& benchmark, const AsvParameters& parameters,
                                std::size_t index) {
  if (parameters.empty()) return benchmark;
  std::vector<std::string> values(parameters.size());
  for (std::size_t i = parameters.size(); i-- > 0; index /= parameters[i].size()) {
    values[i] = parameters[i][index % parameters[i].size()];
  }
  return fmt::format("{}({})", benchmark, join(values, ", "));
}

void read_asv_result(const JsonView& result, const JsonView& samples, Collector::Entry entry) {
  if (!result) {
    entry.add_missing(Status::Failed, "the benchmark failed");
  } else if (std::isnan(result.as_double())) {
    entry.add_missing(Status::Skipped, "the benchmark was skipped");
  } else if (samples.is_array() && samples.first()) {
    entry.add(samples.as_doubles());
  } else {
    entry.add(result.as_double());
  }
}

void read_asv_row(const std::string& benchmark, const AsvRow& row, std::string_view environment,
                  Collector& collector) {
  const AsvParameters parameters = parse_asv_parameters(row.params);
  const Metric metric = asv_metric(benchmark);
  const auto entry = [&](std::size_t index) {
    constexpr std::size_t kShownDigits = 8;
    BenchmarkName name{name_of_combination(benchmark, parameters, index)};
    name.add_parameter("version", first_bytes(row.version.text(), kShownDigits))
        .add_parenthesized(environment);
    return collector.entry(name, metric);
  };
  if (row.result.is_array()) {
    JsonChildren samples = row.samples.children();
    std::size_t index = 0;
    for (const JsonView result : row.result.children()) {
      read_asv_result(result, *samples, entry(index++));
      ++samples;
    }
    return;
  }
  std::size_t count = 1;
  for (const auto& values : parameters) count = std::min(count * values.size(), kMostFailures);
  for (std::size_t index = 0; index < count; ++index) read_asv_result(row.result, {}, entry(index));
}

bool is_asv(const JsonView& root) {
  return root["results"].is_object() && (root["commit_hash"] || root["result_columns"]);
}

void read_asv(const JsonView& root, Collector& collector) {
  collector.set_commit(root["commit_hash"].text());
  collector.add_facts(root["params"]);
  const std::string environment = root["env_name"].text();
  collector.add_fact("env_name", environment);
  const JsonView columns = root["result_columns"];
  for (const JsonView value : root["results"].children()) {
    read_asv_row(value.key(), parse_asv_row(value, columns), environment, collector);
  }
}

// The output of `python -m timeit`, which has one value and no name:
//
//   5000 loops, best of 5: 41.3 usec per loop

void read_timeit(const Document& document, Collector& collector) {
  bool has_read = false;
  for (const std::string_view line : document.lines()) {
    const std::size_t mark = line.find(", best of ");
    if (mark == kNpos || line.substr(0, mark).find(" loop") == kNpos) continue;
    const std::vector<std::string_view> words = split_words(line.substr(mark + 1));
    if (words.size() < 7 && document.stops_at(line)) throw document.cut_off_at(line);
    if (words.size() != 7 || words[5] != "per") continue;
    const std::optional<double> figure = parse_double(words[3]);
    const Metric time = time_metric(words[4]);
    if (!figure || time.unit.base != kSeconds) {
      throw document.error_at(line, quote(trim(line)) + " is not a result as timeit prints it");
    }
    if (std::exchange(has_read, true)) {
      throw document.error_at(line,
                              "this is a second result of timeit, and nothing tells them apart",
                              "Write each to a file of its own in $PERFSHERIFF_OUTPUT_DIR");
    }
    collector.entry("timeit", time).add(*figure);
  }
}

}  // namespace

const JsonReader kPytestBenchmarkReader{"pytest-benchmark", is_pytest_benchmark,
                                        read_pytest_benchmark};

const JsonReader kPyperfReader{"pyperf", is_pyperf, read_pyperf};

const JsonReader kAsvReader{"asv", is_asv, read_asv};

const TextReader kTimeitReader{"timeit", read_timeit};

}  // namespace perfsheriff::formats
