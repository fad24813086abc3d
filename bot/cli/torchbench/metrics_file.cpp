#include "bot/cli/torchbench/metrics_file.h"

#include <cmath>

#include "core/base/files.h"
#include "core/base/saved_text.h"
#include "core/formats/gzip.h"
#include "core/formats/json_scan.h"

namespace perfsheriff::torchbench {
namespace {

Entry entry_of(std::string key, const JsonView& value) {
  std::optional<double> number = value.is_string() ? std::nullopt : value.number();
  if (number && !std::isfinite(*number)) number.reset();
  return {std::move(key), value ? value.text() : "None", number};
}

Entries entries_of(const JsonView& object) {
  Entries entries;
  for (const JsonView value : object.children()) entries.push_back(entry_of(value.key(), value));
  return entries;
}

void read_v3(const JsonView& root, MetricsFile& file) {
  file.name = root.at("name").text();
  file.environment = entries_of(root["environ"]);
  file.metrics = entries_of(root["metrics"]);
  for (const Entry& metric : file.metrics) {
    if (metric.number) file.scored[metric.key] = *metric.number;
  }
}

void read_v2(const JsonView& root, MetricsFile& file) {
  file.version = Version::V2;
  for (const JsonView test : root["benchmarks"].children()) {
    const std::string name = test.at("name").text();
    file.metrics.push_back(entry_of(name, test.at("stats").at("mean")));
    if (const auto median = test["stats"]["median"].number()) file.scored[name] = *median;
  }
}

}  // namespace

MetricsFile read_metrics_file(const std::string& path) {
  return read_metrics(read_file(path), path);
}

MetricsFile read_metrics(std::string content, const std::string& path) {
  const std::string text = plain_text(gunzip_if_packed(std::move(content), path), path);
  const Document document{text, path};
  const auto unknown = [&] {
    return document.error_at({}, "this is no result of TorchBench",
                             "Give a userbenchmark's metrics-*.json, or pytest-benchmark's JSON");
  };
  const std::size_t start = find_json(text, 0);
  if (start == std::string::npos) throw unknown();
  const JsonScan scan = scan_json(document, start);
  if (!scan.valid) throw scan.error();

  const JsonView root(scan.json);
  MetricsFile file{.path = path};
  if (root["metrics"].is_object()) {
    read_v3(root, file);
  } else if (root["machine_info"] && root["benchmarks"].is_array()) {
    read_v2(root, file);
  } else {
    throw unknown();
  }
  const JsonView facts = root[file.version == Version::V3 ? "environ" : "machine_info"];
  file.commit = facts["pytorch_git_version"].text();
  file.pytorch_version = facts["pytorch_version"].text();
  return file;
}

}  // namespace perfsheriff::torchbench
