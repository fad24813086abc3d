// Most of our operators compute each row of their result (the channels of a pixel) as a weighted
// sum of rows of their input. The function objects here define those sums. Each calls `term(row,
// weight)` for every term of one result row, always in the same order. The CPU adds the terms a
// vector at a time, and the GPU gives each channel a thread.
#pragma once

#include "kernels/common/shapes.h"

namespace perfsheriff::kernels {

// The two input positions that an output position lies between, along one axis.
struct Between {
  int low;
  int high;
  float high_weight;

  PERFSHERIFF_HOST_DEVICE float weight_of(int in) const {
    return (in == low ? 1 - high_weight : 0) + (in == high ? high_weight : 0);
  }
};

// Positions are kept as integers over 2 × out_size. In floating point the forward and the backward
// pass could round differently, and disagree about which pixels touch.
struct BilinearAxis {
  int in_size;
  int out_size;

  PERFSHERIFF_HOST_DEVICE Between source(int out) const {
    const int unit = 2 * out_size;
    const int centre = (2 * out + 1) * in_size - out_size;
    const int position = centre < 0 ? 0 : centre;
    const int low = position / unit;
    return {low, low + 1 < in_size ? low + 1 : low,
            static_cast<float>(position % unit) / static_cast<float>(unit)};
  }

  // The first output position whose `low` is `in` or more; out_size if there is none.
  PERFSHERIFF_HOST_DEVICE int first_from(int in) const {
    if (in <= 0) return 0;
    const int out = divide_up((2 * in + 1) * out_size - in_size, 2 * in_size);
    return out < out_size ? out : out_size;
  }
};

// The input pixels that make up an output pixel.
struct UpsampleTerms {
  UpsampleShape shape;

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    const Pixel at = shape.out().pixel(row);
    const Between y = BilinearAxis{shape.in.height, shape.out_height}.source(at.y);
    const Between x = BilinearAxis{shape.in.width, shape.out_width}.source(at.x);
    term(shape.in.number({at.image, y.low, x.low}), (1 - y.high_weight) * (1 - x.high_weight));
    term(shape.in.number({at.image, y.low, x.high}), (1 - y.high_weight) * x.high_weight);
    term(shape.in.number({at.image, y.high, x.low}), y.high_weight * (1 - x.high_weight));
    term(shape.in.number({at.image, y.high, x.high}), y.high_weight * x.high_weight);
  }
};

// The output gradients that make up an input pixel's gradient: the transpose of UpsampleTerms.
struct UpsampleGradientTerms {
  UpsampleShape shape;

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    const Pixel at = shape.in.pixel(row);
    const BilinearAxis vertical{shape.in.height, shape.out_height};
    const BilinearAxis horizontal{shape.in.width, shape.out_width};
    const int bottom = vertical.first_from(at.y + 1);
    const int left = horizontal.first_from(at.x - 1);
    const int right = horizontal.first_from(at.x + 1);
    for (int y = vertical.first_from(at.y - 1); y < bottom; ++y) {
      const float weight = vertical.source(y).weight_of(at.y);
      for (int x = left; x < right; ++x) {
        term(shape.out().number({at.image, y, x}), weight * horizontal.source(x).weight_of(at.x));
      }
    }
  }
};

// The patch elements that make up an input pixel's gradient (col2im).
struct ConvPatchTerms {
  ConvShape shape;

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    const Pixel at = shape.in.pixel(row);
    const Images out = shape.out();
    const int y = at.y + shape.padding;
    const int x = at.x + shape.padding;
    for (int r = y % shape.stride; r < shape.kernel && r <= y; r += shape.stride) {
      for (int s = x % shape.stride; s < shape.kernel && s <= x; s += shape.stride) {
        const Pixel patch{at.image, (y - r) / shape.stride, (x - s) / shape.stride};
        if (patch.y >= out.height || patch.x >= out.width) continue;
        term((out.number(patch) * shape.kernel + r) * shape.kernel + s, 1.0F);
      }
    }
  }
};

// Row `row` of the input goes to row index[row] of the output.
struct IndexTerms {
  const int* index;

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    term(index[row], 1.0F);
  }
};

// The transpose of IndexTerms, from the pairs (index[i], i) after a stable sort.
struct SortedIndexTerms {
  const int* targets;
  const int* sources;
  int count;

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    int first = 0;
    for (int end = count; first < end;) {
      const int middle = first + (end - first) / 2;
      if (targets[middle] < row) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    for (int i = first; i < count && targets[i] == row; ++i) term(sources[i], 1.0F);
  }
};

}  // namespace perfsheriff::kernels
