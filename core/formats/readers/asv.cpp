// Reads a results file of airspeed velocity (asv). A benchmark has a result for each combination of
// its parameters, with the last one varying fastest. Null is a failure, and NaN is a skip.
#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// Caps the failures recorded for a benchmark that failed as a whole. The file does not list its
// combinations, so their number is not bounded by the file's size.
constexpr std::size_t kMostFailures = 10'000;

using Parameters = std::vector<std::vector<std::string>>;

struct Row {
  JsonView result;
  JsonView params;
  JsonView samples;
  JsonView version;  // A hash of the benchmark's own code.
};

// Version 2 has positional columns, and may omit the last ones. Version 1 has an object or a bare
// result.
Row parse_row(const JsonView& value, const JsonView& columns) {
  if (value.is_object())
    return {value["result"], value["params"], value["samples"], value["version"]};
  if (!columns || !value.is_array()) return {value};
  Row row;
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
Metric metric_for_benchmark(std::string_view benchmark) {
  const std::string function = to_lower(benchmark.substr(benchmark.rfind('.') + 1));
  if (function.starts_with("time")) return time_metric("s");
  if (function.starts_with("mem") || function.starts_with("peakmem")) return guess_metric("B", "");
  return guess_metric("", "", function);
}

Parameters parse_parameters(const JsonView& params) {
  Parameters parameters;
  for (const JsonView axis : params.children()) {
    std::vector<std::string> values;
    for (const JsonView value : axis.children()) values.push_back(value.text());
    if (values.empty()) throw axis.error("a parameter has no values");
    parameters.push_back(std::move(values));
  }
  return parameters;
}

std::string name_of_combination(const std::string& benchmark, const Parameters& parameters,
                                std::size_t index) {
  if (parameters.empty()) return benchmark;
  std::vector<std::string> values(parameters.size());
  for (std::size_t i = parameters.size(); i-- > 0; index /= parameters[i].size()) {
    values[i] = parameters[i][index % parameters[i].size()];
  }
  return fmt::format("{}({})", benchmark, join(values, ", "));
}

void read_result(const JsonView& result, const JsonView& samples, Collector::Entry entry) {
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

void read_row(const std::string& benchmark, const Row& row, std::string_view environment,
              Collector& collector) {
  const Parameters parameters = parse_parameters(row.params);
  const Metric metric = metric_for_benchmark(benchmark);
  const auto entry = [&](std::size_t index) {
    constexpr std::size_t kShownDigits = 8;
    BenchmarkName name{name_of_combination(benchmark, parameters, index)};
    name.add_parameter("version", first_bytes(row.version.text(), kShownDigits))
        .add_place(environment);
    return collector.entry(name, metric);
  };
  if (row.result.is_array()) {
    JsonChildren samples = row.samples.children();
    std::size_t index = 0;
    for (const JsonView result : row.result.children()) {
      read_result(result, *samples, entry(index++));
      ++samples;
    }
    return;
  }
  std::size_t count = 1;
  for (const auto& values : parameters) count = std::min(count * values.size(), kMostFailures);
  for (std::size_t index = 0; index < count; ++index) read_result(row.result, {}, entry(index));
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
    read_row(value.key(), parse_row(value, columns), environment, collector);
  }
}

}  // namespace

const JsonReader kAsvReader{"asv", is_asv, read_asv};

}  // namespace perfsheriff
