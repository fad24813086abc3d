#include "bot/analysis/bisect/matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace perfsheriff::bisection {
namespace {

// Rounding can take a pivot of a nearly singular matrix to zero or below.
constexpr double kMinPivot = 1e-12;

}  // namespace

void Matrix::reset(std::size_t size) {
  rows_ = columns_ = size;
  cells_.assign(size * size, 0.0);
}

// Gauss-Jordan elimination, which needs no pivoting on such a matrix.
double Matrix::invert() {
  LogProduct determinant;
  for (std::size_t step = 0; step < rows_; ++step) {
    const std::span<double> lead = row(step);
    const double pivot = std::max(lead[step], kMinPivot);
    determinant.multiply(pivot);
    lead[step] = 1;
    for (double& cell : lead) cell *= 1 / pivot;
    for (std::size_t other = 0; other < rows_; ++other) {
      const std::span<double> target = row(other);
      const double factor = target[step];
      if (other == step || factor == 0) continue;
      target[step] = 0;
      blend(target, 1, lead.data(), -factor);
    }
  }
  return determinant.log();
}

std::vector<double> Matrix::times(std::span<const double> vector) const {
  std::vector<double> product(rows_);
  for (std::size_t index = 0; index < rows_; ++index) product[index] = dot(row(index), vector);
  return product;
}

double dot(std::span<const double> left, std::span<const double> right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

}  // namespace perfsheriff::bisection
