// Most of our operators compute each row of their result (the channels of a pixel) as a weighted
// sum of rows of their input. The function objects here define those sums. Each calls `term(row,
// weight)` for every term of one result row, always in the same order. The CPU adds the terms a
// vector at a time, and the GPU gives each thread a few channels.
#pragma once

#include "kernels/common/arithmetic.h"
#include "kernels/common/shapes.h"

namespace perfsheriff::kernels {

// Finds a pixel from its number: the inverse of Images::number.
class PixelFinder {
 public:
  PixelFinder(int height, int width) : height_(height), width_(width) {}

  PERFSHERIFF_HOST_DEVICE Pixel operator()(int number) const {
    const auto [line, x] = width_.divide(number);
    const auto [image, y] = height_.divide(line);
    return {image, y, x};
  }

 private:
  Divisor height_;
  Divisor width_;
};

// The two input positions that an output position lies between, along one axis.
struct Neighbours {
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
  Divisor twice_in{2 * in_size};
  Divisor twice_out{2 * out_size};
  float unit = 1 / static_cast<float>(2 * out_size);

  PERFSHERIFF_HOST_DEVICE Neighbours source(int out) const {
    const int centre = (2 * out + 1) * in_size - out_size;
    const auto [low, beyond] = twice_out.divide(centre < 0 ? 0 : centre);
    return {low, smaller(low + 1, in_size - 1), static_cast<float>(beyond) * unit};
  }

  // The first output position whose `low` is `in` or more; out_size if there is none.
  PERFSHERIFF_HOST_DEVICE int first_from(int in) const {
    if (in <= 0) return 0;
    return smaller(twice_in.divide((2 * in + 1) * out_size + in_size - 1).quotient, out_size);
  }
};

// The input pixels that make up an output pixel.
struct UpsampleTerms {
  UpsampleShape shape;
  BilinearAxis vertical{shape.in.height, shape.out_height};
  BilinearAxis horizontal{shape.in.width, shape.out_width};
  PixelFinder pixel{shape.out_height, shape.out_width};

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    of(pixel(row), term);
  }

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void of(Pixel at, Term term) const {
    const Neighbours y = vertical.source(at.y);
    const Neighbours x = horizontal.source(at.x);
    term(shape.in.number({at.image, y.low, x.low}), (1 - y.high_weight) * (1 - x.high_weight));
    term(shape.in.number({at.image, y.low, x.high}), (1 - y.high_weight) * x.high_weight);
    term(shape.in.number({at.image, y.high, x.low}), y.high_weight * (1 - x.high_weight));
    term(shape.in.number({at.image, y.high, x.high}), y.high_weight * x.high_weight);
  }
};

// The output gradients that make up an input pixel's gradient: the transpose of UpsampleTerms.
//
// They come in squares of kSide × kSide, whose loads a GPU can have in flight together. Where a
// square overhangs the pixels that matter, it repeats the last of them with a weight of zero.
struct UpsampleGradientTerms {
  static constexpr int kSide = 4;  // At twice the size, one square holds all of a pixel's terms.

  UpsampleShape shape;
  BilinearAxis vertical{shape.in.height, shape.out_height};
  BilinearAxis horizontal{shape.in.width, shape.out_width};
  PixelFinder pixel{shape.in.height, shape.in.width};

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    const Pixel at = pixel(row);
    const int bottom = vertical.first_from(at.y + 1);
    const int left = horizontal.first_from(at.x - 1);
    const int right = horizontal.first_from(at.x + 1);
    for (int y = vertical.first_from(at.y - 1); y < bottom; y += kSide) {
      const Side down = side(vertical, at.y, y, bottom);
      for (int x = left; x < right; x += kSide) {
        const Side across = side(horizontal, at.x, x, right);
        PERFSHERIFF_UNROLL
        for (int r = 0; r < kSide; ++r) {
          const int line = shape.out().number({at.image, down.out[r], 0});
          PERFSHERIFF_UNROLL
          for (int s = 0; s < kSide; ++s) {
            term(line + across.out[s], down.weight[r] * across.weight[s]);
          }
        }
      }
    }
  }

  // One side of a square: output positions, and the weight of one input position in each.
  struct Side {
    int out[kSide];
    float weight[kSide];
  };

  PERFSHERIFF_HOST_DEVICE static Side side(const BilinearAxis& axis, int in, int first, int end) {
    Side result{};
    PERFSHERIFF_UNROLL
    for (int i = 0; i < kSide; ++i) {
      result.out[i] = smaller(first + i, end - 1);
      const float weight = axis.source(result.out[i]).weight_of(in);
      result.weight[i] = first + i < end ? weight : 0;
    }
    return result;
  }
};

// The patch elements that make up an input pixel's gradient (col2im).
struct ConvPatchTerms {
  ConvShape shape;
  Images out = shape.out();
  Divisor stride{shape.stride};
  PixelFinder pixel{shape.in.height, shape.in.width};

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    const Pixel at = pixel(row);
    // The last patch that starts at or before the pixel, and the pixel's place in that patch.
    const auto [last_y, first_r] = stride.divide(at.y + shape.padding);
    const auto [last_x, first_s] = stride.divide(at.x + shape.padding);
    for (int y = last_y, r = first_r; y >= 0 && r < shape.kernel; --y, r += shape.stride) {
      for (int x = last_x, s = first_s; x >= 0 && s < shape.kernel; --x, s += shape.stride) {
        if (y >= out.height || x >= out.width) continue;
        term((out.number({at.image, y, x}) * shape.kernel + r) * shape.kernel + s, 1.0F);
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

// The transpose of IndexTerms. `sources` has the input rows after a stable sort by their index, and
// those of output row r lie from starts[r] up to starts[r + 1].
struct SortedIndexTerms {
  const int* starts;
  const int* sources;

  template <class Term>
  PERFSHERIFF_HOST_DEVICE void operator()(int row, Term term) const {
    const int end = starts[row + 1];
    for (int i = starts[row]; i < end; ++i) term(sources[i], 1.0F);
  }
};

}  // namespace perfsheriff::kernels
