// A TorchBench result file as its own tools see it: keys, units and words are left as they stand,
// since they go back into files that those tools read.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace perfsheriff::torchbench {

enum class Version { V2, V3 };  // pytest-benchmark's JSON, and the userbenchmarks'.

struct Entry {
  std::string key;
  std::string text;
  std::optional<double> number;  // Unset for a word such as "failed", and for NaN.
};
using Entries = std::vector<Entry>;

struct MetricsFile {
  std::string path;
  Version version = Version::V3;
  std::string name;  // The userbenchmark's.
  std::string commit;
  std::string pytorch_version;
  Entries environment;
  Entries metrics;                       // V2: each test's mean.
  std::map<std::string, double> scored;  // What a score reads. V2: each test's median.
};

MetricsFile read_metrics_file(const std::string& path);
// `path` names it in errors.
MetricsFile read_metrics(std::string content, const std::string& path);

}  // namespace perfsheriff::torchbench
