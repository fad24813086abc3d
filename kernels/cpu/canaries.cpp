#include "kernels/cpu/canaries.h"

#include <cstdint>

#include "kernels/cpu/runtime.h"

namespace perfsheriff::kernels::cpu {

Kernel compute_canary(const Simd& simd, int steps) {
  const Array<float> counts(omp_get_max_threads());
  return timed(counts, [=] {
#pragma omp parallel for schedule(static)
    for (int thread = 0; thread < counts.size(); ++thread) {
      counts.data()[thread] = simd.multiply_add(steps, 1);
    }
  });
}

Kernel bandwidth_canary(const Simd& simd, int blocks) {
  const auto memory =
      map_pages(static_cast<std::size_t>(blocks) * kFloatsInBlock * sizeof(float), Pages::huge);
  const auto block = [memory](int b) {
    return static_cast<float*>(memory.get()) + b * kFloatsInBlock;
  };
  // The thread that will read a page touches it first, which puts it on that thread's NUMA node.
#pragma omp parallel for schedule(static)
  for (int b = 0; b < blocks; ++b) simd.fill(block(b), kFloatsInBlock, static_cast<float>(b + 1));

  const Array<float> sums(blocks);
  return timed(sums, [=] {
#pragma omp parallel for schedule(static)
    for (int b = 0; b < blocks; ++b) sums.data()[b] = simd.sum(block(b), kFloatsInBlock);
  });
}

Kernel latency_canary(int lines, int loads) {
  struct alignas(64) Line {
    const Line* next;
  };
  const auto count = static_cast<std::uint32_t>(lines);
  const auto memory = map_pages(count * sizeof(Line), Pages::huge);
  const auto line = [memory](std::uint32_t i) { return static_cast<Line*>(memory.get()) + i; };
  // A linear congruential generator of full period visits every line, in strides that no prefetcher
  // follows. Unlike a shuffle, it can be written in address order, which takes a few milliseconds.
  for (std::uint32_t i = 0; i < count; ++i) {
    line(i)->next = line((i * 1664525 + 1013904223) & (count - 1));
  }

  const auto position = std::make_shared<const Line*>(line(0));
  const auto chase = [=] {
    const Line* at = *position;
    for (int i = 0; i < loads; ++i) at = at->next;
    *position = at;
  };
  return {.run = [=] { return time_of(chase); },
          .output = [=] { return std::vector{static_cast<float>(*position - line(0))}; }};
}

}  // namespace perfsheriff::kernels::cpu
