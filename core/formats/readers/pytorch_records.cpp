// The records of PyTorch's benchmark database, schema v3, in an array or one on each line. A record
// has a benchmark, a model and one metric, each as an object or as a tuple of its fields.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/headings.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

JsonView field_of(const JsonView& part, std::string_view key, std::size_t position) {
  if (!part.is_array()) return part[key];
  JsonChildren fields = part.children();
  for (std::size_t i = 0; i < position; ++i) ++fields;
  return *fields;
}

// The dynamo scripts put all their options here, and vLLM puts its own one level down.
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
  const std::string suite = field_of(benchmark, "name", 0).text();
  BenchmarkName name{field_of(model, "name", 0).text()};
  if (name.bare.empty()) {
    name.bare = suite;
  } else {
    name.add_parameter("benchmark", suite);
  }
  if (name.bare.empty()) throw record.error("this record names no model and no benchmark");
  name.add_parameter("mode", field_of(benchmark, "mode", 1).text())
      .add_parameter("dtype", field_of(benchmark, "dtype", 2).text())
      .add_parameter("backend", field_of(model, "backend", 2).text());
  for (const auto& [key, value] : settings) {
    const bool is_remark = classify_heading(key) == Heading::Remark || value.starts_with('/');
    if (!is_remark) name.add_parameter(key, value);
  }
  return name;
}

Metric metric_of_record(const JsonView& metric, const std::string& name, std::string_view device) {
  const std::string unit = (metric["unit"] ? metric["unit"] : metric["extra_info"]["unit"]).text();
  if (const auto known = unit.empty() ? dynamo_metric(name, device) : std::nullopt) return *known;
  Metric guessed = guess_metric(unit, name);
  // Records hold all kinds of counts, such as the graphs of a model.
  if (!guessed.unit.better && !direction_of(name)) guessed.better = Better::Unknown;
  return guessed;
}

void read_record(const JsonView& record, Collector& found) {
  Facts settings;
  gather_settings(field_of(record["benchmark"], "extra_info", 3), settings, false);
  gather_settings(record["model"]["extra_info"], settings, false);
  const BenchmarkName name = name_of_record(record, settings);
  const JsonView part = record.at("metric");
  const std::string metric_name = field_of(part, "name", 0).text();
  if (metric_name.empty()) throw record.error("this record's metric has no name");
  // The database takes only numbers, so a verdict such as "pass" is kept beside them.
  if (const JsonView words = part["extra_info"]["benchmark_values"]; words.first().is_string()) {
    found.entry(name, verdict_metric(metric_name)).add_word(words.first().text());
    return;
  }
  const Metric metric = metric_of_record(part, metric_name, settings["device"]);
  const JsonView values = field_of(part, "benchmark_values", 1);
  // With a list of shapes, each value is of another input.
  JsonChildren shapes = record["shape"].children();
  for (const double value : values.figures()) {
    BenchmarkName shaped = name;
    shaped.add_parameter("shape", (*shapes).text(), Qualifier::Use::Always);
    ++shapes;
    Collector::Entry entry = found.entry(shaped, metric);
    const bool failed = value == 0 && (metric_name == "speedup" || metric_name == "abs_latency");
    failed ? entry.miss(Status::Failed, "the model failed") : entry.add(value);
  }
}

bool is_pytorch_records(const JsonView& root) {
  const JsonView record = root.is_array() ? root.first() : root;
  const JsonView metric = record["metric"];
  return (record["benchmark"] || record["model"]) &&
         (field_of(metric, "benchmark_values", 1).is_array() ||
          metric["extra_info"]["benchmark_values"]);
}

void read_pytorch_records(const JsonView& root, Collector& found) {
  if (!root.is_array()) return read_record(root, found);
  for (const JsonView record : root.children()) read_record(record, found);
}

}  // namespace

const JsonReader kPyTorchRecordsReader{"pytorch-v3", is_pytorch_records, read_pytorch_records,
                                       true};

}  // namespace perfsheriff
