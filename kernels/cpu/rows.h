// Runs the functions of common/terms.h on the CPU.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "kernels/cpu/array.h"
#include "kernels/cpu/simd.h"

namespace perfsheriff::kernels::cpu {

// Each row of `out` sums its terms of `in`. One thread owns it, so the order is fixed.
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
        // Field by field: a whole struct would pass through the stack and stall on the way.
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

// The transpose: each row of `in` adds itself to its terms' rows of `sums`, in any order.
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

// The kernel whose result is the float array that `add_up` is given, rounded to T.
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
