// Reads the records of PyTorch's benchmark database (schema v3), as an array or as JSON Lines. A
// record has a benchmark, a model and one metric, each as an object or as a tuple of its fields.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff {
namespace {

JsonView record_field(const JsonView& part, std::string_view key, std::size_t position) {
  if (!part.is_array()) return part[key];
  JsonChildren fields = part.children();
  for (std::size_t i = 0; i < position; ++i) ++fields;
  return *fields;
}

// Collects the options in an `extra_info`. The dynamo scripts put theirs at its top level, and vLLM
// nests its own one level down.
void gather_settings(const JsonView& object, Facts& settings, bool nested) {
  if (!object.is_object()) return;
  for (const JsonView member : object.children()) {
    if (member.is_object() && !nested) gather_settings(member, settings, true);
    if (!member.is_object() && !member.is_array()) settings[member.key()] = member.text();
  }
}

BenchmarkName name_of_record(const JsonView& record, const Facts& settings) {
  const JsonView benchmark = record["benchmark"];
  const JsonView model = record["model"];
  const std::string suite = record_field(benchmark, "name", 0).text();
  BenchmarkName name{record_field(model, "name", 0).text()};
  if (name.bare.empty()) {
    name.bare = suite;
  } else {
    name.add_parameter("benchmark", suite);
  }
  if (name.bare.empty()) throw record.error("this record names no model and no benchmark");
  name.add_parameter("mode", record_field(benchmark, "mode", 1).text())
      .add_parameter("dtype", record_field(benchmark, "dtype", 2).text())
      .add_parameter("backend", record_field(model, "backend", 2).text());
  for (const auto& [key, value] : settings) {
    const bool is_annotation =
        classify_heading(key) == ColumnRole::Annotation || value.starts_with('/');
    if (!is_annotation) name.add_parameter(key, value);
  }
  return name;
}

Metric metric_of_record(const JsonView& metric, const std::string& name, std::string_view device) {
  const std::string unit = (metric["unit"] ? metric["unit"] : metric["extra_info"]["unit"]).text();
  if (const auto known = unit.empty() ? dynamo_metric(name, device) : std::nullopt) return *known;
  Metric guessed = guess_metric(unit, name);
  // Records include counts without a better direction, such as a model's number of graphs.
  if (!guessed.unit.better && !infer_direction(name)) guessed.better = Better::Unknown;
  return guessed;
}

void read_record(const JsonView& record, Collector& collector) {
  Facts settings;
  gather_settings(record_field(record["benchmark"], "extra_info", 3), settings, false);
  gather_settings(record["model"]["extra_info"], settings, false);
  const BenchmarkName name = name_of_record(record, settings);
  const JsonView part = record.at("metric");
  const std::string metric_name = record_field(part, "name", 0).text();
  if (metric_name.empty()) throw record.error("this record's metric has no name");
  // The database stores only numbers, so a verdict such as "pass" is in `extra_info`.
  if (const JsonView words = part["extra_info"]["benchmark_values"]; words.first().is_string()) {
    collector.entry(name, verdict_metric(metric_name)).add_word(words.first().text());
    return;
  }
  const Metric metric = metric_of_record(part, metric_name, settings["device"]);
  const JsonView values = record_field(part, "benchmark_values", 1);
  // If there is a list of shapes, each value belongs to a different input.
  JsonChildren shapes = record["shape"].children();
  for (const double value : values.as_doubles()) {
    BenchmarkName shaped = name;
    shaped.add_parameter("shape", (*shapes).text(), Qualifier::Use::Always);
    ++shapes;
    Collector::Entry entry = collector.entry(shaped, metric);
    const bool failed = value == 0 && (metric_name == "speedup" || metric_name == "abs_latency");
    failed ? entry.add_missing(Status::Failed, "the model failed") : entry.add(value);
  }
}

bool is_pytorch_records(const JsonView& root) {
  const JsonView record = root.is_array() ? root.first() : root;
  const JsonView metric = record["metric"];
  return (record["benchmark"] || record["model"]) &&
         (record_field(metric, "benchmark_values", 1).is_array() ||
          metric["extra_info"]["benchmark_values"]);
}

void read_pytorch_records(const JsonView& root, Collector& collector) {
  if (!root.is_array()) return read_record(root, collector);
  for (const JsonView record : root.children()) read_record(record, collector);
}

}  // namespace

const JsonReader kPyTorchRecordsReader{"pytorch-v3", is_pytorch_records, read_pytorch_records,
                                       true};

}  // namespace perfsheriff
