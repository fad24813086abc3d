#include "core/formats/readers/catch2.h"

#include "core/formats/namesakes.h"

namespace perfsheriff {

void add_benchmarks(const std::vector<Catch2Benchmark>& benchmarks, Collector& found) {
  Namesakes namesakes;
  for (const Catch2Benchmark& one : benchmarks) {
    namesakes.note(one.name, one.test_case + one.sections);
  }
  const Metric time = time_metric("s");
  for (const Catch2Benchmark& one : benchmarks) {
    Collector::Entry entry =
        found.entry(namesakes.qualified(one.name, one.test_case + one.sections), time);
    entry.select_by(one.test_case);
    one.mean_seconds ? entry.add(*one.mean_seconds) : entry.miss(Status::Failed, one.failure);
  }
}

}  // namespace perfsheriff
