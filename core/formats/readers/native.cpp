// Our own JSON, as `convert` prints it.
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

template <NamedEnum E>
E name_in(const JsonView& value, E otherwise) {
  try {
    return value ? parse_name<E>(value.text()) : otherwise;
  } catch (const Error& error) {
    throw value.error(error.what());
  }
}

// "decode_throughput" and "latency_ms", but not "score_candidates".
bool ends_with_quantity(std::string_view benchmark) {
  const std::vector<std::string> words = words_in_name(benchmark);
  return unit_in_name(benchmark, NameOf::Benchmark) ||
         (!words.empty() && direction_of(words.back()) == Better::Higher);
}

Metric metric_of(const JsonView& row) {
  const std::string benchmark = row["name"].text();
  const std::string name = row["metric"].text();
  Metric metric = time_metric("s");
  if (const JsonView unit = row["unit"]) {
    metric = guess_metric(unit.text(), name, benchmark);
  } else if (unit_in_name(name, NameOf::Metric) || direction_of(name) == Better::Higher) {
    metric = guess_metric("", name);
  } else if (name.empty() && !row["better"] && ends_with_quantity(benchmark)) {
    metric = metric_of_bare_value(benchmark);
  }
  metric.name = row["metric"] ? name : "time";
  metric.better = name_in(row["better"], metric.better);
  return metric;
}

void read_row(const JsonView& row, Collector& found) {
  const std::size_t known = found.size();
  Collector::Entry entry = found.entry(row.name_at("name"), metric_of(row));
  if (const JsonView selector = row["selector"]) entry.select_by(selector.text());
  if (const JsonView identity = row["identity"]) entry.identify(identity.text());
  if (const Status status = name_in(row["status"], Status::Ok); status != Status::Ok) {
    entry.miss(status, row["reason"].text());
  } else if (std::vector<double> samples = row["samples"].figures(); !samples.empty()) {
    entry.add(std::move(samples));
    const bool repeats_a_row = found.size() == known;
    if (row["value"] && !repeats_a_row) entry.summarize(row["value"].figure());
  } else {
    entry.add(row.at("value").figure());
  }
}

bool is_native(const JsonView& root) {
  return root["measurements"].is_array() || (root["schema"] && root["measurements"]);
}

void read_native(const JsonView& root, Collector& found) {
  if (const JsonView schema = root["schema"]; schema && schema.number() != 1) {
    throw schema.error(fmt::format("schema {} is unknown", quote(schema.text())),
                       "This version of perfsheriff reads schema 1");
  }
  const JsonView rows = root.at("measurements");
  if (!rows.is_array()) throw rows.error("\"measurements\" is not a list");
  found.note_commit(root["commit"].text());
  found.note_all(root["environment"]);
  for (const JsonView row : rows.children()) read_row(row, found);
}

}  // namespace

const JsonReader kNativeReader{"perfsheriff", is_native, read_native};

}  // namespace perfsheriff
