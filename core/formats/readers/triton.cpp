// Reads two kinds of table, each with a row for each input and a column for each implementation:
//
//   M,N,cuBLAS (TFLOPS),Triton (TFLOPS)              saved by triton.testing.perf_report
//   (M, N);aten-latency;triton-latency;triton-tflops  printed by TritonBench with --csv
#include <algorithm>
#include <set>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff::formats {
namespace {

struct TritonColumns {
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> lines;
};

bool has_unit(const Table& table, std::size_t column) {
  return !table.unit_of(column).empty() && parse_unit(table.unit_of(column)).recognised;
}

// Splits the columns into inputs and results ("lines" in Triton's plots). The inputs come first,
// but only units on the result columns mark where they end. Without units, the headings decide.
TritonColumns classify_triton_columns(const Table& table) {
  bool labelled = false;
  for (std::size_t column = 0; column < table.width(); ++column)
    labelled |= has_unit(table, column);
  TritonColumns columns;
  for (std::size_t column = 0; column < table.width(); ++column) {
    const std::string_view heading = table.heading(column);
    const ColumnRole kind = classify_heading(heading);
    if (kind == ColumnRole::Annotation) continue;
    const bool may_be_input = columns.lines.empty() && column + 1 < table.width();
    const bool looks_like_input =
        columns.inputs.empty() || heading.size() == 1 || kind == ColumnRole::Parameter;
    const bool is_input = labelled ? !has_unit(table, column) : may_be_input && looks_like_input;
    (is_input ? columns.inputs : columns.lines).push_back(column);
  }
  return columns;
}

bool is_triton_header(const Table& table, bool format_is_given) {
  const std::optional<Table> row = table.first_row();
  const auto [inputs, lines] = classify_triton_columns(table);
  if (!row || inputs.empty() || lines.empty()) return false;
  if (format_is_given) return parse_localized_number(row->cell(lines.front())).is_number();
  if (!parse_localized_number(row->cell(inputs.front())).is_number()) return false;
  // Triton's tables are recognisable because pandas gives even the inputs six decimals.
  bool is_recognised = row->cell(inputs.front()).ends_with(".000000");
  for (const std::size_t column : lines) {
    const std::string& name = table.name_of(column);
    is_recognised |= name.find("triton") != kNpos;
    // A heading such as "triton_ms" belongs to a generic wide table.
    if (classify_heading(name) == ColumnRole::Measure) return false;
  }
  return is_recognised;
}

void read_triton(const Document& document, Collector& collector) {
  std::optional<Table> table = Table::find_if(document, [&](const Table& header) {
    return is_triton_header(header, collector.format_is_given());
  });
  if (!table) return;
  const auto [inputs, lines] = classify_triton_columns(*table);
  std::set<std::string> seen;
  while (table->next()) {
    BenchmarkName input;
    add_parameters(input, *table, inputs);
    if (!seen.insert(input.in_full()).second) {
      throw table->error(fmt::format("an earlier row is for{} too", printable(input.in_full())),
                         "Set the benchmark's ylabel to its unit, so that inputs and results can "
                         "be told apart");
    }
    for (const std::size_t column : lines) {
      std::string_view line = table->heading(column);
      // Older versions leave out the unit, which is as often a rate as a time.
      Metric metric{"value", {}, Better::Unknown};
      if (has_unit(*table, column)) {
        metric = guess_metric(table->unit_of(column), "");
        line = trim(line.substr(0, line.find_last_of("([")));
      }
      if (line.empty() || table->cell(column).empty()) continue;
      const std::optional<double> figure = table->number(column);
      if (!figure) throw table->error(quote(table->cell(column)) + " is not a number");
      collector.entry(std::string(line) + input.in_full(), metric).add(*figure);
    }
  }
}

// Returns nothing for a column that is not a result, such as a path, a configuration or a roofline.
std::optional<Metric> tritonbench_metric(std::string_view heading) {
  const std::string name = to_lower(heading);
  if (name == "latency") return Metric{"latency", parse_unit("ms")};
  if (name == "walltime" || name == "compile_time" || name == "cuda_time") {
    return guess_metric("ms", name);
  }
  if (name == "tflops") return guess_metric("TFLOPS", name);
  if (name == "gbps") return guess_metric("GB/s", name);
  if (name == "gpu_peak_mem") return guess_metric("GB", name);
  // TritonBench multiplies the machine's memory by a percentage, and does not divide by 100.
  if (name == "cpu_peak_mem") return Metric{"cpu_peak_mem", {std::string(kBytes), 1e7}};
  if (name == "accuracy") return pass_fail_metric("accuracy");
  if (name.ends_with("speedup") || name.ends_with("compression_ratio")) {
    return Metric{name, {}, Better::Higher};
  }
  return std::nullopt;
}

// Splits a heading such as "triton_matmul-latency".
std::pair<std::string_view, std::string_view> backend_and_metric(std::string_view heading) {
  const std::size_t dash = heading.rfind('-');
  if (dash == kNpos) return {};
  return {heading.substr(0, dash), heading.substr(dash + 1)};
}

bool is_tritonbench_header(const Table& table) {
  bool has_metric = false;
  for (std::size_t column = 1; column < table.width(); ++column) {
    const std::string_view heading = table.heading(column);
    const auto [backend, metric] = backend_and_metric(heading);
    const bool is_other = table.name_of(column) == "hw_roofline" ||
                          classify_heading(heading) == ColumnRole::Annotation;
    if (backend.empty() && !is_other) return false;
    has_metric |= tritonbench_metric(metric).has_value();
  }
  return has_metric && table.name_of(0) != "name";
}

// Some operators give a metric as a tuple of its median and its two extremes: "(41.9, 38.9, 44.2)".
std::optional<double> tritonbench_figure(Table& table, std::size_t column) {
  const std::string_view cell = table.cell(column);
  if (!cell.starts_with('(') || !cell.ends_with(')')) return table.number(column);
  return parse_number(trim(cell.substr(1, cell.find_first_of(",)") - 1)));
}

void read_tritonbench_row(Table& table, Collector& collector) {
  if (table.cell(0).empty()) throw table.error("this row has no input");
  // A backend that fails has its error in its first cell, and nothing in the others.
  std::map<std::string_view, std::string_view> errors;
  for (std::size_t column = 1; column < table.width(); ++column) {
    const auto [backend, name] = backend_and_metric(table.heading(column));
    const std::optional<Metric> metric = tritonbench_metric(name);
    if (!metric) continue;
    const std::string_view cell = table.cell(column);
    if (tritonbench_metric(backend_and_metric(cell).second)) {
      throw table.error("this is the header of another operator's table",
                        "Write each operator's table to a file of its own");
    }
    const std::optional<double> figure = tritonbench_figure(table, column);
    if (!figure && !cell.empty()) errors[backend] = cell;
    if (!figure && !errors.contains(backend)) continue;
    Collector::Entry entry = collector.entry(fmt::format("{} {}", backend, table.cell(0)), *metric);
    entry.set_selector(backend);
    if (!figure) {
      entry.add_word(errors[backend]);
    } else if (metric->unit.base == kPassed) {
      entry.add_word(*figure == 0 ? "its result differs from the baseline's" : "pass");
    } else {
      entry.add(*figure);
    }
  }
}

void read_tritonbench(const Document& document, Collector& collector) {
  std::optional<Table> table = Table::find_if(document, is_tritonbench_header);
  while (table && table->next()) {
    if (table->cell(0) != "average" && table->cell(0) != "hashes") {
      read_tritonbench_row(*table, collector);
    }
  }
}

}  // namespace

const TextReader kTritonReader{"triton", read_triton};
const TextReader kTritonBenchReader{"tritonbench", read_tritonbench};

}  // namespace perfsheriff::formats
