// Arithmetic that compiles for both the host and a GPU, as everything in this directory does. The
// GPU thus runs the same index arithmetic that the tests check on the host.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

#ifdef __CUDACC__
#define PERFSHERIFF_HOST_DEVICE __host__ __device__
#else
#define PERFSHERIFF_HOST_DEVICE
#endif

// An array stays in a GPU's registers only if the loops over it are unrolled.
#ifdef __CUDA_ARCH__
#define PERFSHERIFF_UNROLL _Pragma("unroll")
#else
#define PERFSHERIFF_UNROLL
#endif

namespace perfsheriff::kernels {

PERFSHERIFF_HOST_DEVICE constexpr int divide_up(int count, int group) {
  return (count + group - 1) / group;
}

// Device code cannot call std::min.
PERFSHERIFF_HOST_DEVICE constexpr int smaller(int a, int b) { return a < b ? a : b; }

PERFSHERIFF_HOST_DEVICE inline void atomic_add(float* sum, float term) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, term);
#else
  std::atomic_ref(*sum).fetch_add(term, std::memory_order_relaxed);
#endif
}

// Division by a number that is known before a kernel starts. A GPU has no instruction that divides
// integers, and takes about twenty in its place. This takes three: it multiplies by a reciprocal
// that is rounded up (Granlund and Montgomery, 1994). It is exact for every `int` from 0 up.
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

// IEEE half precision as a storage type: all arithmetic is done in float. g++ 12 and nvcc have no
// such type in common on both x86 and Arm, and the host must build without the CUDA Toolkit.
enum class Half : std::uint16_t {};

PERFSHERIFF_HOST_DEVICE inline float widen(float value) { return value; }

PERFSHERIFF_HOST_DEVICE inline float widen(Half value) {
  const auto bits = static_cast<std::uint16_t>(value);
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(bits));
#else
  const std::uint32_t magnitude = bits & 0x7fffU;
  float result = 0;
  if (magnitude < 0x0400) {  // Subnormal.
    result = static_cast<float>(magnitude) * 0x1p-24F;
  } else {
    const std::uint32_t added_exponent = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
    result = std::bit_cast<float>((magnitude << 13) + (added_exponent << 23));
  }
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(result) | (bits & 0x8000U) << 16);
#endif
}

// Rounds to nearest, ties to even.
template <class T>
PERFSHERIFF_HOST_DEVICE T narrow(float value);

template <>
PERFSHERIFF_HOST_DEVICE inline float narrow<float>(float value) {
  return value;
}

template <>
PERFSHERIFF_HOST_DEVICE inline Half narrow<Half>(float value) {
#ifdef __CUDA_ARCH__
  return static_cast<Half>(__half_as_ushort(__float2half_rn(value)));
#else
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  const auto size = std::bit_cast<float>(magnitude);
  std::uint32_t result = 0x7e00;  // NaN, for which all comparisons below are false.
  if (size < 0x1p-14F) {
    // Floats near 0.5 have the same spacing as subnormal halves, so the addition does the rounding.
    result = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  } else if (size < 0x1p16F) {
    const std::uint32_t odd = (magnitude >> 13) & 1;
    result = (magnitude - ((127 - 15) << 23) + 0x0fff + odd) >> 13;
  } else if (size >= 0x1p16F) {
    result = 0x7c00;
  }
  return static_cast<Half>(result | ((bits >> 16) & 0x8000));
#endif
}

}  // namespace perfsheriff::kernels
