// Reads pyperf's and pyperformance's JSON. Values are already per loop, and warm-ups are skipped.
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// Searches from the run outwards, because pyperf moves shared metadata up a level.
std::string find_metadata(const JsonView& benchmark, const JsonView& common, std::string_view key) {
  for (const JsonView metadata : {benchmark["runs"].first()["metadata"], benchmark["metadata"],
                                  benchmark["common_metadata"], common}) {
    if (const JsonView value = metadata[key]) return value.text();
  }
  return {};
}

Metric metric_of_unit(const std::string& unit) {
  return guess_metric(unit.empty() ? "s" : unit == "integer" ? "" : unit, "");
}

bool is_pyperf(const JsonView& root) { return root["benchmarks"].first()["runs"].is_array(); }

void read_pyperf(const JsonView& root, Collector& collector) {
  const JsonView common = root["metadata"];
  collector.add_facts(common);
  collector.set_commit(common["commit_id"].text());
  for (const JsonView benchmark : root["benchmarks"].children()) {
    const std::string name = find_metadata(benchmark, common, "name");
    if (name.empty()) throw benchmark.error("this benchmark has no name in its metadata");
    Collector::Entry entry =
        collector.entry(name, metric_of_unit(find_metadata(benchmark, common, "unit")));
    for (const JsonView run : benchmark.at("runs").children()) {
      entry.add((run["values"] ? run["values"] : run["samples"]).as_doubles());
    }
  }
}

}  // namespace

const JsonReader kPyperfReader{"pyperf", is_pyperf, read_pyperf};

}  // namespace perfsheriff
