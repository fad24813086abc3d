// Reads the CSV of PyTorch's benchmarks/dynamo scripts. Each run appends a row, and a model that
// failed has a row of zeros.
#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff {
namespace {

struct Column {
  std::string_view name;
  std::string_view unit;
  Better better = Better::Lower;
};

// The columns to read. The others describe a model's graph, and have no better direction.
constexpr auto kColumns = std::to_array<Column>({
    {"speedup", "", Better::Higher},
    {"abs_latency", "ms"},
    {"compilation_latency", "s"},
    {"compression_ratio", "", Better::Higher},
    {"eager_peak_mem", "GB"},
    {"dynamo_peak_mem", "GB"},
    {"graph_breaks", ""},
    {"cudagraph_skips", ""},
});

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
      entry(verdict_metric("accuracy")).add_word(table_.cell(accuracy_));
    }
    const std::optional<double> speed = speed_ ? table_.number(*speed_) : std::nullopt;
    // A plain word means that the model failed, but "about 1.2" is a malformed number.
    if (speed_ && !speed && !is_word(table_.cell(speed_))) throw no_number(*speed_);
    for (const Column& column : kColumns) {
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
    name.add_place(table_.cell(device_));
    // A model that failed to load has no batch size.
    if (const std::string_view batch = table_.cell(batch_); !batch.empty() && batch != "0") {
      name.add_place(fmt::format("batch {}", batch));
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
  const bool sure =
      table->column({"abs_latency"}) || (table->column({"dev"}) && table->column({"batch_size"}));
  if (sure || collector.format_is_given()) DynamoReader(std::move(*table), collector).read();
}

}  // namespace

std::optional<Metric> dynamo_metric(std::string_view name, std::string_view device) {
  const auto* column = std::ranges::find(kColumns, name, &Column::name);
  if (column == kColumns.end()) return std::nullopt;
  Metric metric{std::string(name), parse_unit(column->unit), column->better};
  // For a CPU the scripts multiply the machine's memory by a percentage, and do not divide by 100.
  if (metric.unit.base == kBytes && device == "cpu") metric.unit.scale /= 100;
  return metric;
}

const TextReader kDynamoCsvReader{"dynamo-csv", read_dynamo_csv};

}  // namespace perfsheriff
