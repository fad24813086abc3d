#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "kernels/cpu/runtime.h"
#include "kernels/harness.h"

namespace perfsheriff::kernels {
namespace {

// The same exit statuses as the bot's.
constexpr int kBadInput = 2;
constexpr int kFailure = 3;

int run(int argc, char** argv) {
  if (std::find(argv, argv + argc, std::string_view("--help")) != argv + argc) {
    std::fwrite(kUsage.data(), 1, kUsage.size(), stdout);  // Google Benchmark adds its own.
  }
  const Options options = parse_options(initialize_harness(argc, argv));
  // Default to one thread, so that results do not depend on how many cores the caller has.
  if (options.threads || std::getenv("OMP_NUM_THREADS") == nullptr) {
    omp_set_num_threads(options.threads.value_or(1));
  }
  describe_run("simd", options.simd->name);
  describe_run("threads", std::to_string(omp_get_max_threads()));
  return run_benchmarks(catalog(options), options.statistic) ? 0 : kFailure;
}

}  // namespace
}  // namespace perfsheriff::kernels

int main(int argc, char** argv) {
  using namespace perfsheriff::kernels;
  try {
    return run(argc, argv);
  } catch (const Error& error) {
    std::fprintf(stderr, "perfsheriff-kernels: %s\n", error.what());
    return error.kind() == Error::Kind::bad_input ? kBadInput : kFailure;
  }
}
