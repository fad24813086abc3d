#include "kernels/options.h"

#include <charconv>
#include <string>
#include <utility>
#include <vector>

namespace perfsheriff::kernels {
namespace {

// More than any machine has, and fewer than would make OpenMP abort for lack of threads.
constexpr int kMostThreads = 4096;

[[noreturn]] void refuse(std::string_view argument, const std::string& remedy) {
  throw Error(Error::Kind::bad_input, std::string(argument) + ": " + remedy);
}

template <class T>
using Choices = std::vector<std::pair<std::string_view, T>>;

template <class T>
T choose(std::string_view argument, std::string_view value, const Choices<T>& choices) {
  std::string names;
  for (const auto& [name, choice] : choices) {
    if (name == value) return choice;
    names.append(names.empty() ? "" : ", ").append(name);
  }
  refuse(argument, "expected = and one of " + names);
}

const cpu::Simd* choose_simd(std::string_view argument, std::string_view value) {
  Choices<const cpu::Simd*> choices;
  for (const cpu::Simd* simd : cpu::usable_simd()) choices.emplace_back(simd->name, simd);
  return choose(argument, value, choices);
}

int parse_threads(std::string_view argument, std::string_view value) {
  int threads = 0;
  const char* const stop = std::from_chars(value.data(), value.data() + value.size(), threads).ptr;
  if (stop != value.data() + value.size() || threads < 1 || threads > kMostThreads) {
    refuse(argument, "expected = and a number from 1 to " + std::to_string(kMostThreads));
  }
  return threads;
}

}  // namespace

const std::string_view kUsage =
    R"(perfsheriff-kernels: canaries and operator benchmarks for the CPU and CUDA.

  --suite=canary|cpu|gpu    Only these benchmarks
  --precision=f32|f16       Only this precision, which is then left out of the names
  --deterministic=on|off    Likewise, for the operators that have the choice
  --threads=N               Default: OMP_NUM_THREADS, else 1
  --statistic=decile|mean   Default: decile, the time that a tenth of the runs beat
  --simd=scalar|portable|avx2|avx512
                            Default: the widest that this processor has

It takes Google Benchmark's flags too:
)";

Options parse_options(std::span<const std::string_view> arguments) {
  Options options;
  for (const std::string_view argument : arguments) {
    const std::string_view flag = argument.substr(0, argument.find('='));
    const std::string_view value = flag == argument ? "" : argument.substr(flag.size() + 1);
    if (flag == "--suite") {
      options.suite = choose<Suite>(
          argument, value, {{"canary", Suite::canary}, {"cpu", Suite::cpu}, {"gpu", Suite::gpu}});
    } else if (flag == "--precision") {
      options.precision =
          choose<Precision>(argument, value, {{"f32", Precision::f32}, {"f16", Precision::f16}});
    } else if (flag == "--deterministic") {
      options.summation = choose<Summation>(
          argument, value, {{"on", Summation::deterministic}, {"off", Summation::atomic}});
    } else if (flag == "--threads") {
      options.threads = parse_threads(argument, value);
    } else if (flag == "--statistic") {
      options.statistic = choose<Statistic>(
          argument, value, {{"decile", Statistic::decile}, {"mean", Statistic::mean}});
    } else if (flag == "--simd") {
      options.simd = choose_simd(argument, value);
    } else {
      refuse(argument, "unknown argument; --help lists the flags");
    }
  }
  return options;
}

}  // namespace perfsheriff::kernels
