// The loops of `Simd`, written once as templates over an instruction set. An `Isa` provides Vector,
// kTileVectors (the width of gemm's tile), multiply_add, stream, fence, widen and narrow.
//
// Do not call an inline function from another header here. The linker keeps one copy of each, and
// might keep the one compiled for AVX-512. These templates are safe because each `Isa` is declared
// in an unnamed namespace.
#pragma once

#include <cstddef>
#include <cstring>

#include "kernels/cpu/simd.h"

namespace perfsheriff::kernels::cpu {

template <class Isa>
class Loops {
 public:
  static constexpr Simd table(const char* name, decltype(Simd::fill) cached_fill = fill) {
    return {.name = name,
            .chains = kChains * kLanes,
            .multiply_add = multiply_add,
            .sum = sum,
            .fill = cached_fill,
            .fill_streaming = fill_streaming,
            .multiply_block = multiply_block,
            .sum_float_rows = sum_rows<float>,
            .sum_half_rows = sum_rows<Half>,
            .narrow_to_half = narrow_to_half};
  }

 private:
  using Vector = typename Isa::Vector;
  static constexpr int kLanes = sizeof(Vector) / 4;
  // Two FMA units with a latency of up to five cycles need ten independent chains. AVX2 has
  // registers for fourteen.
  static constexpr int kChains = 12;
  // Vectors in one step of a loop over memory.
  static constexpr int kUnroll = 4;
  // The part of `c` that stays in registers.
  static constexpr int kTileRows = 6;
  static constexpr int kTileColumns = Isa::kTileVectors * kLanes;
  static_assert(kWidestTile % kTileColumns == 0 && kBlockColumns % kWidestTile == 0);

  static int least(int a, int b) { return a < b ? a : b; }
  static Vector splat(float value) { return value - Vector{}; }

  template <class T>
  static void copy(const T* from, int count, T* to) {
    std::memcpy(to, from, static_cast<std::size_t>(count) * sizeof(T));
  }

  static Vector load(const Half* from) { return Isa::widen(from); }
  static Vector load(const float* from) {
    Vector value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }
  static void store(Half* to, Vector value) { Isa::narrow(to, value); }
  static void store(float* to, Vector value) { std::memcpy(to, &value, sizeof value); }

  // These overloads load or store only the first `lanes` lanes.
  template <class T>
  static Vector load(const T* from, int lanes) {
    if (lanes == kLanes) return load(from);
    T padded[kLanes] = {};
    copy(from, lanes, padded);
    return load(padded);
  }
  template <class T>
  static void store(T* to, Vector value, int lanes) {
    if (lanes == kLanes) return store(to, value);
    T padded[kLanes];
    store(padded, value);
    copy(padded, lanes, to);
  }

  template <int kCount>
  static float total(const Vector (&vectors)[kCount]) {
    Vector all{};
#pragma GCC unroll 16
    for (int v = 0; v < kCount; ++v) all += vectors[v];
    float lanes[kLanes];
    store(lanes, all);
    float result = 0;
    for (const float lane : lanes) result += lane;
    return result;
  }

  static float multiply_add(int steps, float factor) {
    // Each chain starts from a different value, or the compiler would compute one and copy it.
    Vector chains[kChains];
#pragma GCC unroll 16
    for (int c = 0; c < kChains; ++c) chains[c] = splat(static_cast<float>(c));
    const float start = total(chains);
#pragma GCC unroll 4
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 16
      for (int c = 0; c < kChains; ++c) {
        chains[c] = Isa::multiply_add(chains[c], splat(factor), splat(1));
      }
    }
    return total(chains) - start;
  }

  static float sum(const float* values, int count) {
    Vector sums[kUnroll] = {};
    int i = 0;
    for (; i + kUnroll * kLanes <= count; i += kUnroll * kLanes) {
#pragma GCC unroll 16
      for (int v = 0; v < kUnroll; ++v) sums[v] += load(values + i + v * kLanes);
    }
    for (; i < count; i += kLanes) sums[0] += load(values + i, least(kLanes, count - i));
    return total(sums);
  }

  static void fill(float* values, int count, float value) {
    int i = 0;
#pragma GCC unroll 4
    for (; i + kLanes <= count; i += kLanes) store(values + i, splat(value));
    store(values + i, splat(value), count - i);
  }

  static void fill_streaming(float* values, int count, float value) {
    int i = 0;
#pragma GCC unroll 4
    for (; i + kLanes <= count; i += kLanes) Isa::stream(values + i, splat(value));
    store(values + i, splat(value), count - i);
    Isa::fence();
  }

  static void narrow_to_half(const float* values, int count, Half* out) {
    for (int i = 0; i < count; i += kLanes) {
      const int lanes = least(kLanes, count - i);
      store(out + i, load(values + i, lanes), lanes);
    }
  }

  template <int kVectors, class T>
  static void sum_columns(const WeightedRow<T>* rows, int count, int first, int lanes, T* out) {
    Vector sums[kVectors] = {};
    for (int row = 0; row < count; ++row) {
      const Vector weight = splat(rows[row].weight);
      const T* values = rows[row].values + first;
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = Isa::multiply_add(load(values + v * kLanes, lanes), weight, sums[v]);
      }
    }
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) store(out + first + v * kLanes, sums[v], lanes);
  }

  template <class T>
  static void sum_rows(const WeightedRow<T>* rows, int count, int width, T* out) {
    int i = 0;
    for (; i + kUnroll * kLanes <= width; i += kUnroll * kLanes) {
      sum_columns<kUnroll>(rows, count, i, kLanes, out);
    }
    for (; i < width; i += kLanes) sum_columns<1>(rows, count, i, least(kLanes, width - i), out);
  }

  // Lays `b` out as panels of one tile's width, in the order in which multiply_tile reads them.
  static void pack(const GemmBlock& block) {
    for (int p = 0; p < block.k; ++p) {
      for (int column = 0; column < block.n; column += kTileColumns) {
        const float* from = block.b + p * block.bc_stride + column;
        float* to = block.scratch + column * block.k + p * kTileColumns;
        if (column + kTileColumns <= block.n) {
#pragma GCC unroll 16
          for (int i = 0; i < kTileColumns; i += kLanes) store(to + i, load(from + i));
        } else {
          fill(to, kTileColumns, 0);
          copy(from, block.n - column, to);
        }
      }
    }
  }

  // `a` is read in place: its six rows stay in L1 while the panels stream from L2.
  static void multiply_tile(const GemmBlock& block, int row, int column) {
    const float* a[kTileRows];
#pragma GCC unroll 16
    for (int r = 0; r < kTileRows; ++r) {
      // Past the edge it repeats the last row, whose sums are then dropped.
      a[r] = block.a + least(row + r, block.m - 1) * block.a_stride;
    }
    const float* panel = block.scratch + column * block.k;
    Vector sums[kTileRows][Isa::kTileVectors] = {};
    for (std::ptrdiff_t p = 0; p < block.k; ++p, panel += kTileColumns) {
#pragma GCC unroll 16
      for (int r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 16
        for (int v = 0; v < Isa::kTileVectors; ++v) {
          sums[r][v] = Isa::multiply_add(splat(a[r][p]), load(panel + v * kLanes), sums[r][v]);
        }
      }
    }
    float tile[kTileRows][kTileColumns];
#pragma GCC unroll 16
    for (int r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 16
      for (int v = 0; v < Isa::kTileVectors; ++v) store(&tile[r][v * kLanes], sums[r][v]);
    }
    for (int r = 0; r < least(kTileRows, block.m - row); ++r) {
      write_row(tile[r], least(kTileColumns, block.n - column), block.accumulate,
                block.c + (row + r) * block.bc_stride + column);
    }
  }

  static void write_row(const float* sums, int count, bool accumulate, float* c) {
    for (int i = 0; i < count; i += kLanes) {
      const int lanes = least(kLanes, count - i);
      store(c + i, accumulate ? load(sums + i) + load(c + i, lanes) : load(sums + i), lanes);
    }
  }

  static void multiply_block(const GemmBlock& block) {
    pack(block);
    for (int row = 0; row < block.m; row += kTileRows) {
      for (int column = 0; column < block.n; column += kTileColumns) {
        multiply_tile(block, row, column);
      }
    }
  }
};

}  // namespace perfsheriff::kernels::cpu
