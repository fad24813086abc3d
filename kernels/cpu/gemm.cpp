// Matrix multiplication, and the convolution that is built on it.

#include <algorithm>

#include "kernels/common/terms.h"
#include "kernels/cpu/openmp.h"
#include "kernels/cpu/operators.h"
#include "kernels/cpu/rows.h"

namespace perfsheriff::kernels::cpu {
namespace {

// Each thread computes whole blocks of `c` and packs its own part of `b`, so none waits for
// another.
class Multiplier {
 public:
  Multiplier(const Simd& simd, GemmShape shape)
      : simd_(simd),
        shape_(shape),
        threads_(omp_get_max_threads()),
        scratch_(threads_ * kScratch) {}

  void operator()(const float* a, const float* b, float* c) const {
    // Rows are split only when there are too few columns, since each split packs `b` again.
    const int columns =
        std::min(kBlockColumns, divide_up(shape_.n, threads_ * kWidestTile) * kWidestTile);
    const int splits = divide_up(threads_, divide_up(shape_.n, columns));
    const int rows = divide_up(shape_.m, splits);
#pragma omp parallel for collapse(2) schedule(static) num_threads(threads_)
    for (int column = 0; column < shape_.n; column += columns) {
      for (int row = 0; row < shape_.m; row += rows) {
        for (int depth = 0; depth < shape_.k; depth += kBlockDepth) {
          simd_.multiply_block({.a = a + row * shape_.k + depth,
                                .b = b + depth * shape_.n + column,
                                .c = c + row * shape_.n + column,
                                .m = std::min(rows, shape_.m - row),
                                .n = std::min(columns, shape_.n - column),
                                .k = std::min(kBlockDepth, shape_.k - depth),
                                .a_stride = shape_.k,
                                .bc_stride = shape_.n,
                                .accumulate = depth > 0,
                                .scratch = scratch_.data() + omp_get_thread_num() * kScratch});
        }
      }
    }
  }

 private:
  static constexpr int kScratch = kBlockDepth * kBlockColumns;

  Simd simd_;
  GemmShape shape_;
  int threads_;
  Array<float> scratch_;
};

}  // namespace

Kernel gemm(const Simd& simd, GemmShape shape) {
  const Array<float> a(first_operand(shape.m * shape.k));
  const Array<float> b(second_operand(shape.k * shape.n));
  const Array<float> c(shape.m * shape.n);
  return timed(c,
               [=, multiply = Multiplier(simd, shape)] { multiply(a.data(), b.data(), c.data()); });
}

Kernel conv_backward_data(const Simd& simd, ConvShape shape) {
  const Array<float> out_gradient(first_operand(shape.out().size()));
  const Array<float> weights(second_operand(shape.weights()));
  const Array<float> patches(shape.patches().m * shape.patches().n);
  const Array<float> in_gradient(shape.in.size());
  return timed(in_gradient, [=, multiply = Multiplier(simd, shape.patches())] {
    multiply(out_gradient.data(), weights.data(), patches.data());
    gather_rows(simd, ConvPatchTerms{shape}, shape.in.channels, patches, in_gradient);
  });
}

}  // namespace perfsheriff::kernels::cpu
