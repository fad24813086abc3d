// Reads the CSV of the CUTLASS profiler. A row is one kernel on one problem. Its Runtime is in
// milliseconds. The rates after it are skipped, since they only restate that time.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff {
namespace {

void read_cutlass_outcome(Table& table, std::size_t runtime, Collector::Entry entry) {
  const std::string disposition = to_lower(table.cell(table.column({"disposition"})));
  const std::string status = to_lower(table.cell(table.column({"status"})));
  const std::optional<double> milliseconds = table.number(runtime);
  if (!milliseconds && !table.cell(runtime).empty()) {
    throw table.error(quote(table.cell(runtime)) + " is not a number");
  }
  const bool unsupported = disposition == "not_supported" || disposition == "invalid_problem" ||
                           status.ends_with("supported");
  if (disposition == "failed" || disposition == "incorrect" || disposition == "invalid") {
    entry.add_missing(Status::Failed, "its disposition is " + disposition);
  } else if (status == "success" && milliseconds.value_or(0) != 0) {
    entry.add(*milliseconds);
  } else if (status == "success" || unsupported) {
    entry.add_missing(Status::Skipped, "it was not profiled");
  } else {
    entry.add_missing(Status::Failed, status);
  }
}

void read_cutlass(const Document& document, Collector& collector) {
  std::optional<Table> table = Table::find(
      document, {{"provider"}, {"operation"}, {"status"}, {"runtime"}, {"disposition"}});
  if (!table) return;
  constexpr auto kResults =
      names("problem", "provider", "operationkind", "operation", "disposition", "status", "bytes",
            "flops", "flops_byte", "gb_s", "gflops");
  constexpr auto kExtents = names("m", "n", "k", "h", "w", "c", "r", "s");
  const std::size_t runtime = *table->column({"runtime"});
  std::vector<std::size_t> extents;
  std::vector<std::size_t> arguments;
  for (std::size_t column = 0; column < table->width(); ++column) {
    const std::string& heading = table->name_of(column);
    if (std::ranges::count(kResults, heading) > 0 || heading.starts_with("runtime")) continue;
    // Compare the exact heading, because an upper-case "C" is a GEMM operand and not an extent.
    const bool is_extent = std::ranges::count(kExtents, table->heading(column)) > 0;
    (is_extent ? extents : arguments).push_back(column);
  }
  const Metric time = time_metric("ms");
  while (table->next()) {
    const std::string operation(table->cell(table->column({"operation"})));
    if (operation.empty()) throw table->error("this row names no operation");
    BenchmarkName problem{operation};
    add_parameters(problem, *table, extents);
    // cuBLAS and cuDNN are timed under the name of the kernel that they are compared with.
    const std::string_view provider = table->cell(table->column({"provider"}));
    if (to_lower(provider) != "cutlass") problem.add_place(provider);
    BenchmarkName name{problem.in_full()};
    add_parameters(name, *table, arguments);
    read_cutlass_outcome(*table, runtime, collector.entry(name, time).set_selector(operation));
  }
}

}  // namespace

const TextReader kCutlassReader{"cutlass", read_cutlass};

}  // namespace perfsheriff
