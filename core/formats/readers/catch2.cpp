#include "core/formats/readers/catch2.h"

namespace perfsheriff {

// Names repeat across test cases, so the test case qualifies the name. It is also the selector,
// because Catch2 can filter only whole test cases.
void add_benchmarks(const std::vector<Catch2Benchmark>& benchmarks, Collector& collector) {
  const Metric time = time_metric("s");
  for (const Catch2Benchmark& benchmark : benchmarks) {
    Collector::Entry entry =
        collector.entry(BenchmarkName{benchmark.name}.add_place(benchmark.test_case + benchmark.sections), time);
    entry.set_selector(benchmark.test_case);
    benchmark.mean_seconds ? entry.add(*benchmark.mean_seconds) : entry.add_missing(Status::Failed, benchmark.failure);
  }
}

}  // namespace perfsheriff
