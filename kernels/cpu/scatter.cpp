#include <numeric>

#include "kernels/common/terms.h"
#include "kernels/cpu/operators.h"
#include "kernels/cpu/rows.h"

namespace perfsheriff::kernels::cpu {
namespace {

// A counting sort, which is stable. Output row r sums sources[starts[r]] up to starts[r + 1].
void sort_by_target(const Array<int>& index, const Array<int>& starts, const Array<int>& sources) {
  int* const start = starts.data();
  std::fill_n(start, starts.size(), 0);
  for (int row = 0; row < index.size(); ++row) ++start[index.data()[row]];
  std::partial_sum(start, start + starts.size(), start);
  for (int row = index.size() - 1; row >= 0; --row) {
    sources.data()[--start[index.data()[row]]] = row;
  }
}

}  // namespace

Kernel scatter_add(const Simd& simd, ScatterShape shape, Precision precision, Summation summation) {
  const Array<int> index(scatter_index(shape));
  return with_type(precision, [&]<class T>(T) {
    const Array<T> in(first_operand(shape.in_size()));
    if (summation == Summation::atomic) {
      return summed_in_float<T>(simd, shape.out_size(), [=](const Array<float>& sums) {
        scatter_rows(IndexTerms{index.data()}, shape.width, in, sums);
      });
    }
    const Array<int> starts(shape.out_rows + 1);
    const Array<int> sources(shape.in_rows);
    const Array<T> out(shape.out_size());
    return timed(out, [=] {
      sort_by_target(index, starts, sources);
      const auto terms = [start = starts.data(), source = sources.data()](int row, auto term) {
        for (int i = start[row]; i < start[row + 1]; ++i) term(source[i], 1.0F);
      };
      gather_rows(simd, terms, shape.width, in, out);
    });
  });
}

}  // namespace perfsheriff::kernels::cpu
