// Reads the results of PyTorch's tools: TorchBench, the dynamo benchmarks, the benchmark database
// and the profiler.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"
#include "core/formats/trace.h"

namespace perfsheriff::formats {
namespace {

// TorchBench's userbenchmark JSON, which has one value for each key, without a unit or a direction.
// The whole key is the benchmark's name, and its last part says what was measured.

// Returns "latencies" for "model=…, metric=latencies", and "cmem" for "test_eval[…]_cmem".
std::string quantity_in_key(std::string_view key) {
  for (const std::string_view mark : names("metric=", "]_")) {
    const std::size_t at = key.rfind(mark);
    if (at != std::string_view::npos) return to_lower(key.substr(at + mark.size()));
  }
  return to_lower(key);
}

void read_torchbench_value(const JsonView& value, Collector& collector) {
  const std::string key = value.key();
  Metric metric = torchbench_metric(key);
  if (metric.name == "accuracy" && !value.number()) metric = pass_fail_metric("accuracy");
  Collector::Entry entry = collector.entry(key, metric);
  const std::string word = to_lower(value.text());
  if (value.is_array()) {
    entry.add(value.as_doubles());
  } else if (metric.name == "memleak" && (word == "true" || word == "false")) {
    entry.add_word(word == "true" ? "memory leaks" : "pass");
  } else if (value && !value.number()) {
    entry.add_word(value.text());
  } else {
    entry.add(value.as_double());
  }
}

bool is_torchbench(const JsonView& root) {
  return root["metrics"].is_object() && (root["environ"] || root["name"]);
}

void read_torchbench(const JsonView& root, Collector& collector) {
  collector.add_facts(root["environ"]);
  collector.set_commit(root["environ"]["pytorch_git_version"].text());
  collector.set_commit(root["environ"]["git_commit_hash"].text());
  for (const JsonView value : root.at("metrics").children())
    read_torchbench_value(value, collector);
}

// The CSV of PyTorch's benchmarks/dynamo scripts. Each run appends a row, and a model that failed
// has a row of zeros.

struct DynamoColumn {
  std::string_view name;
  std::string_view unit;
  Better better = Better::Lower;
};

// The columns to read. The others describe a model's graph, and have no better direction.
constexpr auto kDynamoColumns = std::to_array<DynamoColumn>({
    {"speedup", "", Better::Higher},
    {"abs_latency", "ms"},
    {"compilation_latency", "s"},
    {"compression_ratio", "", Better::Higher},
    {"eager_peak_mem", "GB"},
    {"dynamo_peak_mem", "GB"},
    {"graph_breaks", ""},
    {"cudagraph_skips", ""},
});

// The unit and direction of a value that the scripts report under this name for this device.
// Returns nothing for a value without a direction.
std::optional<Metric> dynamo_metric(std::string_view name, std::string_view device) {
  const auto* column = std::ranges::find(kDynamoColumns, name, &DynamoColumn::name);
  if (column == kDynamoColumns.end()) return std::nullopt;
  Metric metric{std::string(name), parse_unit(column->unit), column->better};
  // For a CPU the scripts multiply the machine's memory by a percentage, and do not divide by 100.
  if (metric.unit.base == kBytes && device == "cpu") metric.unit.scale /= 100;
  return metric;
}

bool is_word(std::string_view cell) {
  return to_lower(cell).find_first_not_of("abcdefghijklmnopqrstuvwxyz_-/ ") == std::string::npos;
}

class DynamoReader {
 public:
  DynamoReader(Table table, Collector& collector)
      : table_(std::move(table)), collector_(collector) {}

  void read() {
    while (table_.next()) read_row();
  }

 private:
  void read_row() {
    if (table_.cell(name_).empty()) throw table_.error("this row has no name");
    if (const auto share = accuracy_ ? table_.number(*accuracy_) : std::nullopt; share > 0.0) {
      entry(guess_metric("", "accuracy")).add(*share);
    } else if (!table_.cell(accuracy_).empty()) {
      entry(pass_fail_metric("accuracy")).add_word(table_.cell(accuracy_));
    }
    const std::optional<double> speed = speed_ ? table_.number(*speed_) : std::nullopt;
    // A plain word means that the model failed, but "about 1.2" is a malformed number.
    if (speed_ && !speed && !is_word(table_.cell(speed_))) throw no_number(*speed_);
    for (const DynamoColumn& column : kDynamoColumns) {
      const std::optional<std::size_t> index = table_.column({column.name});
      // Skip the counts of an accuracy run, where a failure would look like a count of zero.
      if (!index || !speed_) continue;
      const Metric metric = *dynamo_metric(column.name, table_.cell(device_));
      if (!speed || *speed == 0) {
        entry(metric).add_word(speed || table_.cell(speed_).empty() ? "the model failed"
                                                                    : table_.cell(speed_));
      } else if (const std::optional<double> figure = table_.number(*index)) {
        entry(metric).add(*figure);
      } else if (!table_.cell(index).empty()) {
        throw no_number(*index);
      }
    }
  }

  Error no_number(std::size_t column) const {
    return table_.error(quote(table_.cell(column)) + " is not a number");
  }

  Collector::Entry entry(const Metric& metric) {
    BenchmarkName name{std::string(table_.cell(name_))};
    name.add_parenthesized(table_.cell(device_));
    // A model that failed to load has no batch size.
    if (const std::string_view batch = table_.cell(batch_); !batch.empty() && batch != "0") {
      name.add_parenthesized(fmt::format("batch {}", batch));
    }
    return collector_.entry(name, metric);
  }

  Table table_;
  Collector& collector_;
  std::optional<std::size_t> device_ = table_.column({"dev"});
  std::optional<std::size_t> name_ = table_.column({"name"});
  std::optional<std::size_t> batch_ = table_.column({"batch_size"});
  std::optional<std::size_t> speed_ = table_.column({"speedup", "abs_latency"});
  std::optional<std::size_t> accuracy_ = table_.column({"accuracy"});
};

void read_dynamo_csv(const Document& document, Collector& collector) {
  std::optional<Table> table =
      Table::find(document, {{"name"}, {"speedup", "abs_latency", "accuracy"}});
  if (!table || table->column({"value"})) return;
  // Other tables may have "speedup" or "accuracy" columns too, so require more evidence.
  const bool is_recognised =
      table->column({"abs_latency"}) || (table->column({"dev"}) && table->column({"batch_size"}));
  if (is_recognised || collector.format_is_given())
    DynamoReader(std::move(*table), collector).read();
}

// The records of PyTorch's benchmark database (schema v3), as an array or as JSON Lines. A record
// has a benchmark, a model and one metric, each as an object or as a tuple of its fields.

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
    collector.entry(name, pass_fail_metric(metric_name)).add_word(words.first().text());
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

// A trace of PyTorch's profiler (Kineto) as results: the total time and the number of calls for
// each name. These times include nested operators, so they do not add up to the run's time.
// core/formats/trace.h reads the same format as a profile.

struct EventTotal {
  double microseconds = 0;  // Traces use microseconds, whatever displayTimeUnit says.
  double calls = 0;
};

bool is_kineto(const JsonView& root) {
  return root["traceEvents"].is_array() || (root.is_array() && root.first()["ph"].is_string());
}

void read_kineto(const JsonView& root, Collector& collector) {
  collector.add_fact("device", root["deviceProperties"].first()["name"].text());
  // An annotation has the same name on the host and on the GPU, so the key also has `runs_on_gpu`.
  std::map<std::pair<std::string, bool>, EventTotal> totals;
  for (const JsonView event : (root.is_array() ? root : root["traceEvents"]).children()) {
    if (event["ph"].text() != "X") continue;
    const std::string category = to_lower(event["cat"].text());
    const double duration = event["dur"].as_double();
    std::string name = event["name"].text();
    // "Trace" spans the whole recording. An event still open at its end has a negative duration.
    if (category == "trace" || name.empty() || !std::isfinite(duration) || duration < 0) continue;
    EventTotal& total = totals[{std::move(name), runs_on_gpu(category)}];
    total.microseconds += duration;
    ++total.calls;
  }
  for (const auto& [key, total] : totals) {
    const std::string side = key.second ? "gpu_" : "";
    collector.entry(key.first, {side + "time", parse_unit("us")}).add(total.microseconds);
    collector.entry(key.first, {side + "calls"}).add(total.calls);
  }
}

}  // namespace

Metric torchbench_metric(std::string_view key) {
  const std::string quantity = quantity_in_key(key);
  const auto ends = [&](auto... parts) { return (quantity.ends_with(parts) || ...); };
  const auto contains = [&](std::string_view part) {
    return quantity.find(part) != std::string::npos;
  };
  // The file does not say whether memory is in GiB or GB. NVML, the usual source, gives GiB.
  if (ends("cmem", "cpu_peak_mem")) return {"memory", parse_unit("GiB")};
  if (ends("gmem", "gpu_peak_mem")) return {"gpu_memory", parse_unit("GiB")};
  if (ends("memleak")) return pass_fail_metric("memleak");
  if (ends("accuracy")) return {"accuracy", {}, Better::Higher};
  if (ends("throughput", "throughputs")) return guess_metric("1/s", "");
  if (contains("compil") && contains("time")) return time_metric("s");
  if (contains("latenc")) return time_metric("ms");
  return guess_metric("", "", quantity);
}

const JsonReader kTorchBenchReader{"torchbench", is_torchbench, read_torchbench};

const TextReader kDynamoCsvReader{"dynamo-csv", read_dynamo_csv};

const JsonReader kPyTorchRecordsReader{"pytorch-v3", is_pytorch_records, read_pytorch_records,
                                       true};

const JsonReader kKinetoReader{"kineto", is_kineto, read_kineto};

}  // namespace perfsheriff::formats
