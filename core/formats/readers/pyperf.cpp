// pyperf's and pyperformance's JSON. Values are per loop already, and warm-ups are no samples.
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// What all runs or all benchmarks have in common is moved up a level.
std::string metadata_of(const JsonView& benchmark, const JsonView& common, std::string_view key) {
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

void read_pyperf(const JsonView& root, Collector& found) {
  const JsonView common = root["metadata"];
  found.note_all(common);
  found.note_commit(common["commit_id"].text());
  for (const JsonView benchmark : root["benchmarks"].children()) {
    const std::string name = metadata_of(benchmark, common, "name");
    if (name.empty()) throw benchmark.error("this benchmark has no name in its metadata");
    Collector::Entry entry =
        found.entry(name, metric_of_unit(metadata_of(benchmark, common, "unit")));
    for (const JsonView run : benchmark.at("runs").children()) {
      entry.add((run["values"] ? run["values"] : run["samples"]).figures());
    }
  }
}

}  // namespace

const JsonReader kPyperfReader{"pyperf", is_pyperf, read_pyperf};

}  // namespace perfsheriff
