// Reads the results of NVIDIA's kernel benchmarks: nvbench and the CUTLASS profiler.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff::formats {
namespace {

// nvbench's JSON. From schema 1.0 on, states and summaries are arrays, and summaries have tags. In
// files from 2021 they are objects, keyed by their display names.

// The summaries that give a time, in order of preference. A benchmark may disable cold runs or the
// GPU.
constexpr auto kNvbenchTimes =
    names("nv/cold/time/gpu/median", "nv/cold/time/gpu/mean", "Average GPU Time (Cold)",
          "nv/batch/time/gpu/mean", "Average GPU Time (Batch)", "nv/cpu_only/time/cpu/median",
          "nv/cpu_only/time/cpu/mean");

// The name of an array's item (schema 1.0), or the key of an object's member (2021).
std::string item_name(const JsonView& item, std::string_view name_key) {
  return item[name_key] ? item[name_key].text() : item.key();
}

JsonView summary_value(const JsonView& summary) {
  for (const JsonView datum : summary["data"].children()) {
    if (datum["name"].text() == "value") return datum.at("value");
  }
  return summary.at("value").at("value");
}

JsonView best_time(const JsonView& state) {
  JsonView best;
  const auto* best_rank = kNvbenchTimes.end();
  for (const JsonView summary : state["summaries"].children()) {
    const auto* rank = std::ranges::find(kNvbenchTimes, item_name(summary, "tag"));
    if (rank >= best_rank) continue;
    best = summary;
    best_rank = rank;
  }
  return best;
}

void read_nvbench_state(const std::string& benchmark, const JsonView& state, Collector& collector) {
  const std::string axes = item_name(state, "name");
  Collector::Entry entry =
      collector.entry(axes.empty() ? benchmark : benchmark + " " + axes, time_metric("s"));
  entry.set_selector(benchmark);
  if (state["is_skipped"].is_true()) {
    // nvbench records an exception as a skip.
    const std::string reason = state["skip_reason"].text();
    entry.add_missing(reason.starts_with("Unexpected error") ? Status::Failed : Status::Skipped,
                      reason);
  } else if (const JsonView time = best_time(state)) {
    entry.add(summary_value(time).as_double());
    if (item_name(time, "tag").ends_with("/median")) collector.add_fact("statistic", "median");
  }
}

bool is_nvbench(const JsonView& root) {
  return root["benchmarks"].first()["states"] || (root["devices"] && root["benchmarks"]);
}

void read_nvbench(const JsonView& root, Collector& collector) {
  collector.add_fact("statistic", "mean");
  for (const JsonView device : root["devices"].children()) {
    collector.add_fact("device" + device["id"].text(), device["name"].text());
  }
  for (const JsonView benchmark : root.at("benchmarks").children()) {
    const std::string name = benchmark.name_at("name");
    for (const JsonView state : benchmark["states"].children())
      read_nvbench_state(name, state, collector);
  }
}

// The CSV of the CUTLASS profiler. A row is one kernel on one problem. Its Runtime is in
// milliseconds. The rates after it are skipped, since they only restate that time.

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
  constexpr auto kNonParameterColumns =
      names("problem", "provider", "operationkind", "operation", "disposition", "status", "bytes",
            "flops", "flops_byte", "gb_s", "gflops");
  constexpr auto kExtents = names("m", "n", "k", "h", "w", "c", "r", "s");
  const std::size_t runtime = *table->column({"runtime"});
  std::vector<std::size_t> extents;
  std::vector<std::size_t> arguments;
  for (std::size_t column = 0; column < table->width(); ++column) {
    const std::string& heading = table->name_of(column);
    if (std::ranges::count(kNonParameterColumns, heading) > 0 || heading.starts_with("runtime"))
      continue;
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
    if (to_lower(provider) != "cutlass") problem.add_parenthesized(provider);
    BenchmarkName name{problem.in_full()};
    add_parameters(name, *table, arguments);
    read_cutlass_outcome(*table, runtime, collector.entry(name, time).set_selector(operation));
  }
}

}  // namespace

const JsonReader kNvbenchReader{"nvbench", is_nvbench, read_nvbench};

const TextReader kCutlassReader{"cutlass", read_cutlass};

}  // namespace perfsheriff::formats
