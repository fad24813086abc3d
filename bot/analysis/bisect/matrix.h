// Small dense matrices. They have a row for each build: usually about ten, and never many more than
// a hundred.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace perfsheriff::bisection {

class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), cells_(rows * columns) {}

  std::size_t rows() const { return rows_; }
  double& operator()(std::size_t row, std::size_t column) {
    return cells_[row * columns_ + column];
  }
  double operator()(std::size_t row, std::size_t column) const {
    return cells_[row * columns_ + column];
  }
  std::span<double> row(std::size_t index) { return {&cells_[index * columns_], columns_}; }
  std::span<const double> row(std::size_t index) const {
    return {&cells_[index * columns_], columns_};
  }

  // Makes this a square matrix of zeros, reusing its memory.
  void reset(std::size_t size);
  // Inverts a symmetric, positive definite matrix in place. Returns the logarithm of the original
  // determinant.
  double invert();
  std::vector<double> times(std::span<const double> vector) const;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<double> cells_;
};

// The logarithm of a product of positive numbers. It is cheaper than summing their logarithms.
class LogProduct {
 public:
  void multiply(double factor) {
    constexpr double kFarFromOverflow = 1e100;
    product_ *= factor;
    if (product_ > kFarFromOverflow || product_ < 1 / kFarFromOverflow) {
      log_ += std::log(std::exchange(product_, 1));
    }
  }
  double log() const { return log_ + std::log(product_); }

 private:
  double product_ = 1;
  double log_ = 0;
};

// target = kept * target + taken * source. The loop handles two items at a time, and reads both
// before it stores either, because compilers vectorise that form at -O2.
inline void blend(std::span<double> target, double kept, const double* source, double taken) {
  double* cell = target.data();
  for (std::size_t pairs = target.size() / 2; pairs > 0; --pairs, cell += 2, source += 2) {
    const double first = kept * cell[0] + taken * source[0];
    const double second = kept * cell[1] + taken * source[1];
    cell[0] = first;
    cell[1] = second;
  }
  if (target.size() % 2 == 1) *cell = kept * *cell + taken * *source;
}

double dot(std::span<const double> left, std::span<const double> right);

constexpr double square(double value) { return value * value; }

}  // namespace perfsheriff::bisection
