// The kernels' inputs. Every implementation of an operator, and its reference in the tests, gets
// the same ones. They are random because zeros hide indexing errors, and run faster than real data
// on some hardware.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "kernels/common/shapes.h"

namespace perfsheriff::kernels {

// Uniform in [-1, 1).
std::vector<float> first_operand(int size);
std::vector<float> second_operand(int size);

// An output row for each input row.
std::vector<int> scatter_index(const ScatterShape& shape);

// The fill value is one byte repeated, so that memset can write it too.
inline constexpr std::uint8_t kFillByte = 0x3f;
inline constexpr float kFillValue = std::bit_cast<float>(kFillByte * 0x01010101U);

// New arrays are filled with this byte. It gives NaN in both precisions, so tests notice an element
// that was never written.
inline constexpr std::uint8_t kPoisonByte = 0xff;

}  // namespace perfsheriff::kernels
