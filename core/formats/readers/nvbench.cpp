// Reads nvbench's JSON. From schema 1.0 on, states and summaries are arrays, and summaries have
// tags. In files from 2021 they are objects, keyed by their display names.
#include <algorithm>

#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// The summaries that give a time, in order of preference. A benchmark may disable cold runs or the
// GPU.
constexpr auto kTimes =
    names("nv/cold/time/gpu/median", "nv/cold/time/gpu/mean", "Average GPU Time (Cold)",
          "nv/batch/time/gpu/mean", "Average GPU Time (Batch)", "nv/cpu_only/time/cpu/median",
          "nv/cpu_only/time/cpu/mean");

// The name of an array's item (schema 1.0), or the key of an object's member (2021).
std::string item_name(const JsonView& item, std::string_view name_key) {
  return item[name_key] ? item[name_key].text() : item.key();
}

JsonView summary_value(const JsonView& summary) {
  for (const JsonView datum : summary["data"].children()) {
    if (datum["name"].text() == "value") return datum.at("value");
  }
  return summary.at("value").at("value");
}

JsonView best_time(const JsonView& state) {
  JsonView best;
  const auto* best_rank = kTimes.end();
  for (const JsonView summary : state["summaries"].children()) {
    const auto* rank = std::ranges::find(kTimes, item_name(summary, "tag"));
    if (rank >= best_rank) continue;
    best = summary;
    best_rank = rank;
  }
  return best;
}

void read_state(const std::string& benchmark, const JsonView& state, Collector& collector) {
  const std::string axes = item_name(state, "name");
  Collector::Entry entry =
      collector.entry(axes.empty() ? benchmark : benchmark + " " + axes, time_metric("s"));
  entry.set_selector(benchmark);
  if (state["is_skipped"].is_true()) {
    // nvbench records an exception as a skip.
    const std::string reason = state["skip_reason"].text();
    entry.add_missing(reason.starts_with("Unexpected error") ? Status::Failed : Status::Skipped,
                      reason);
  } else if (const JsonView time = best_time(state)) {
    entry.add(summary_value(time).as_double());
    if (item_name(time, "tag").ends_with("/median")) collector.add_fact("statistic", "median");
  }
}

bool is_nvbench(const JsonView& root) {
  return root["benchmarks"].first()["states"] || (root["devices"] && root["benchmarks"]);
}

void read_nvbench(const JsonView& root, Collector& collector) {
  collector.add_fact("statistic", "mean");
  for (const JsonView device : root["devices"].children()) {
    collector.add_fact("device" + device["id"].text(), device["name"].text());
  }
  for (const JsonView benchmark : root.at("benchmarks").children()) {
    const std::string name = benchmark.name_at("name");
    for (const JsonView state : benchmark["states"].children()) read_state(name, state, collector);
  }
}

}  // namespace

const JsonReader kNvbenchReader{"nvbench", is_nvbench, read_nvbench};

}  // namespace perfsheriff
