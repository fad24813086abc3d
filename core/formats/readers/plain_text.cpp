// Reads what any script can print without a harness: a CSV table, or a single number.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff::formats {
namespace {

// A plain table has a row for each value: name,value[,unit], and optionally `metric` and `better`.
// A wide table has a column for each metric. In both, the other columns are the benchmark's
// parameters.

// The words that may stand in place of a number. Any other may be a mistyped number, and is an
// error.
constexpr auto kOutcomes = names("pass", "ok", "fail", "err", "crash", "oom", "timeout",
                                 "timed out", "skip", "n/a", "#n/a");

bool is_outcome(std::string_view cell) {
  const std::string lower = to_lower(cell);
  return lower == "na" || lower == "-" ||
         std::ranges::any_of(kOutcomes, [&](auto word) { return lower.starts_with(word); });
}

void read_cell(Table& table, std::size_t column, Collector::Entry entry) {
  const std::string_view cell = table.cell(column);
  if (const std::optional<double> figure = table.number(column)) {
    entry.add(*figure);
  } else if (cell.empty() || is_outcome(cell)) {
    entry.add_word(cell.empty() ? "there is no value" : cell);
  } else {
    throw table.error(quote(cell) + " is not a number",
                      "Write a number, with its unit in a column 'unit', or 'failed'");
  }
}

class TableReader {
 public:
  TableReader(Table table, Collector& collector) : table_(std::move(table)), collector_(collector) {
    for (std::size_t column = 0; column < table_.width(); ++column) {
      const bool has_role = column == name_ || column == value_ || column == unit_ ||
                            column == metric_ || column == better_;
      if (!has_role && is_parameter(table_.heading(column))) parameters_.push_back(column);
    }
    sort_columns(table_, parameters_);
  }

  void read() {
    while (table_.next()) {
      BenchmarkName name{std::string(table_.cell(name_))};
      if (name.bare.empty()) throw table_.error("this row has no name");
      add_parameters(name, table_, parameters_);
      read_cell(table_, value_, collector_.entry(name, row_metric(name.bare)));
    }
  }

 private:
  // In a table with a `value` column, a size such as "cache_mb" is a parameter, not a result.
  static bool is_parameter(std::string_view heading) {
    const ColumnRole kind = classify_heading(heading);
    if (kind != ColumnRole::Measure)
      return kind == ColumnRole::Parameter || kind == ColumnRole::Other;
    const std::optional<Unit> unit = unit_in_name(heading, NameKind::Metric);
    return !infer_direction(heading) &&
           std::ranges::none_of(words_in_name(heading), is_statistic) && unit &&
           unit->base == kBytes;
  }

  Metric row_metric(std::string_view name) const {
    std::string_view unit = table_.cell(unit_);
    if (parse_localized_number(unit).is_number()) throw number_as_unit(unit);
    if (unit.empty()) unit = table_.unit_of(value_);
    const std::string_view metric_name = table_.cell(metric_);
    Metric metric = unit.empty() && metric_name.empty() ? metric_for_bare_value(name)
                                                        : guess_metric(unit, metric_name, name);
    const std::string better = to_lower(table_.cell(better_));
    if (std::ranges::count(names_of(Better{}), better) > 0) {
      metric.better = parse_name<Better>(better);
    } else if (!better.empty()) {
      throw table_.error(quote(better) + " is no direction", "Write 'lower' or 'higher'");
    }
    return metric;
  }

  Error number_as_unit(std::string_view unit) const {
    if (table_.heading(value_).empty()) {
      return table_.error("this row has two numbers, and no header says which is the value",
                          "Add a header such as name,size,value, and write numbers with a decimal "
                          "point");
    }
    return table_.error(
        fmt::format("the unit {} is a number, so the value holds a comma", quote(unit)),
        "Write numbers with a decimal point and no thousands separator");
  }

  Table table_;
  Collector& collector_;
  std::optional<std::size_t> name_ = table_.column({"name", "benchmark", "test"});
  std::size_t value_ = *table_.column({"value"});
  std::optional<std::size_t> unit_ = table_.column({"unit", "units"});
  std::optional<std::size_t> metric_ = table_.column({"metric"});
  std::optional<std::size_t> better_ = table_.column({"better"});
  std::vector<std::size_t> parameters_;
};

void read_plain_table(const Document& document, Collector& collector) {
  std::optional<Table> table = Table::find(document, {{"name", "benchmark", "test"}, {"value"}});
  if (!table) table = Table::without_header(document, {"name", "value", "unit"});
  if (!table) return;
  TableReader(*table, collector).read();
  if (collector.size() == 0)
    throw table->error("there are no rows below this header", "Check that the benchmark ran");
}

struct WideColumns {
  std::optional<std::size_t> name;
  std::optional<std::size_t> unit;
  std::vector<std::size_t> parameters;
  std::vector<std::size_t> measures;
  bool has_known_parameter = false;
};

bool is_value_column(const Table& table, std::size_t column) {
  return table.name_of(column) == "value" || table.name_of(column) == "result";
}

WideColumns classify_wide_columns(const Table& table) {
  WideColumns columns{
      .name = table.column({"name",    "benchmark", "test",      "benchmark_name", "test_name",
                            "bench",   "case",      "test_case", "model",          "model_name",
                            "kernel",  "op",        "operator",  "operation",      "function",
                            "command", "query",     "workload",  "scenario",       "algorithm",
                            "method",  "task",      "series",    "metric",         "label"}),
      .unit = table.column({"unit", "units", "time_unit"})};
  for (std::size_t column = 0; column < table.width(); ++column) {
    if (column == columns.name || column == columns.unit) continue;
    const ColumnRole kind = is_value_column(table, column)
                                ? ColumnRole::Measure
                                : classify_heading(table.heading(column));
    if (kind == ColumnRole::Measure) columns.measures.push_back(column);
    if (kind == ColumnRole::Parameter || kind == ColumnRole::Other)
      columns.parameters.push_back(column);
    columns.has_known_parameter |= kind == ColumnRole::Parameter;
  }
  // If no column is a known name or parameter, the first other column is the name, as in
  // "library,time_ms". That needs a measure with a unit, to be sure that these are results.
  const auto has_unit = [&](std::size_t column) {
    return unit_in_name(table.heading(column), NameKind::Metric).has_value();
  };
  if (!columns.name && !columns.has_known_parameter && !columns.parameters.empty() &&
      std::ranges::any_of(columns.measures, has_unit)) {
    columns.name = columns.parameters.front();
    columns.parameters.erase(columns.parameters.begin());
  }
  sort_columns(table, columns.parameters);
  return columns;
}

// A log line may also contain commas and the word "time", so require values in the first row.
bool is_wide_header(const Table& table) {
  const WideColumns columns = classify_wide_columns(table);
  if (columns.measures.empty() || !(columns.name || columns.has_known_parameter)) return false;
  const std::optional<Table> row = table.first_row();
  return row && std::ranges::any_of(columns.measures, [&](std::size_t column) {
           return parse_localized_number(row->cell(column)).is_number() ||
                  is_outcome(row->cell(column));
         });
}

// "latency_ms" and "Latency (µs)" are both the metric "latency".
std::string wide_metric_name(const Table& table, std::size_t column) {
  const std::string& name = table.name_of(column);
  const std::size_t last = name.rfind('_');
  const std::string base = unit_in_name(name, NameKind::Metric).value_or(Unit{}).base;
  const bool ends_with_unit = last != kNpos && (base == kSeconds || base == kBytes) &&
                              parse_unit(name.substr(last + 1)).base == base &&
                              name.find("_per_") == kNpos;
  return ends_with_unit ? name.substr(0, last) : name;
}

Metric wide_metric(const Table& table, std::size_t column, std::string_view unit_of_row,
                   std::string_view benchmark) {
  const std::string_view heading = table.heading(column);
  const std::string name = wide_metric_name(table, column);
  if (is_value_column(table, column)) {
    const std::string_view unit = unit_of_row.empty() ? table.unit_of(column) : unit_of_row;
    return unit.empty() ? metric_for_bare_value(benchmark) : guess_metric(unit, "", benchmark);
  }
  const std::vector<std::string> words = words_in_name(heading);
  constexpr auto kTimeNames =
      names("time", "latency", "duration", "runtime", "elapsed", "walltime");
  const bool is_time = std::ranges::find_first_of(words, kTimeNames) != words.end() ||
                       (!infer_direction(heading) && is_statistic(words.front()));
  std::string_view unit = table.unit_of(column);
  if (unit_in_name(heading, NameKind::Metric)) {
    unit = {};
  } else if (!unit_of_row.empty() && (is_time || name == "score")) {
    unit = unit_of_row;
  } else if (unit.empty() && is_time) {
    unit = kSeconds;
  }
  Metric metric = guess_metric(unit, heading);
  metric.name = name.empty() ? heading : name;
  return metric;
}

void read_wide_table(const Document& document, Collector& collector) {
  std::optional<Table> table = Table::find_if(document, is_wide_header);
  if (!table) return;
  const WideColumns columns = classify_wide_columns(*table);
  // Columns such as "cpu (ms)" and "cpu (%)" would share a metric name, so they keep their
  // headings.
  std::map<std::string, int> uses;
  for (const std::size_t column : columns.measures) ++uses[wide_metric_name(*table, column)];
  std::map<std::pair<std::size_t, std::string>, Metric> metrics;  // By column and unit.
  while (table->next()) {
    BenchmarkName name{std::string(table->cell(columns.name))};
    add_parameters(name, *table, columns.parameters);
    if (!columns.name) name = {std::string(trim(name.in_full()))};
    if (name.bare.empty()) throw table->error("this row has no name");
    for (const std::size_t column : columns.measures) {
      if (table->cell(column).empty()) continue;
      // A row's name hints at the metric only for a generic `value` column.
      const std::string_view subject =
          is_value_column(*table, column) ? std::string_view(name.bare) : "";
      const std::string_view unit = table->cell(columns.unit);
      const auto [metric, added] = metrics.try_emplace({column, std::string(unit)});
      if (added || !subject.empty()) {
        metric->second = wide_metric(*table, column, unit, subject);
        if (uses[metric->second.name] > 1) metric->second.name = table->heading(column);
      }
      read_cell(*table, column, collector.entry(name, metric->second));
    }
  }
}

// Reads an output that is only a number with an optional unit, such as "0.53" or "12.5 ms".
void read_number(const Document& document, Collector& collector) {
  const std::string_view text = trim(document.text);
  const std::string_view line = trim(*Lines(text));
  const std::size_t last_digit = line.find_last_of("0123456789");
  if (last_digit == kNpos) return;
  const LocalizedNumber number = parse_localized_number(line.substr(0, last_digit + 1));
  const std::string_view unit = trim(line.substr(last_digit + 1));
  if (!number.is_number() || !parse_unit(unit).recognised) return;
  if (line != text) {
    throw document.error_at(line, "a number without a name must be the whole output",
                            "Print each figure as name,value");
  }
  // "8,5" may also be a name and a value.
  if (line.find(',') != kNpos && (number.is_ambiguous() || (number.with_comma && unit.empty()))) {
    throw document.error_at(line, quote(line) + " is ambiguous",
                            "Write it with a decimal point and no thousands separator");
  }
  collector.entry("result", unit.empty() ? time_metric("s") : guess_metric(unit, ""))
      .add(*number.value());
}

}  // namespace

const TextReader kPlainTableReader{"csv", read_plain_table};
const TextReader kWideTableReader{"csv", read_wide_table};

const TextReader kNumberReader{"number", read_number};

}  // namespace perfsheriff::formats
