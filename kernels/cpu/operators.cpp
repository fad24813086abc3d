#include "kernels/cpu/operators.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <type_traits>
#include <vector>

#include "kernels/common/terms.h"
#include "kernels/cpu/runtime.h"

namespace perfsheriff::kernels::cpu {
namespace {

// Most operators are sums of rows, which common/terms.h defines.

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

// Matrix multiplication. Each thread computes whole blocks of `c` and packs its own part of `b`, so
// none waits for another.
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

// An array of this many floats (32 MiB) would not stay in the cache, so reading its lines before
// overwriting them would only double the traffic.
constexpr int kStreamingSize = 8 << 20;
constexpr int kFloatsInLine = 16;

// Gives each thread one range of whole cache lines.
template <class Write>
void write_in_parallel(float* values, int size, const Write& write) {
#pragma omp parallel
  {
    const int share = divide_up(size, omp_get_num_threads() * kFloatsInLine) * kFloatsInLine;
    const int first = share * omp_get_thread_num();
    if (first < size) write(values + first, std::min(share, size - first));
  }
}

template <class Write>
Kernel fill_by(int size, Memory memory, Write write) {
  if (memory == Memory::reused) {
    const Array<float> out(size);
    return timed(out, [=] { write_in_parallel(out.data(), size, write); });
  }
  const auto latest = std::make_shared<std::shared_ptr<void>>();
  const auto values = [latest] { return static_cast<float*>(latest->get()); };
  return {.run =
              [=] {
                *latest =
                    map_pages(static_cast<std::size_t>(size) * sizeof(float), Pages::ordinary);
                return time_of([&] { write_in_parallel(values(), size, write); });
              },
          .output = [=] { return std::vector<float>(values(), values() + size); }};
}

}  // namespace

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

Kernel fill(const Simd& simd, int size, Memory memory) {
  // The system has just zeroed a fresh page, which leaves it in the cache.
  const bool streaming = memory == Memory::reused && size >= kStreamingSize;
  const auto write = streaming ? simd.fill_streaming : simd.fill;
  return fill_by(size, memory, [=](float* values, int count) { write(values, count, kFillValue); });
}

Kernel fill_by_memset(int size, Memory memory) {
  return fill_by(size, memory, [](float* values, int count) {
    std::memset(values, kFillByte, static_cast<std::size_t>(count) * sizeof(float));
  });
}

}  // namespace perfsheriff::kernels::cpu
