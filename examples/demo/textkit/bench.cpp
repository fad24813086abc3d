#include <benchmark/benchmark.h>

#include "textkit.h"

namespace {

// The same 4,000 words each time, from a vocabulary of 500.
std::string sample_text() {
  std::string text;
  for (unsigned n = 0, seed = 1; n < 4000; ++n) {
    seed = seed * 1'664'525 + 1'013'904'223;
    text += "word" + std::to_string((seed >> 16) % 500) + ' ';
  }
  return text;
}

void splitting(benchmark::State& state) {
  const std::string text = sample_text();
  for (auto _ : state) benchmark::DoNotOptimize(split_words(text));
}

void counting(benchmark::State& state) {
  const std::string text = sample_text();
  const std::vector<std::string_view> words = split_words(text);
  for (auto _ : state) benchmark::DoNotOptimize(count_words(words));
}

void distance(benchmark::State& state) {
  const std::string text = sample_text();
  const std::string a = text.substr(0, 200);
  const std::string b = text.substr(200, 200);
  for (auto _ : state) benchmark::DoNotOptimize(edit_distance(a, b));
}

}  // namespace

BENCHMARK(splitting)->Name("split_words");
BENCHMARK(counting)->Name("count_words");
BENCHMARK(distance)->Name("edit_distance");
BENCHMARK_MAIN();
