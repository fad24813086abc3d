// The size of each operator's problem, and where its elements lie. Matrices are row-major, and
// images have their channels last (NHWC), so that neighbouring lanes and neighbouring GPU threads
// touch neighbouring memory. Indices are `int`, since a GPU divides 64-bit integers slowly: no
// array may hold 2^31 elements.
#pragma once

#include "kernels/common/arithmetic.h"

namespace perfsheriff::kernels {

struct Pixel {
  int image;
  int y;
  int x;
};

struct Images {
  int count;
  int height;
  int width;
  int channels;

  PERFSHERIFF_HOST_DEVICE int pixels() const { return count * height * width; }
  PERFSHERIFF_HOST_DEVICE int size() const { return pixels() * channels; }
  PERFSHERIFF_HOST_DEVICE int number(Pixel at) const {
    return (at.image * height + at.y) * width + at.x;
  }
};

// c[m, n] = a[m, k] × b[k, n]
struct GemmShape {
  int m;
  int n;
  int k;
};

// out[index[i], :] += in[i, :], on an `out` of zeros.
struct ScatterShape {
  int in_rows;
  int out_rows;
  int width;

  PERFSHERIFF_HOST_DEVICE int in_size() const { return in_rows * width; }
  PERFSHERIFF_HOST_DEVICE int out_size() const { return out_rows * width; }
};

// Bilinear, with pixel centres at half-integers (PyTorch's align_corners=False).
struct UpsampleShape {
  Images in;
  int out_height;
  int out_width;

  PERFSHERIFF_HOST_DEVICE Images out() const {
    return {in.count, out_height, out_width, in.channels};
  }
};

// A square convolution, whose weights are [out_channels, kernel, kernel, in.channels].
struct ConvShape {
  Images in;
  int out_channels;
  int kernel;
  int stride;
  int padding;

  PERFSHERIFF_HOST_DEVICE Images out() const {
    const int margin = 2 * padding - kernel;
    return {in.count, (in.height + margin) / stride + 1, (in.width + margin) / stride + 1,
            out_channels};
  }
  // The output's gradient times the weights gives a patch of the input for each output pixel.
  PERFSHERIFF_HOST_DEVICE GemmShape patches() const {
    return {out().pixels(), kernel * kernel * in.channels, out_channels};
  }
  int weights() const { return patches().k * patches().n; }
};

}  // namespace perfsheriff::kernels
