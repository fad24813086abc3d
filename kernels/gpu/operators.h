// The GPU's operators: their arrays, and the launches that they are made of. They are written over
// a `Device` so that the tests can run all of this, thread by thread, where there is no GPU.
// cuda/ has the real one. A Device gives:
//
//   Array<T>                  as cpu::Array
//   timed(out, work)          as cpu::timed
//   for_each(count, thread)   launches one of threads.h
//   for_each_block(program)   launches a program such as TiledGemm
//   zero(array)
//   sorter(keys, values, sorted_keys, sorted_values, limit)
//                             a function that does a stable sort of keys in [0, limit)
#pragma once

#include <numeric>
#include <vector>

#include "kernels/common/terms.h"
#include "kernels/gpu/threads.h"
#include "kernels/gpu/tiled_gemm.h"
#include "kernels/inputs.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels::gpu {

template <class Device>
class Operators {
 public:
  static Kernel upsample_forward(UpsampleShape shape, Precision precision) {
    return with_type(precision, [&](auto type) {
      using T = decltype(type);
      const Array<T> in(first_operand(shape.in.size()));
      const Array<T> out(shape.out().size());
      return Device::timed(out, [=] { gather(UpsampleTerms{shape}, shape.in.channels, in, out); });
    });
  }

  static Kernel upsample_backward(UpsampleShape shape, Precision precision, Summation summation) {
    return with_type(precision, [&](auto type) {
      using T = decltype(type);
      const int width = shape.in.channels;
      const Array<T> in(first_operand(shape.out().size()));
      const Array<T> out(shape.in.size());
      if (summation == Summation::atomic) {
        return atomically(
            out, [=](const Array<float>& sums) { scatter(UpsampleTerms{shape}, width, in, sums); });
      }
      return Device::timed(out, [=] { gather(UpsampleGradientTerms{shape}, width, in, out); });
    });
  }

  static Kernel scatter_add(ScatterShape shape, Precision precision, Summation summation) {
    const Array<int> index(scatter_index(shape));
    return with_type(precision, [&](auto type) {
      using T = decltype(type);
      const Array<T> in(first_operand(shape.in_size()));
      const Array<T> out(shape.out_size());
      if (summation == Summation::deterministic) return sorted_scatter_add(shape, index, in, out);
      return atomically(out, [=](const Array<float>& sums) {
        scatter(IndexTerms{index.data()}, shape.width, in, sums);
      });
    });
  }

  static Kernel conv_backward_data(ConvShape shape) {
    const Array<float> out_gradient(first_operand(shape.out().size()));
    const Array<float> weights(second_operand(shape.weights()));
    const Array<float> patches(shape.patches().m * shape.patches().n);
    const Array<float> in_gradient(shape.in.size());
    return Device::timed(in_gradient, [=] {
      Device::for_each_block(
          TiledGemm{shape.patches(), out_gradient.data(), weights.data(), patches.data()});
      gather(ConvPatchTerms{shape}, shape.in.channels, patches, in_gradient);
    });
  }

  static Kernel gemm(GemmShape shape) {
    const Array<float> a(first_operand(shape.m * shape.k));
    const Array<float> b(second_operand(shape.k * shape.n));
    const Array<float> c(shape.m * shape.n);
    return Device::timed(
        c, [=] { Device::for_each_block(TiledGemm{shape, a.data(), b.data(), c.data()}); });
  }

  static Kernel fill(int size) {
    const Array<float> out(size);
    return Device::timed(out, [=] {
      Device::for_each(divide_up(size, Fill::kGroup), Fill{out.data(), size, kFillValue});
    });
  }

 private:
  template <class T>
  using Array = typename Device::template Array<T>;

  template <class Terms, template <class> class Of, class T>
  static void gather(Terms terms, int width, const Of<T>& in, const Of<T>& out) {
    Device::for_each(out.size(), Gather<T, Terms>{terms, width, in.data(), out.data()});
  }

  template <class Terms, template <class> class Of, class T>
  static void scatter(Terms terms, int width, const Of<T>& in, const Array<float>& sums) {
    Device::zero(sums);
    Device::for_each(in.size(), Scatter<T, Terms>{terms, width, in.data(), sums.data()});
  }

  // Half-precision atomics would round after each term, so the sums are accumulated in float.
  template <class AddUp>
  static Kernel atomically(const Array<float>& out, const AddUp& add_up) {
    return Device::timed(out, [=] { add_up(out); });
  }

  template <class AddUp>
  static Kernel atomically(const Array<Half>& out, const AddUp& add_up) {
    const Array<float> sums(out.size());
    return Device::timed(out, [=] {
      add_up(sums);
      Device::for_each(out.size(), NarrowToHalf{sums.data(), out.data()});
    });
  }

  template <class Values>
  static Kernel sorted_scatter_add(ScatterShape shape, const Array<int>& index, const Values& in,
                                   const Values& out) {
    std::vector<int> rows(static_cast<std::size_t>(shape.in_rows));
    std::iota(rows.begin(), rows.end(), 0);
    const Array<int> targets(shape.in_rows);
    const Array<int> sources(shape.in_rows);
    const auto sort = Device::sorter(index, Array<int>(rows), targets, sources, shape.out_rows);
    return Device::timed(out, [=] {
      sort();
      gather(SortedIndexTerms{targets.data(), sources.data(), shape.in_rows}, shape.width, in, out);
    });
  }
};

}  // namespace perfsheriff::kernels::gpu
