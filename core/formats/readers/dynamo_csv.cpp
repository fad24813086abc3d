// The CSV of PyTorch's benchmarks/dynamo scripts. Each run appends a row, and a model that failed
// is a row of zeros.
#include <array>

#include "core/base/text.h"
#include "core/formats/namesakes.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff {
namespace {

struct Column {
  std::string_view name;
  std::string_view unit;
  Better better = Better::Lower;
};

// The other counts describe a model's graph, and are neither better nor worse.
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
  DynamoReader(Table table, Collector& found) : table_(std::move(table)), found_(found) {}

  void read() {
    // A failed row has no batch size, so that can be part of a name only where it must be.
    for (Table rows = table_; rows.next();) {
      devices_.note(rows.cell(name_), rows.cell(device_));
      if (rows.cell(batch_) != "0") batches_.note(rows.cell(name_), rows.cell(batch_));
    }
    while (table_.next()) read_row();
  }

 private:
  void read_row() {
    if (table_.cell(name_).empty()) throw table_.error("this row has no name");
    if (!table_.cell(accuracy_).empty()) {
      entry(verdict_metric("accuracy")).add_word(table_.cell(accuracy_));
    }
    const std::optional<double> speed = speed_ ? table_.number(*speed_) : std::nullopt;
    // A word stands for a failure, but "about 1.2" is a mistake.
    if (speed_ && !speed && !is_word(table_.cell(speed_))) throw no_number(*speed_);
    for (const Column& column : kColumns) {
      const std::optional<std::size_t> index = table_.column({column.name});
      // A count from a run that checks accuracy would be a zero if that run failed.
      if (!index || !speed_) continue;
      const Metric metric{std::string(column.name), parse_unit(column.unit), column.better};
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
    const std::string_view model = table_.cell(name_);
    std::string name = devices_.qualified(model, table_.cell(device_));
    if (batches_.is_shared(model)) name += fmt::format(" (batch {})", table_.cell(batch_));
    Collector::Entry entry = found_.entry(name, metric);
    entry.select_by(model);
    return entry;
  }

  Table table_;
  Collector& found_;
  std::optional<std::size_t> device_ = table_.column({"dev"});
  std::optional<std::size_t> name_ = table_.column({"name"});
  std::optional<std::size_t> batch_ = table_.column({"batch_size"});
  std::optional<std::size_t> speed_ = table_.column({"speedup", "abs_latency"});
  std::optional<std::size_t> accuracy_ = table_.column({"accuracy"});
  Namesakes devices_;
  Namesakes batches_;
};

void read_dynamo_csv(const Document& document, Collector& found) {
  std::optional<Table> table =
      Table::find(document, {{"name"}, {"speedup", "abs_latency", "accuracy"}});
  if (table && !table->column({"value"})) DynamoReader(std::move(*table), found).read();
}

}  // namespace

const TextReader kDynamoCsvReader{"dynamo-csv", read_dynamo_csv};

}  // namespace perfsheriff
