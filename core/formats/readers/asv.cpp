// A results file of airspeed velocity. A benchmark has a result for each combination of its
// parameters, the last one varying fastest. Null is a failure and NaN a skip.
#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// Of a benchmark that failed as a whole, whose combinations the file does not list one by one.
constexpr std::size_t kMostFailures = 10'000;

using Parameters = std::vector<std::vector<std::string>>;

struct Row {
  JsonView result;
  JsonView params;
  JsonView samples;
  JsonView version;  // A hash of the benchmark's own code.
};

// Version 2 has positional columns, which may stop short. Version 1 has an object or a bare result.
Row row_of(const JsonView& value, const JsonView& columns) {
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

// Units are in another file, but the prefix of a benchmark's function gives its kind.
Metric metric_of_name(std::string_view benchmark) {
  const std::string function = to_lower(benchmark.substr(benchmark.rfind('.') + 1));
  if (function.starts_with("time")) return time_metric("s");
  if (function.starts_with("mem") || function.starts_with("peakmem")) return guess_metric("B", "");
  return guess_metric("", "", function);
}

Parameters parameters_of(const JsonView& params) {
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
    entry.miss(Status::Failed, "the benchmark failed");
  } else if (std::isnan(result.figure())) {
    entry.miss(Status::Skipped, "the benchmark was skipped");
  } else if (samples.is_array() && samples.first()) {
    entry.add(samples.figures());
  } else {
    entry.add(result.figure());
  }
}

void read_row(const std::string& benchmark, const Row& row, std::string_view environment,
              Collector& found) {
  const Parameters parameters = parameters_of(row.params);
  const Metric metric = metric_of_name(benchmark);
  const auto entry = [&](std::size_t index) {
    constexpr std::size_t kShownDigits = 8;
    BenchmarkName name{name_of_combination(benchmark, parameters, index)};
    name.add_parameter("version", head_of(row.version.text(), kShownDigits)).add_place(environment);
    return found.entry(name, metric);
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

void read_asv(const JsonView& root, Collector& found) {
  found.note_commit(root["commit_hash"].text());
  found.note_all(root["params"]);
  const std::string environment = root["env_name"].text();
  found.note("env_name", environment);
  const JsonView columns = root["result_columns"];
  for (const JsonView value : root["results"].children()) {
    read_row(value.key(), row_of(value, columns), environment, found);
  }
}

}  // namespace

const JsonReader kAsvReader{"asv", is_asv, read_asv};

}  // namespace perfsheriff
