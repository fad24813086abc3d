// Reads TorchBench's userbenchmark JSON, which has one value for each key, without a unit or a
// direction. The whole key is the benchmark's name, and its last part says what was measured.

#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// Returns "latencies" for "model=…, metric=latencies", and "cmem" for "test_eval[…]_cmem".
std::string quantity_in_key(std::string_view key) {
  for (const std::string_view mark : names("metric=", "]_")) {
    const std::size_t at = key.rfind(mark);
    if (at != std::string_view::npos) return to_lower(key.substr(at + mark.size()));
  }
  return to_lower(key);
}

void read_value(const JsonView& value, Collector& collector) {
  const std::string key = value.key();
  Metric metric = torchbench_metric(key);
  if (metric.name == "accuracy" && !value.number()) metric = verdict_metric("accuracy");
  Collector::Entry entry = collector.entry(key, metric);
  const std::string word = to_lower(value.text());
  if (value.is_array()) {
    entry.add(value.as_doubles());
  } else if (metric.name == "memleak" && (word == "true" || word == "false")) {
    entry.add_word(word == "true" ? "memory leaks" : "pass");
  } else if (value && !value.number()) {
    entry.add_word(value.text());

  } else {
    entry.add(value.as_double());
  }
}

bool is_torchbench(const JsonView& root) {
  return root["metrics"].is_object() && (root["environ"] || root["name"]);
}

void read_torchbench(const JsonView& root, Collector& collector) {
  collector.add_facts(root["environ"]);
  collector.set_commit(root["environ"]["pytorch_git_version"].text());
  collector.set_commit(root["environ"]["git_commit_hash"].text());
  for (const JsonView value : root.at("metrics").children()) read_value(value, collector);
}

}  // namespace

Metric torchbench_metric(std::string_view key) {
  const std::string quantity = quantity_in_key(key);
  const auto ends = [&](auto... parts) { return (quantity.ends_with(parts) || ...); };
  const auto contains = [&](std::string_view part) {
    return quantity.find(part) != std::string::npos;
  };
  // The file does not say whether memory is in GiB or GB. NVML, the usual source, gives GiB.
  if (ends("cmem", "cpu_peak_mem")) return {"memory", parse_unit("GiB")};
  if (ends("gmem", "gpu_peak_mem")) return {"gpu_memory", parse_unit("GiB")};
  if (ends("memleak")) return verdict_metric("memleak");
  if (ends("accuracy")) return {"accuracy", {}, Better::Higher};
  if (ends("throughput", "throughputs")) return guess_metric("1/s", "");
  if (contains("compil") && contains("time")) return time_metric("s");
  if (contains("latenc")) return time_metric("ms");
  return guess_metric("", "", quantity);
}

const JsonReader kTorchBenchReader{"torchbench", is_torchbench, read_torchbench};

}  // namespace perfsheriff
