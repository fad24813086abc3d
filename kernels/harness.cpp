#include "kernels/harness.h"

#include <algorithm>
#include <exception>
#include <numeric>

#include <benchmark/benchmark.h>

namespace perfsheriff::kernels {
namespace {

// Google Benchmark 1.8 can skip a benchmark without reporting an error, and requires a unit on
// --benchmark_min_time.
template <class State>
constexpr bool kSince18 = requires(State state) { state.SkipWithMessage(""); };

template <class State>
void skip(State& state, const std::string& reason) {
  if constexpr (kSince18<State>) {
    state.SkipWithMessage(reason);
  } else {
    state.SkipWithError(("skipped: " + reason).c_str());  // The bot recognizes this prefix.
  }
}

void report_rate(benchmark::State& state, const char* name, double per_iteration) {
  if (per_iteration == 0) return;
  state.counters[name] = {per_iteration, benchmark::Counter::kIsIterationInvariantRate};
}

class Harness {
 public:
  explicit Harness(Statistic statistic) : statistic_(statistic) {}

  void run(benchmark::State& state, const Benchmark& wanted) {
    try {
      prepare(wanted);
      measure(state, wanted);
    } catch (const std::exception& problem) {
      const auto* error = dynamic_cast<const Error*>(&problem);
      if (error != nullptr && error->kind() == Error::Kind::unavailable) {
        return skip(state, problem.what());
      }
      failed_ = true;
      state.SkipWithError(problem.what());
    }
  }

  bool failed() const { return failed_; }

 private:
  // Google Benchmark calls a benchmark repeatedly while it searches for an iteration count, so the
  // kernel is kept until a different one is needed.
  void prepare(const Benchmark& wanted) {
    if (prepared_ == &wanted) return;
    prepared_ = nullptr;
    kernel_ = {};
    kernel_ = wanted.make();
    kernel_.run();  // Warm up: this starts threads, and loads or compiles code.
    prepared_ = &wanted;
  }

  void measure(benchmark::State& state, const Benchmark& wanted) const {
    std::vector<Seconds> times;
    while (state.KeepRunningBatch(wanted.iterations_per_run)) times.push_back(kernel_.run());
    state.SetIterationTime(summarize(times, statistic_).count() *
                           static_cast<double>(times.size()));
    report_rate(state, "bytes_per_second", wanted.work.bytes);
    report_rate(state, "operations_per_second", wanted.work.operations);
  }

  Statistic statistic_;
  const Benchmark* prepared_ = nullptr;
  Kernel kernel_;
  bool failed_ = false;
};

}  // namespace

std::vector<std::string_view> initialize_harness(int argc, char** argv) {
  // A tenth of the default, since more processes tell us more than longer ones, and canaries must
  // be brief. This flag goes first, so that the user's own overrides it.
  std::string min_time = "--benchmark_min_time=0.05";
  if (kSince18<benchmark::State>) min_time += 's';
  // Google Benchmark keeps the program's name, and moves the final null pointer too.
  std::vector<char*> arguments(argv, argv + argc + 1);
  arguments.insert(arguments.begin() + 1, min_time.data());
  int count = argc + 1;
  benchmark::Initialize(&count, arguments.data());
  return {arguments.begin() + 1, arguments.begin() + count};
}

void describe_run(const std::string& key, const std::string& value) {
  benchmark::AddCustomContext(key, value);
}

Seconds summarize(std::vector<Seconds> times, Statistic statistic) {
  if (statistic == Statistic::mean) {
    return std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  }
  const auto decile = times.begin() + std::ssize(times) / 10;
  std::nth_element(times.begin(), decile, times.end());
  return *decile;
}

bool run_benchmarks(const std::vector<Benchmark>& benchmarks, Statistic statistic) {
  Harness harness(statistic);
  for (const Benchmark& each : benchmarks) {
    const auto run = [&](benchmark::State& state) { harness.run(state, each); };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what it registers.
    benchmark::RegisterBenchmark(each.name.c_str(), run)->UseManualTime();
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  return !harness.failed();
}

}  // namespace perfsheriff::kernels
