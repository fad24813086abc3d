// JMH's -rf json. The score's unit gives both its scale and its direction.
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

std::string name_of_row(const JsonView& row) {
  const std::string benchmark = row.name_at("benchmark");
  const std::string params = row["params"].as_settings();
  return params.empty() ? benchmark : fmt::format("{}({})", benchmark, params);
}

// One benchmark can run in all four modes, three of which give a time.
std::string_view metric_of_mode(const std::string& mode) {
  if (mode == "sample") return "sample_time";
  return mode == "ss" ? "single_shot_time" : "";
}

void read_score(const JsonView& score, std::string_view metric, const BenchmarkName& name,
                const JsonView& row, Collector& found) {
  Collector::Entry entry = found.entry(name, guess_metric(score.at("scoreUnit").text(), metric));
  entry.select_by(row["benchmark"].text());
  if (std::vector<double> samples = score["rawData"].figures(); !samples.empty()) {
    entry.add(std::move(samples));
  } else {
    const JsonView median = score["scorePercentiles"]["50.0"];
    entry.add((median ? median : score.at("score")).figure());
  }
}

bool is_jmh(const JsonView& root) { return root.is_array() && root.first()["primaryMetric"]; }

void read_jmh(const JsonView& root, Collector& found) {
  for (const std::string_view key : names("jmhVersion", "jdkVersion", "vmName", "vmVersion")) {
    found.note(key, root.first()[key].text());
  }
  for (const JsonView row : root.children()) {
    BenchmarkName name{name_of_row(row)};
    if (const JsonView threads = row["threads"]) name.add_place("threads=" + threads.text());
    read_score(row.at("primaryMetric"), metric_of_mode(row["mode"].text()), name, row, found);
    // The profilers' other figures are rates and totals, which follow the length of the run.
    for (const JsonView score : row["secondaryMetrics"].children()) {
      if (!score.key().ends_with("gc.alloc.rate.norm")) continue;
      read_score(score, "gc.alloc.rate.norm", name, row, found);
    }
  }
}

}  // namespace

const JsonReader kJmhReader{"jmh", is_jmh, read_jmh};

}  // namespace perfsheriff
