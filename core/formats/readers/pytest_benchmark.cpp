// Reads pytest-benchmark's JSON, from --benchmark-json or a saved run. Times are in seconds.
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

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
BenchmarkName name_of_test(const JsonView& row, const std::string& node) {
  BenchmarkName name{row.name_at("name")};
  if (!node.ends_with(name.bare)) return name.add_place(node);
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
    Collector::Entry entry = collector.entry(name_of_test(row, node), time);
    entry.set_selector(node);
    const JsonView stats = row.at("stats");
    if (holds_all_samples(stats)) {
      entry.add(stats["data"].as_doubles());
    } else {
      entry.add((stats["median"] ? stats["median"] : stats.at("mean")).as_double());
    }
  }
}

}  // namespace

const JsonReader kPytestBenchmarkReader{"pytest-benchmark", is_pytest_benchmark,
                                        read_pytest_benchmark};

}  // namespace perfsheriff
