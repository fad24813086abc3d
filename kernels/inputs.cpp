#include "kernels/inputs.h"

#include <cstddef>
#include <random>

namespace perfsheriff::kernels {
namespace {

// Knuth's MMIX constants. The largest operand has 34 million elements, for which the Mersenne
// Twister would take longer than the measurement. Only the high bits are random enough to use.
using Generator =
    std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>;

std::vector<float> uniform(int size, std::uint64_t seed) {
  Generator next(seed);
  std::vector<float> values(static_cast<std::size_t>(size));
  for (float& value : values) value = static_cast<float>(next() >> 40) * 0x1p-23F - 1;
  return values;
}

}  // namespace

std::vector<float> first_operand(int size) { return uniform(size, 1); }

std::vector<float> second_operand(int size) { return uniform(size, 2); }

std::vector<int> scatter_index(const ScatterShape& shape) {
  Generator next(3);
  std::vector<int> index(static_cast<std::size_t>(shape.in_rows));
  for (int& row : index) row = static_cast<int>(next() >> 33) % shape.out_rows;
  return index;
}

}  // namespace perfsheriff::kernels
