#include "core/formats/near_misses.h"

#include <array>

namespace perfsheriff {
namespace {

// Each marker is text that only its tool prints.
constexpr auto kUnsupportedOutputs = std::to_array<UnsupportedOutput>({
    {"name,iterations,real_time,cpu_time", "Google Benchmark", "Use --benchmark_format=json"},
    {"Time (mean ± σ)", "hyperfine", "Add --export-json FILE"},
    {"Time (abs ≡)", "hyperfine", "Add --export-json FILE"},
    {"| Command | Mean [", "hyperfine", "Use --export-json FILE"},
    {"Name (time in ", "pytest-benchmark", "Add --benchmark-json FILE"},
    {"# JMH version", "JMH", "Add -rf json -rff FILE"},
    {" Mode  Cnt ", "JMH", "Add -rf json -rff FILE"},
    {"Mean +- std dev:", "pyperf", "Add -o FILE"},
    {"| Samples |", "nvbench", "Add --json FILE"},
    {" t/s |", "llama-bench", "Add -o json"},
    {",avg_ts,stddev_ts", "llama-bench", "Use -o json"},
    {"Serving Benchmark Result", "vLLM", "Add --save-result, and read the file that it writes"},
    {"OperationKind: ", "the CUTLASS profiler", "Add --output=FILE, and read that CSV"},
    {"Performance counter stats for", "perf stat", "Add -x, -o FILE"},
    {"\"counter-value\"", "perf stat", "Use -x, in place of -j"},
    {",task-clock,", "perf stat", "Leave out -I, -A and the --per-... options"},
    {";task-clock;", "perf stat", "Leave out -I, -A and the --per-... options"},
    {"· Discovering benchmarks", "asv", "Read a file below its results directory"},
    {"-performance:\n", "Triton", "Pass save_path to run(), and read the CSV that it writes"},
    {"-performance-fp16:\n", "Triton", "Pass save_path to run(), and read the CSV that it writes"},
    {"-latency    ", "TritonBench", "Add --csv"},
    {"{\"Action\":", "go test -json", "It ran no benchmark. Add -bench ."},
    {",\"Action\":", "go test -json", "It ran no benchmark. Add -bench ."},
    {"ok  \t", "go test", "It ran no benchmark. Add -bench ."},
    {" 0 measured;", "cargo", "It ran no benchmark. Use cargo bench, and check its filter"},
    {"\nreal\t", "the shell's time", "Use the format 'wall' to time a whole command"},
});

}  // namespace

std::optional<UnsupportedOutput> find_unsupported_output(std::string_view text) {
  for (UnsupportedOutput output : kUnsupportedOutputs) {
    const std::size_t at = text.find(output.marker);
    if (at == std::string_view::npos) continue;
    output.marker = text.substr(output.marker.starts_with('\n') ? at + 1 : at);
    return output;
  }
  return std::nullopt;
}

}  // namespace perfsheriff
