// The bodies of the GPU kernels whose threads are independent. Each is called once for every index
// below some count, in no particular order. P is the Pack in which a kernel moves its values.
#pragma once

#include "kernels/common/terms.h"
#include "kernels/gpu/pack.h"

namespace perfsheriff::kernels::gpu {

// One thread for each pack of `out`, which sums its terms (common/terms.h) of `in`.
template <class P, class Terms>
struct Gather {
  Terms terms;
  Divisor packs_in_row;
  const P* in;
  P* out;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const {
    const Divisor::Result place = packs_in_row.divide(i);
    Sum<P> sum;
    terms(place.quotient, [&](int row, float weight) {
      sum.add(in[row * packs_in_row.value() + place.remainder], weight);
    });
    out[i] = sum.rounded();
  }
};

// A Gather of UpsampleTerms in which a thread makes one pack of kLines pixels below each other.
// They share their horizontal arithmetic, and most of their loads hit in L1.
template <class P>
struct UpsampleForward {
  static constexpr int kLines = 4;

  UpsampleTerms terms;
  const P* in;
  P* out;
  int bands = divide_up(terms.shape.out_height, kLines);
  PixelFinder find_band{bands, terms.shape.out_width};
  Divisor packs_in_row{terms.shape.in.channels / P::kSize};

  int count() const {
    return terms.shape.in.count * bands * terms.shape.out_width * packs_in_row.value();
  }

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const {
    const Divisor::Result place = packs_in_row.divide(i);
    const auto index = [&](int row) { return row * packs_in_row.value() + place.remainder; };
    const Pixel band = find_band(place.quotient);
    const Images images = terms.shape.out();
    // All loads come before the first store, since the compiler cannot tell `in` from `out`.
    Sum<P> sums[kLines];
    PERFSHERIFF_UNROLL
    for (int line = 0; line < kLines; ++line) {
      terms.of({band.image, smaller(band.y * kLines + line, images.height - 1), band.x},
               [&](int row, float weight) { sums[line].add(in[index(row)], weight); });
    }
    PERFSHERIFF_UNROLL
    for (int line = 0; line < kLines; ++line) {
      const Pixel at{band.image, band.y * kLines + line, band.x};
      if (at.y < images.height) out[index(images.number(at))] = sums[line].rounded();
    }
  }
};

// One thread for each pack of `in`, which adds it to its terms' packs of `sums`.
template <class P, class Terms>
struct Scatter {
  Terms terms;
  Divisor packs_in_row;
  const P* in;
  AtomicSums<P> sums;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const {
    const Divisor::Result place = packs_in_row.divide(i);
    const P pack = in[i];
    terms(place.quotient, [&](int row, float weight) {
      sums.add(row * packs_in_row.value() + place.remainder, pack, weight);
    });
  }
};

template <class P>
struct RoundSums {
  AtomicSums<P> sums;
  P* out;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const { out[i] = sums.read(i).rounded(); }
};

// Makes the `starts` of SortedIndexTerms. There is one thread for each of the sorted `targets`, and
// one for their end. It is the start of every output row after the previous target, up to its own.
struct FindStarts {
  ScatterShape shape;
  const int* targets;
  int* starts;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const {
    const int last = i < shape.in_rows ? targets[i] : shape.out_rows;
    for (int row = i == 0 ? 0 : targets[i - 1] + 1; row <= last; ++row) starts[row] = i;
  }
};

template <class P>
struct Fill {
  P* out;
  float value;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const {
    P pack;
    for (float& each : pack.values) each = value;
    out[i] = pack;
  }
};

}  // namespace perfsheriff::kernels::gpu
