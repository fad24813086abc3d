// A table that any script can print: name,value[,unit], and optionally `metric` and `better`.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff {
namespace {

// Any other word may be a mistyped number, and is refused.
constexpr auto kOutcomes = names("pass", "ok", "fail", "err", "crash", "oom", "timeout",
                                 "timed out", "skip", "n/a", "#n/a");

bool is_outcome(std::string_view cell) {
  const std::string lower = to_lower(cell);
  return lower == "na" || lower == "-" ||
         std::ranges::any_of(kOutcomes, [&](auto word) { return lower.starts_with(word); });
}

class TableReader {
 public:
  TableReader(Table table, Collector& found) : table_(std::move(table)), found_(found) {}

  void read() {
    while (table_.next()) read_row();
  }

 private:
  void read_row() {
    const std::string_view name = table_.cell(name_);
    if (name.empty()) throw table_.error("this row has no name");
    const std::string_view cell = table_.cell(value_);
    if (const std::optional<double> figure = table_.number(value_)) {
      found_.entry(name, metric_of(name)).add(*figure);
    } else if (cell.empty() || is_outcome(cell)) {
      found_.entry(name, metric_of(name)).add_word(cell.empty() ? "there is no value" : cell);
    } else {
      throw table_.error(quote(cell) + " is not a number",
                         "Write a number, with its unit in a column 'unit', or 'failed'");
    }
  }

  Metric metric_of(std::string_view name) const {
    std::string_view unit = table_.cell(unit_);
    if (is_digits(unit)) {
      throw table_.error(
          fmt::format("the unit {} is a number, so the value holds a comma", quote(unit)),
          "Write numbers with a decimal point and no thousands separator");
    }
    if (unit.empty()) unit = table_.unit_of(value_);
    const std::string_view metric_name = table_.cell(metric_);
    // As in our JSON, a bare value is a time, unless more of it is plainly better.
    if (unit.empty() && metric_name.empty() && direction_of(name) != Better::Higher) unit = "s";
    Metric metric = guess_metric(unit, metric_name, name);
    const std::string better = to_lower(table_.cell(better_));
    if (better == "lower" || better == "higher") {
      metric.better = parse_name<Better>(better);
    } else if (!better.empty()) {
      throw table_.error(quote(better) + " is no direction", "Write 'lower' or 'higher'");
    }
    return metric;
  }

  Table table_;
  Collector& found_;
  std::optional<std::size_t> name_ = table_.column({"name", "benchmark", "test"});
  std::size_t value_ = *table_.column({"value"});
  std::optional<std::size_t> unit_ = table_.column({"unit", "units"});
  std::optional<std::size_t> metric_ = table_.column({"metric"});
  std::optional<std::size_t> better_ = table_.column({"better"});
};

void read_plain_table(const Document& document, Collector& found) {
  std::optional<Table> table = Table::find(document, {{"name", "benchmark", "test"}, {"value"}});
  if (!table) table = Table::without_header(document, {"name", "value", "unit"});
  if (!table) return;
  TableReader(*table, found).read();
  if (found.size() == 0)
    throw table->error("there are no rows below this header", "Check that the benchmark ran");
}

}  // namespace

const TextReader kPlainTableReader{"csv", read_plain_table};

}  // namespace perfsheriff
