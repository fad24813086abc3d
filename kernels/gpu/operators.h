// The GPU's operators: their arrays, and the launches that they are made of. They are written over
// a `Device` so that the tests can run all of this, thread by thread, where there is no GPU.
// cuda/ has the real one. A Device gives:
//
//   Array<T>                  as cpu::Array
//   timed(out, work)          as cpu::timed
//   for_each(count, thread)   launches one of threads.h
//   for_each_block(program)   launches a program such as TiledGemm
//   has_wide_atomics()        whether one atomic instruction can add four floats
//   zero(array)
//   sorter(keys, values, sorted_keys, sorted_values, limit)
//                             a function that does a stable sort of keys in [0, limit)
#pragma once

#include <functional>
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
      return with_pack<T>(shape.in.channels, [&]<class P>(P) {
        return Device::timed(out, [=] {
          const UpsampleForward<P> thread{{shape}, packs<P>(in), packs<P>(out)};
          Device::for_each(thread.count(), thread);
        });
      });
    });
  }

  static Kernel upsample_backward(UpsampleShape shape, Precision precision, Summation summation) {
    return with_type(precision, [&](auto type) {
      using T = decltype(type);
      const int width = shape.in.channels;
      const Array<T> in(first_operand(shape.out().size()));
      const Array<T> out(shape.in.size());
      if (summation == Summation::atomic) {
        return Device::timed(out, scatterer(UpsampleTerms{shape}, width, in, out));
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
      const Launches scatter = scatterer(IndexTerms{index.data()}, shape.width, in, out);
      return Device::timed(out, [scatter, index] { scatter(); });  // Keeps `index` alive.
    });
  }

  static Kernel conv_backward_data(ConvShape shape) {
    const Array<float> out_gradient(first_operand(shape.out().size()));
    const Array<float> weights(second_operand(shape.weights()));
    const Array<float> patches(shape.patches().m * shape.patches().n);
    const Array<float> in_gradient(shape.in.size());
    return Device::timed(in_gradient, [=] {
      multiply(shape.patches(), out_gradient.data(), weights.data(), patches.data());
      gather(ConvPatchTerms{shape}, shape.in.channels, patches, in_gradient);
    });
  }

  static Kernel gemm(GemmShape shape) {
    const Array<float> a(first_operand(shape.m * shape.k));
    const Array<float> b(second_operand(shape.k * shape.n));
    const Array<float> c(shape.m * shape.n);
    return Device::timed(c, [=] { multiply(shape, a.data(), b.data(), c.data()); });
  }

  static Kernel fill(int size) {
    const Array<float> out(size);
    return Device::timed(out, [=] {
      using Wide = WidePack<float>;
      using Single = Pack<float, 1>;
      const int tail = size % Wide::kSize;
      if (size > tail) {
        Device::for_each(size / Wide::kSize, Fill<Wide>{packs<Wide>(out), kFillValue});
      }
      if (tail > 0) {
        Device::for_each(tail, Fill<Single>{packs<Single>(out) + (size - tail), kFillValue});
      }
    });
  }

 private:
  template <class T>
  using Array = typename Device::template Array<T>;
  using Launches = std::function<void()>;

  template <class P, class Values>
  static P* packs(const Values& array) {
    return reinterpret_cast<P*>(array.data());
  }

  // Calls `use` with a value of the pack type for rows of `width` values. A 16-byte access must be
  // aligned, so rows that do not all start at a multiple of 16 bytes go one value at a time.
  template <class T, class Use>
  static auto with_pack(int width, const Use& use) {
    return width % WidePack<T>::kSize == 0 ? use(WidePack<T>{}) : use(Pack<T, 1>{});
  }

  template <class Terms, template <class> class Of, class T>
  static void gather(const Terms& terms, int width, const Of<T>& in, const Of<T>& out) {
    with_pack<T>(width, [&]<class P>(P) {
      const Divisor in_row(width / P::kSize);
      Device::for_each(out.size() / P::kSize,
                       Gather<P, Terms>{terms, in_row, packs<P>(in), packs<P>(out)});
    });
  }

  // Returns the launches that add each row of `in` to its terms' rows of `out`, atomically.
  template <class Terms, template <class> class Of, class T>
  static Launches scatterer(const Terms& terms, int width, const Of<T>& in, const Of<T>& out) {
    const auto make = [&]<class P>(P) { return scatter_packs<P>(terms, width, in, out); };
    // A warp's 4-byte atomics coalesce only if each thread has one value.
    return Device::has_wide_atomics() ? with_pack<T>(width, make) : make(Pack<T, 1>{});
  }

  template <class P, class Terms>
  static Launches scatter_packs(const Terms& terms, int width, const Array<float>& in,
                                const Array<float>& out) {
    return [=] { add_atomically<P>(terms, width, in, out); };
  }

  // Half-precision atomics would round after each term, so the sums are accumulated in float.
  template <class P, class Terms>
  static Launches scatter_packs(const Terms& terms, int width, const Array<Half>& in,
                                const Array<Half>& out) {
    const Array<float> sums(out.size());
    return [=] {
      const AtomicSums<P> added = add_atomically<P>(terms, width, in, sums);
      Device::for_each(added.count, RoundSums<P>{added, packs<P>(out)});
    };
  }

  template <class P, class Terms, class Values>
  static AtomicSums<P> add_atomically(const Terms& terms, int width, const Values& in,
                                      const Array<float>& out) {
    const AtomicSums<P> sums{packs<typename AtomicSums<P>::Part>(out), out.size() / P::kSize};
    Device::zero(out);
    Device::for_each(in.size() / P::kSize,
                     Scatter<P, Terms>{terms, Divisor(width / P::kSize), packs<P>(in), sums});
    return sums;
  }

  template <class Values>
  static Kernel sorted_scatter_add(ScatterShape shape, const Array<int>& index, const Values& in,
                                   const Values& out) {
    std::vector<int> rows(static_cast<std::size_t>(shape.in_rows));
    std::iota(rows.begin(), rows.end(), 0);
    const Array<int> targets(shape.in_rows);
    const Array<int> sources(shape.in_rows);
    const Array<int> starts(shape.out_rows + 1);
    const auto sort = Device::sorter(index, Array<int>(rows), targets, sources, shape.out_rows);
    return Device::timed(out, [=] {
      sort();
      Device::for_each(shape.in_rows + 1, FindStarts{shape, targets.data(), starts.data()});
      gather(SortedIndexTerms{starts.data(), sources.data()}, shape.width, in, out);
    });
  }

  // Tiles of 128 rows need the fewest loads, but would be half empty in the smaller convolution.
  static void multiply(GemmShape shape, const float* a, const float* b, float* c) {
    if (shape.n % 4 != 0 || shape.k % 4 != 0) {
      Device::for_each_block(TiledGemm<Pack<float, 1>, 64>{shape, a, b, c});
    } else if (shape.m <= 64) {
      Device::for_each_block(TiledGemm<WidePack<float>, 64>{shape, a, b, c});
    } else {
      Device::for_each_block(TiledGemm<WidePack<float>, 128>{shape, a, b, c});
    }
  }
};

}  // namespace perfsheriff::kernels::gpu
