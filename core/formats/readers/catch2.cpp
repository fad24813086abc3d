#include "core/formats/readers/catch2.h"

namespace perfsheriff {

void add_benchmarks(const std::vector<Catch2Benchmark>& benchmarks, Collector& found) {
  const Metric time = time_metric("s");
  for (const Catch2Benchmark& one : benchmarks) {
    Collector::Entry entry =
        found.entry(BenchmarkName{one.name}.add_place(one.test_case + one.sections), time);
    entry.select_by(one.test_case);
    one.mean_seconds ? entry.add(*one.mean_seconds) : entry.miss(Status::Failed, one.failure);
  }
}

}  // namespace perfsheriff
