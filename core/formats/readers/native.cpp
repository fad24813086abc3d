// Reads perfsheriff's own JSON, which `write_results` and `perfsheriff convert` print.
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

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

Metric row_metric(const JsonView& row) {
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

void read_row(const JsonView& row, Collector& collector) {
  const std::size_t known = collector.size();
  Collector::Entry entry = collector.entry(row.name_at("name"), row_metric(row));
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
  for (const JsonView row : rows.children()) read_row(row, collector);
}

}  // namespace

const JsonReader kNativeReader{"perfsheriff", is_native, read_native};

}  // namespace perfsheriff
