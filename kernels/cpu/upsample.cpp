#include "kernels/common/terms.h"
#include "kernels/cpu/operators.h"
#include "kernels/cpu/rows.h"

namespace perfsheriff::kernels::cpu {

Kernel upsample_forward(const Simd& simd, UpsampleShape shape, Precision precision) {
  return with_type(precision, [&]<class T>(T) {
    const Array<T> in(first_operand(shape.in.size()));
    const Array<T> out(shape.out().size());
    return timed(out, [=] { gather_rows(simd, UpsampleTerms{shape}, shape.in.channels, in, out); });
  });
}

Kernel upsample_backward(const Simd& simd, UpsampleShape shape, Precision precision,
                         Summation summation) {
  return with_type(precision, [&]<class T>(T) {
    const Array<T> out_gradient(first_operand(shape.out().size()));
    if (summation == Summation::atomic) {
      return summed_in_float<T>(simd, shape.in.size(), [=](const Array<float>& sums) {
        scatter_rows(UpsampleTerms{shape}, shape.in.channels, out_gradient, sums);
      });
    }
    const Array<T> in_gradient(shape.in.size());
    return timed(in_gradient, [=] {
      gather_rows(simd, UpsampleGradientTerms{shape}, shape.in.channels, out_gradient, in_gradient);
    });
  });
}

}  // namespace perfsheriff::kernels::cpu
