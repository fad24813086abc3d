// Reads the JSON formats that belong to no harness, but to a tool that tracks results: perfsheriff
// itself, Bencher and github-action-benchmark.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/json_view.h"
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

// perfsheriff's own JSON, which `write_results` and `perfsheriff convert` print.

template <NamedEnum E>
E parse_enum(const JsonView& value, E fallback) {
  try {
    return value ? parse_name<E>(value.text()) : fallback;
  } catch (const Error& error) {
    throw value.error(error.what());
  }
}

// True for "decode_throughput" and "latency_ms", but not for "score_candidates".
bool ends_with_quantity(std::string_view benchmark) {
  const std::vector<std::string> words = words_in_name(benchmark);
  return unit_in_name(benchmark, NameKind::Benchmark) ||
         (!words.empty() && infer_direction(words.back()) == Better::Higher);
}

Metric native_metric(const JsonView& row) {
  const std::string benchmark = row["name"].text();
  const std::string name = row["metric"].text();
  Metric metric = time_metric("s");
  if (const JsonView unit = row["unit"]) {
    metric = guess_metric(unit.text(), name, benchmark);
  } else if (unit_in_name(name, NameKind::Metric) || infer_direction(name) == Better::Higher) {
    metric = guess_metric("", name);
  } else if (name.empty() && !row["better"] && ends_with_quantity(benchmark)) {
    metric = metric_for_bare_value(benchmark);
  }
  metric.name = row["metric"] ? name : "time";
  metric.better = parse_enum(row["better"], metric.better);
  return metric;
}

void read_native_row(const JsonView& row, Collector& collector) {
  const std::size_t known = collector.size();
  Collector::Entry entry = collector.entry(row.name_at("name"), native_metric(row));
  if (const JsonView selector = row["selector"]) entry.set_selector(selector.text());
  if (const JsonView identity = row["identity"]) entry.set_identity(identity.text());
  if (const Status status = parse_enum(row["status"], Status::Ok); status != Status::Ok) {
    entry.add_missing(status, row["reason"].text());
  } else if (std::vector<double> samples = row["samples"].as_doubles(); !samples.empty()) {
    entry.add(std::move(samples));
    const bool repeats_a_row = collector.size() == known;
    if (row["value"] && !repeats_a_row) entry.set_summary(row["value"].as_double());
  } else {
    entry.add(row.at("value").as_double());
  }
}

bool is_native(const JsonView& root) {
  return root["measurements"].is_array() || (root["schema"] && root["measurements"]);
}

void read_native(const JsonView& root, Collector& collector) {
  if (const JsonView schema = root["schema"]; schema && schema.number() != 1) {
    throw schema.error(fmt::format("schema {} is unknown", quote(schema.text())),
                       "This version of perfsheriff reads schema 1");
  }
  const JsonView rows = root.at("measurements");
  if (!rows.is_array()) throw rows.error("\"measurements\" is not a list");
  collector.set_commit(root["commit"].text());
  collector.add_facts(root["environment"]);
  for (const JsonView row : rows.children()) read_native_row(row, collector);
}

// The Bencher Metric Format: {benchmark: {measure: {"value": …}}}. The format has no units, so
// Bencher's built-in measures get their conventional ones.

std::string_view bencher_unit(const std::string& measure) {
  const std::string slug = replace_all(replace_all(to_lower(measure), " ", "-"), "_", "-");
  if (slug == "latency") return "ns";
  if (slug == "throughput") return "1/s";
  if (slug == "build-time") return "s";
  return slug == "file-size" || slug.ends_with("bytes") ? "B" : "";
}

bool is_bencher(const JsonView& root) {
  const JsonView measures = root.first();
  return root.is_object() && measures.is_object() && measures.first().has("value");
}

void read_bencher(const JsonView& root, Collector& collector) {
  for (const JsonView benchmark : root.children()) {
    const std::string name = benchmark.key();
    if (!benchmark.is_object()) throw benchmark.error(quote(name) + " has no measures");
    for (const JsonView measure : benchmark.children()) {
      const std::string metric = measure.key();
      collector.entry(name, guess_metric(bencher_unit(metric), metric))
          .add(measure.at("value").as_double());
    }
  }
}

// github-action-benchmark's custom JSON, and the data.js in which it keeps a project's history.

constexpr std::string_view kActionFormat = "github-action-benchmark";

// `tool` is the workflow's setting of that name, which gives the direction. Only data.js records
// it.
void read_action_entries(const JsonView& rows, std::string_view tool, Collector& collector) {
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
  read_action_entries(root, "", collector);
}

}  // namespace

const JsonReader kNativeReader{"perfsheriff", is_native, read_native};

const JsonReader kBencherReader{"bencher", is_bencher, read_bencher};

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
      read_action_entries(run.at("benches"), run["tool"].text(), collector);
      history.push_back({suite.key(), std::move(collector).finish()});
    }
  }
  return history;
}

}  // namespace perfsheriff::formats
