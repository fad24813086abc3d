// The interface of a reader, which parses one result format.
//
// To add a result format:
//
// 1. Define a JsonReader or a TextReader in core/formats/readers/. Put it in the file of its family
//    of tools (listed below), or in a new file, which the build finds by itself. Short examples
//    are hyperfine's reader for JSON and perf stat's for lines of text (both in
//    command_timers.cpp), and CUTLASS's for CSV (in nvidia.cpp). The directory is compiled as one,
//    so private names must be unique.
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

#include <string_view>
#include <vector>

#include "core/formats/collector.h"
#include "core/formats/document.h"
#include "core/formats/formats.h"
#include "core/formats/json_view.h"

namespace perfsheriff::formats {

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

// The readers, by their file in core/formats/readers/.

// cargo.cpp
extern const TextReader kCargoBenchReader;
extern const TextReader kCriterionReader;

// catch2.cpp
extern const TextReader kCatch2XmlReader;
extern const TextReader kCatch2ConsoleReader;

// command_timers.cpp
extern const JsonReader kHyperfineReader;
extern const TextReader kPerfStatReader;

// go_bench.cpp
extern const TextReader kGoBenchReader;
extern const TextReader kGoJsonReader;

// google_benchmark.cpp
extern const JsonReader kGoogleBenchmarkReader;
extern const TextReader kGoogleBenchmarkConsoleReader;

// interchange.cpp
extern const JsonReader kNativeReader;
extern const JsonReader kBencherReader;
extern const JsonReader kGitHubActionBenchmarkReader;
// Detect and read the data.js in which github-action-benchmark keeps a project's history.
bool is_data_js(std::string_view text);
std::vector<HistoricalResults> read_data_js(const Document& document);

// jmh.cpp
extern const JsonReader kJmhReader;

// llm_inference.cpp
extern const JsonReader kLlamaBenchReader;
extern const JsonReader kVllmReader;

// nvidia.cpp
extern const JsonReader kNvbenchReader;
extern const TextReader kCutlassReader;

// plain_text.cpp
extern const TextReader kPlainTableReader;
extern const TextReader kWideTableReader;
extern const TextReader kNumberReader;

// python.cpp
extern const JsonReader kPytestBenchmarkReader;
extern const JsonReader kPyperfReader;
extern const JsonReader kAsvReader;
extern const TextReader kTimeitReader;

// pytorch.cpp
extern const JsonReader kTorchBenchReader;
extern const JsonReader kPyTorchRecordsReader;
extern const JsonReader kKinetoReader;
extern const TextReader kDynamoCsvReader;
// The metric for a key of TorchBench's userbenchmark JSON.
Metric torchbench_metric(std::string_view key);

// triton.cpp
extern const TextReader kTritonReader;
extern const TextReader kTritonBenchReader;

}  // namespace perfsheriff::formats
