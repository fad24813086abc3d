#include "kernels/cpu/simd.h"

#ifdef __x86_64__
#include <cstddef>

#include <cpuid.h>
#endif

namespace perfsheriff::kernels::cpu {

#ifdef __x86_64__
void fill_by_string_store(float* values, int count, float value) {
  auto left = static_cast<std::size_t>(count);
  asm volatile("rep stosl" : "+D"(values), "+c"(left) : "a"(value) : "memory");
}
#endif

std::vector<const Simd*> usable_simd() {
  std::vector<const Simd*> usable{&kScalar, &kPortable};
#ifdef __x86_64__
  // __builtin_cpu_supports also checks that the system saves the registers. Before Clang 19 it does
  // not know F16C, so read that from CPUID.
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (features & bit_F16C)) {
    usable.push_back(&kAvx2);
  }
  if (__builtin_cpu_supports("avx512f")) usable.push_back(&kAvx512);
#endif
  return usable;
}

}  // namespace perfsheriff::kernels::cpu
