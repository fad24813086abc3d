// Division by a number that is known before a kernel starts. A GPU has no instruction that divides
// integers, and takes about twenty in its place. This takes three: it multiplies by a reciprocal
// that is rounded up (Granlund and Montgomery, 1994). It is exact for every `int` from 0 up.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/common/host_device.h"

namespace perfsheriff::kernels {

class Divisor {
 public:
  struct Result {
    int quotient;
    int remainder;
  };

  // `value` must be positive.
  explicit Divisor(int value)
      : value_(value),
        shift_(static_cast<int>(std::bit_width(static_cast<unsigned>(value - 1)))),
        // The reciprocal has 33 bits. The cast drops the highest, and divide() adds it back.
        multiplier_(static_cast<std::uint32_t>(
            (std::uint64_t{1} << (32 + shift_)) / static_cast<unsigned>(value) + 1)) {}

  PERFSHERIFF_HOST_DEVICE int value() const { return value_; }

  PERFSHERIFF_HOST_DEVICE Result divide(int number) const {
    const auto bits = static_cast<std::uint32_t>(number);
#ifdef __CUDA_ARCH__
    const std::uint32_t high = __umulhi(bits, multiplier_);
#else
    const auto high = static_cast<std::uint32_t>(std::uint64_t{bits} * multiplier_ >> 32);
#endif
    const auto quotient = static_cast<int>((high + bits) >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  int value_;
  int shift_;
  std::uint32_t multiplier_;
};

}  // namespace perfsheriff::kernels
