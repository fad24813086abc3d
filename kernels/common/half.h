// IEEE half precision as a storage type: all arithmetic is done in float. g++ 12 and nvcc have no
// such type in common on both x86 and Arm, and the host must build without the CUDA Toolkit.
#pragma once

#include <bit>
#include <cstdint>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

#include "kernels/common/host_device.h"

namespace perfsheriff::kernels {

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
