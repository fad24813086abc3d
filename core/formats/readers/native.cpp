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

Metric metric_of(const JsonView& row) {
  const JsonView name = row["metric"];
  const JsonView unit = row["unit"];
  Metric metric{name ? name.text() : "time", parse_unit(unit ? unit.text() : "s")};
  metric.better = name_in(row["better"], metric.unit.is_rate() ? Better::Higher : Better::Lower);
  return metric;
}

void read_row(const JsonView& row, Collector& found) {
  const std::size_t known = found.size();
  Collector::Entry entry = found.entry(row.name_at("name"), metric_of(row));
  if (const JsonView selector = row["selector"]) entry.select_by(selector.text());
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
