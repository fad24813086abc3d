// Computes the row sums of common/terms.h on the CPU.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "kernels/cpu/array.h"
#include "kernels/cpu/simd.h"

namespace perfsheriff::kernels::cpu {

// Computes each row of `out` as the sum of its terms of `in`. One thread computes a whole row, so
// the order of the sum is deterministic.
template <class T, class Terms>
void gather_rows(const Simd& simd, Terms terms, int width, const Array<T>& in,
                 const Array<T>& out) {
  const int rows = out.size() / width;
#pragma omp parallel firstprivate(terms)
  {
    std::vector<WeightedRow<T>> found;
#pragma omp for schedule(static)
    for (int row = 0; row < rows; ++row) {
      found.clear();
      terms(row, [&](int source, float weight) {
        // Assign field by field. Copying a whole struct would go through the stack, and stall.
        WeightedRow<T>& term = found.emplace_back();
        term.values = in.data() + source * width;
        term.weight = weight;
      });
      const int count = static_cast<int>(found.size());
      if constexpr (std::is_same_v<T, Half>) {
        simd.sum_half_rows(found.data(), count, width, out.data() + row * width);
      } else {
        simd.sum_float_rows(found.data(), count, width, out.data() + row * width);
      }
    }
  }
}

// The transpose of gather_rows: adds each row of `in` to its terms' rows of `sums`, in any order.
template <class T, class Terms>
void scatter_rows(Terms terms, int width, const Array<T>& in, const Array<float>& sums) {
  const int rows = in.size() / width;
  std::fill_n(sums.data(), sums.size(), 0.0F);
#pragma omp parallel for schedule(static)
  for (int row = 0; row < rows; ++row) {
    const T* from = in.data() + row * width;
    terms(row, [&](int target, float weight) {
      float* to = sums.data() + target * width;
      for (int i = 0; i < width; ++i) atomic_add(to + i, weight * widen(from[i]));
    });
  }
}

// Makes a kernel in which `add_up` fills a float array, which is then rounded to T.
template <class T, class AddUp>
Kernel summed_in_float(const Simd& simd, int size, const AddUp& add_up) {
  const Array<float> sums(size);
  if constexpr (std::is_same_v<T, Half>) {
    const Array<Half> out(size);
    return timed(out, [=] {
      add_up(sums);
      simd.narrow_to_half(sums.data(), size, out.data());
    });
  } else {
    return timed(sums, [=] { add_up(sums); });
  }
}

}  // namespace perfsheriff::kernels::cpu
