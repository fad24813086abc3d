// Reads JMH's JSON (-rf json). The score's unit gives both its scale and its direction.
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

std::string name_of_row(const JsonView& row) {
  const std::string benchmark = row.name_at("benchmark");
  const std::string params = row["params"].as_settings();
  return params.empty() ? benchmark : fmt::format("{}({})", benchmark, params);
}

// One benchmark can run in all four modes. Three of them give a time, so they need distinct
// metrics.
std::string_view metric_of_mode(const std::string& mode) {
  if (mode == "sample") return "sample_time";
  return mode == "ss" ? "single_shot_time" : "";
}

void read_score(const JsonView& score, std::string_view metric, const BenchmarkName& name,
                const JsonView& row, Collector& collector) {
  Collector::Entry entry =
      collector.entry(name, guess_metric(score.at("scoreUnit").text(), metric));
  entry.set_selector(row["benchmark"].text());
  if (std::vector<double> samples = score["rawData"].as_doubles(); !samples.empty()) {
    entry.add(std::move(samples));
  } else {
    const JsonView median = score["scorePercentiles"]["50.0"];
    entry.add((median ? median : score.at("score")).as_double());
  }
}

bool is_jmh(const JsonView& root) { return root.is_array() && root.first()["primaryMetric"]; }

void read_jmh(const JsonView& root, Collector& collector) {
  for (const std::string_view key : names("jmhVersion", "jdkVersion", "vmName", "vmVersion")) {
    collector.add_fact(key, root.first()[key].text());
  }
  for (const JsonView row : root.children()) {
    BenchmarkName name{name_of_row(row)};
    if (const JsonView threads = row["threads"])
      name.add_parenthesized("threads=" + threads.text());
    read_score(row.at("primaryMetric"), metric_of_mode(row["mode"].text()), name, row, collector);
    // The other secondary metrics are rates and totals, which depend on the length of the run.
    for (const JsonView score : row["secondaryMetrics"].children()) {
      if (!score.key().ends_with("gc.alloc.rate.norm")) continue;
      read_score(score, "gc.alloc.rate.norm", name, row, collector);
    }
  }
}

}  // namespace

const JsonReader kJmhReader{"jmh", is_jmh, read_jmh};

}  // namespace perfsheriff::formats
