// The interface of a reader, which parses one result format.
//
// To add a result format:
//
// 1. Write core/formats/readers/NAME.cpp, which defines a JsonReader or a TextReader. Start from
//    hyperfine.cpp for JSON, perf_stat.cpp for lines of text, or cutlass.cpp for CSV. The build
//    finds the new file by itself. The readers are compiled as one, so private names must be
//    unique.
// 2. Declare the reader below.
// 3. Add it to one of the lists at the top of core/formats/formats.cpp, which set the order of
//    detection. That also makes its name valid for `--format` and for a suite's `format`.
//    If kUnsupportedOutputs in that file has advice against the format, remove it.
// 4. Add a test in tests/core/formats/readers_test.cpp, a seed in tests/fuzz/seeds/results/, and a
//    row in docs/formats.md.
//
// A reader takes its input through json_view.h, document.h or table.h, chooses units and directions
// with metric.h, and gives its values to a Collector (collector.h).
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/formats/collector.h"
#include "core/formats/document.h"
#include "core/formats/formats.h"
#include "core/formats/json_view.h"

namespace perfsheriff {

// Reads a format that is a JSON document. The document may be surrounded by log text.
struct JsonReader {
  std::string_view format;  // The name that users give to `--format`.
  // Whether the document is in this format. It is called for other formats' documents too.
  bool (*matches)(const JsonView& root);
  void (*read)(const JsonView& root, Collector& collector);
  // Whether the tool appends a document for each run. If so, several documents may add to one
  // series.
  bool appends = false;
};

// Reads any other format. `read` gets the whole text, which may be in a different format. It must
// collect what it recognises, possibly nothing, and ignore the rest.
struct TextReader {
  std::string_view format;
  void (*read)(const Document& document, Collector& collector);
};

extern const JsonReader kNativeReader;
extern const JsonReader kGoogleBenchmarkReader;
extern const JsonReader kNvbenchReader;
extern const JsonReader kPytestBenchmarkReader;
extern const JsonReader kTorchBenchReader;
extern const JsonReader kHyperfineReader;
extern const JsonReader kJmhReader;
extern const JsonReader kAsvReader;
extern const JsonReader kPyperfReader;
extern const JsonReader kKinetoReader;
extern const JsonReader kLlamaBenchReader;
extern const JsonReader kPyTorchRecordsReader;
extern const JsonReader kVllmReader;
extern const JsonReader kGitHubActionBenchmarkReader;
extern const JsonReader kBencherReader;

extern const TextReader kGoBenchReader;
extern const TextReader kGoJsonReader;
extern const TextReader kCargoBenchReader;
extern const TextReader kCriterionReader;
extern const TextReader kCatch2XmlReader;
extern const TextReader kCatch2ConsoleReader;
extern const TextReader kDynamoCsvReader;
extern const TextReader kPlainTableReader;
extern const TextReader kCutlassReader;
extern const TextReader kGoogleBenchmarkConsoleReader;
extern const TextReader kTimeitReader;
extern const TextReader kPerfStatReader;
extern const TextReader kTritonBenchReader;
extern const TextReader kTritonReader;
extern const TextReader kWideTableReader;
extern const TextReader kNumberReader;

// The unit and direction of a value that PyTorch's benchmarks/dynamo scripts report under this name
// for this device. Returns nothing for a value without a direction. Defined in dynamo_csv.cpp.
std::optional<Metric> dynamo_metric(std::string_view name, std::string_view device);

// The metric for a key of TorchBench's userbenchmark JSON. Defined in torchbench.cpp.
Metric torchbench_metric(std::string_view key);

// Detect and read the data.js in which github-action-benchmark keeps a project's history. Defined
// in github_action_benchmark.cpp.
bool is_data_js(std::string_view text);
std::vector<HistoricalResults> read_data_js(const Document& document);

}  // namespace perfsheriff
