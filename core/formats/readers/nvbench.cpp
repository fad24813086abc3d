// nvbench's JSON. From schema 1.0 on, states and summaries are arrays and summaries have tags; in
// 2021 they were objects, keyed by what the terminal showed.
#include <algorithm>

#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// Best first. A benchmark may turn off cold runs, or the GPU.
constexpr auto kTimes =
    names("nv/cold/time/gpu/median", "nv/cold/time/gpu/mean", "Average GPU Time (Cold)",
          "nv/batch/time/gpu/mean", "Average GPU Time (Batch)", "nv/cpu_only/time/cpu/median",
          "nv/cpu_only/time/cpu/mean");

// The name of an item of an array, or else the key of a member.
std::string label_of(const JsonView& item, std::string_view name_key) {
  return item[name_key] ? item[name_key].text() : item.key();
}

JsonView value_of(const JsonView& summary) {
  for (const JsonView datum : summary["data"].children()) {
    if (datum["name"].text() == "value") return datum.at("value");
  }
  return summary.at("value").at("value");
}

JsonView best_time(const JsonView& state) {
  JsonView best;
  const auto* best_rank = kTimes.end();
  for (const JsonView summary : state["summaries"].children()) {
    const auto* rank = std::ranges::find(kTimes, label_of(summary, "tag"));
    if (rank >= best_rank) continue;
    best = summary;
    best_rank = rank;
  }
  return best;
}

void read_state(const std::string& benchmark, const JsonView& state, Collector& found) {
  const std::string axes = label_of(state, "name");
  Collector::Entry entry =
      found.entry(axes.empty() ? benchmark : benchmark + " " + axes, time_metric("s"));
  entry.select_by(benchmark);
  if (state["is_skipped"].is_true()) {
    // nvbench records an exception as a skip.
    const std::string reason = state["skip_reason"].text();
    entry.miss(reason.starts_with("Unexpected error") ? Status::Failed : Status::Skipped, reason);
  } else if (const JsonView time = best_time(state)) {
    entry.add(value_of(time).figure());
    if (label_of(time, "tag").ends_with("/median")) found.note("statistic", "median");
  }
}

bool is_nvbench(const JsonView& root) {
  return root["benchmarks"].first()["states"] || (root["devices"] && root["benchmarks"]);
}

void read_nvbench(const JsonView& root, Collector& found) {
  found.note("statistic", "mean");
  for (const JsonView device : root["devices"].children()) {
    found.note("device" + device["id"].text(), device["name"].text());
  }
  for (const JsonView benchmark : root.at("benchmarks").children()) {
    const std::string name = benchmark.name_at("name");
    for (const JsonView state : benchmark["states"].children()) read_state(name, state, found);
  }
}

}  // namespace

const JsonReader kNvbenchReader{"nvbench", is_nvbench, read_nvbench};

}  // namespace perfsheriff
