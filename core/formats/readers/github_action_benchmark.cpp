// Reads github-action-benchmark's custom JSON, and the data.js in which it keeps a project's
// history.
#include <algorithm>

#include "core/formats/json_view.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kActionFormat = "github-action-benchmark";

// `tool` is the workflow's setting of that name, which gives the direction. Only data.js records
// it.
void read_entries(const JsonView& rows, std::string_view tool, Collector& collector) {
  for (const JsonView row : rows.children()) {
    const std::string name = row.name_at("name");
    // For Go, the unit is followed by the rest of the line: "ns/op\t 64 B/op".
    const std::string unit = row["unit"].text();
    Metric metric =
        guess_metric(unit.substr(0, std::min(unit.find('\t'), unit.find("  "))), "", name);
    if (tool == "customBiggerIsBetter") metric.better = Better::Higher;
    if (tool == "customSmallerIsBetter") metric.better = Better::Lower;
    collector.entry(name, metric).add(row.at("value").as_double());
  }
}

bool is_github_action_benchmark(const JsonView& root) {
  const JsonView row = root.first();
  return root.is_array() && row.has("name") && row.has("value") &&
         (row.has("unit") || row["value"].number());
}

void read_github_action_benchmark(const JsonView& root, Collector& collector) {
  read_entries(root, "", collector);
}

}  // namespace

const JsonReader kGitHubActionBenchmarkReader{kActionFormat, is_github_action_benchmark,
                                              read_github_action_benchmark};

bool is_data_js(std::string_view text) { return text.starts_with("window.BENCHMARK_DATA"); }

std::vector<HistoricalResults> read_data_js(const Document& document) {
  const std::size_t start = find_json(document.text, 0);
  if (start == std::string_view::npos) throw document.cut_off_at(document.text);
  const JsonScan scan = scan_json(document, start);
  if (!scan.valid) throw scan.error();
  std::vector<HistoricalResults> history;
  for (const JsonView suite : JsonView(scan.json).at("entries").children()) {
    for (const JsonView run : suite.children()) {
      Collector collector(document);
      collector.begin_document(kActionFormat, {});
      collector.set_commit(run.at("commit").at("id").text());
      read_entries(run.at("benches"), run["tool"].text(), collector);
      history.push_back({suite.key(), std::move(collector).finish()});
    }
  }
  return history;
}

}  // namespace perfsheriff
