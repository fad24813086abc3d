#include "tests/kernels/reference.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "kernels/inputs.h"

namespace perfsheriff::kernels::reference {
namespace {

// A row-major array of four dimensions.
struct Layout {
  int a, b, c, d;

  int size() const { return a * b * c * d; }
  std::size_t operator()(int i, int j, int k, int l) const {
    const int index = ((i * b + j) * c + k) * d + l;
    return static_cast<std::size_t>(index);
  }
  void each(const std::function<void(int, int, int, int)>& visit) const {
    for (int i = 0; i < a; ++i) {
      for (int j = 0; j < b; ++j) {
        for (int k = 0; k < c; ++k) {
          for (int l = 0; l < d; ++l) visit(i, j, k, l);
        }
      }
    }
  }
};

std::vector<double> zeros(const Layout& layout) {
  return std::vector<double>(static_cast<std::size_t>(layout.size()));
}

// The tent around an output pixel's centre, which stops at the outermost input centres.
double tent(int out, int out_size, int in, int in_size) {
  const double centre = std::clamp((out + 0.5) * in_size / out_size - 0.5, 0.0, in_size - 1.0);
  return std::max(0.0, 1 - std::abs(centre - in));
}

enum class Pass { forward, backward };

std::vector<double> upsample(const UpsampleShape& shape, Pass pass) {
  const Layout in{shape.in.count, shape.in.height, shape.in.width, shape.in.channels};
  const Layout out{in.a, shape.out_height, shape.out_width, in.d};
  const bool forward = pass == Pass::forward;
  const std::vector<float> operand = first_operand((forward ? in : out).size());
  std::vector<double> result = zeros(forward ? out : in);
  Layout{out.b, out.c, in.b, in.c}.each([&](int out_y, int out_x, int y, int x) {
    const double weight = tent(out_y, out.b, y, in.b) * tent(out_x, out.c, x, in.c);
    if (weight == 0) return;
    Layout{in.a, in.d, 1, 1}.each([&](int image, int channel, int, int) {
      const std::size_t i = in(image, y, x, channel);
      const std::size_t o = out(image, out_y, out_x, channel);
      result[forward ? o : i] += weight * operand[forward ? i : o];
    });
  });
  return result;
}

}  // namespace

std::vector<double> upsample_forward(const UpsampleShape& shape) {
  return upsample(shape, Pass::forward);
}

std::vector<double> upsample_backward(const UpsampleShape& shape) {
  return upsample(shape, Pass::backward);
}

std::vector<double> scatter_add(const ScatterShape& shape) {
  const Layout in{1, 1, shape.in_rows, shape.width};
  const Layout out{1, 1, shape.out_rows, shape.width};
  const std::vector<int> index = scatter_index(shape);
  const std::vector<float> values = first_operand(in.size());
  std::vector<double> sums = zeros(out);
  in.each([&](int, int, int row, int column) {
    sums[out(0, 0, index[static_cast<std::size_t>(row)], column)] += values[in(0, 0, row, column)];
  });
  return sums;
}

std::vector<double> conv_backward_data(const ConvShape& shape) {
  const auto positions = [&](int size) {
    int count = 0;
    while (count * shape.stride + shape.kernel <= size + 2 * shape.padding) ++count;
    return count;
  };
  const Layout in{shape.in.count, shape.in.height, shape.in.width, shape.in.channels};
  const Layout out{in.a, positions(in.b), positions(in.c), shape.out_channels};
  const Layout filter{out.d, shape.kernel, shape.kernel, in.d};
  const std::vector<float> gradient = first_operand(out.size());
  const std::vector<float> weights = second_operand(filter.size());
  std::vector<double> result = zeros(in);
  out.each([&](int image, int p, int q, int k) {
    Layout{1, filter.b, filter.c, filter.d}.each([&](int, int r, int s, int c) {
      const int y = p * shape.stride - shape.padding + r;
      const int x = q * shape.stride - shape.padding + s;
      if (y < 0 || y >= in.b || x < 0 || x >= in.c) return;
      result[in(image, y, x, c)] +=
          double{gradient[out(image, p, q, k)]} * weights[filter(k, r, s, c)];
    });
  });
  return result;
}

std::vector<double> gemm(const GemmShape& shape) {
  const Layout a{1, 1, shape.m, shape.k};
  const Layout b{1, 1, shape.k, shape.n};
  const Layout c{1, 1, shape.m, shape.n};
  const std::vector<float> left = first_operand(a.size());
  const std::vector<float> right = second_operand(b.size());
  std::vector<double> product = zeros(c);
  Layout{1, shape.m, shape.k, shape.n}.each([&](int, int i, int p, int j) {
    product[c(0, 0, i, j)] += double{left[a(0, 0, i, p)]} * right[b(0, 0, p, j)];
  });
  return product;
}

double error(const std::vector<float>& actual, const std::vector<double>& expected) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return kWrong;
  double worst = 0;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(actual[i] - expected[i]);
    if (std::isnan(difference)) return kWrong;
    worst = std::max(worst, difference);
    largest = std::max(largest, std::abs(expected[i]));
  }
  return worst / largest;
}

}  // namespace perfsheriff::kernels::reference
