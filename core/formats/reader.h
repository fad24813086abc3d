// What a reader is. To add a format, write one in readers/ and list it in formats.cpp.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/formats/collector.h"
#include "core/formats/document.h"
#include "core/formats/formats.h"
#include "core/formats/json_view.h"

namespace perfsheriff {

struct JsonReader {
  std::string_view format;
  bool (*recognises)(const JsonView& root);
  void (*read)(const JsonView& root, Collector& found);
  // Whether the tool appends a document for each run, so that several may hold one series.
  bool appends = false;
};

// It reads what it knows in the text, which may be nothing, and passes over the rest.
struct TextReader {
  std::string_view format;
  void (*read)(const Document& document, Collector& found);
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

// The unit and direction of a figure that PyTorch's benchmarks/dynamo scripts report under this
// name for this device. Unset for one that is neither better nor worse.
std::optional<Metric> dynamo_metric(std::string_view name, std::string_view device);

// What a key of TorchBench's userbenchmark JSON measures.
Metric torchbench_metric(std::string_view key);

// The history that github-action-benchmark keeps.
bool is_data_js(std::string_view text);
std::vector<PastResults> read_data_js(const Document& document);

}  // namespace perfsheriff
