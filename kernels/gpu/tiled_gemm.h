// Matrix multiplication through shared memory. A block of threads makes one tile of `c`, and each
// thread keeps 8 × 8 of its sums in registers, so that four shared loads feed 64 multiply-adds.
// The block goes through k in slices. Shared memory holds two: while one is multiplied, the next is
// loaded and put beside it, which hides the loads' latency and needs one barrier for each slice.
//
// It is written as phases: `each_thread(phase)` runs `phase(thread, registers)` in all of the
// block's threads and then waits for them. On a GPU that is a call and __syncthreads(). On the host
// it is a loop, where a phase that needs a barrier inside it gives wrong results too.
#pragma once

#include "kernels/common/arithmetic.h"
#include "kernels/common/shapes.h"
#include "kernels/gpu/pack.h"

namespace perfsheriff::kernels::gpu {

// Global memory is accessed in packs of the type P, whose size must divide n and k.
template <class P, int kRows>
struct TiledGemm {
  using Quad = WidePack<float>;

  static constexpr int kColumns = 128;
  static constexpr int kDepth = 16;  // Of a slice.
  static constexpr int kEach = 8;
  static constexpr int kThreads = kRows * kColumns / (kEach * kEach);
  static constexpr int kQuadsOfA = kRows * kDepth / 4 / kThreads;
  static constexpr int kQuadsOfB = kDepth * kColumns / 4 / kThreads;
  // How many blocks must fit on a multiprocessor. This leaves a thread 128 or 168 registers.
  static constexpr int kResidentBlocks = kThreads == 256 ? 2 : 3;

  struct Slice {
    // Transposed, so that a thread reads four rows at once. With the padding, the stores that
    // transpose it fall into different banks.
    Quad a[kDepth][kRows / 4 + 1];
    Quad b[kDepth][kColumns / 4];
  };
  struct Shared {
    Slice slices[2];
  };
  // What one thread loads of a slice.
  struct Share {
    Quad a[kQuadsOfA];
    Quad b[kQuadsOfB];
  };
  struct Registers {
    Share next = {};
    Quad sums[kEach][kEach / 4] = {};
  };

  GemmShape shape;
  const float* a;
  const float* b;
  float* c;
  Divisor tiles_across{divide_up(shape.n, kColumns)};

  int blocks() const { return divide_up(shape.m, kRows) * tiles_across.value(); }

  template <class EachThread>
  PERFSHERIFF_HOST_DEVICE void operator()(int block, Shared& shared, EachThread each_thread) const {
    const Divisor::Result tile = tiles_across.divide(block);
    const Place corner{tile.quotient * kRows, tile.remainder * kColumns};
    each_thread([&](unsigned thread, Registers& own) {
      put(load(corner, 0, thread), thread, shared.slices[0]);
      own.next = load(corner, kDepth, thread);
    });
    for (int depth = 0; depth < shape.k; depth += kDepth) {
      const int side = depth / kDepth % 2;
      each_thread([&](unsigned thread, Registers& own) {
        multiply(shared.slices[side], thread, own);
        put(own.next, thread, shared.slices[side ^ 1]);
        // At the top of the next turn, the compiler would delay these loads to save registers.
        own.next = load(corner, depth + 2 * kDepth, thread);
      });
    }
    each_thread([&](unsigned thread, Registers& own) { store(corner, thread, own); });
  }

 private:
  struct Place {
    int row;
    int column;
  };

  // Where a thread's i-th quad lies in a slice. Two threads load 32 bytes of a row of `a`, and a
  // warp loads a whole row of `b`.
  PERFSHERIFF_HOST_DEVICE static Place in_a(unsigned thread, int i) {
    return {static_cast<int>(thread / 2), static_cast<int>(thread % 2) * 4 + i * 8};
  }
  PERFSHERIFF_HOST_DEVICE static Place in_b(unsigned thread, int i) {
    return {static_cast<int>(thread / 32) + i * (kThreads / 32), static_cast<int>(thread % 32) * 4};
  }

  // A warp of 4 × 8 threads makes 32 × 64 of the tile, in four quarters. A thread has 4 × 4 sums in
  // each quarter. This is the corner of its first, counted in fours.
  PERFSHERIFF_HOST_DEVICE static Place in_c(unsigned thread) {
    const unsigned warp = thread / 32;
    const unsigned lane = thread % 32;
    return {static_cast<int>(warp / 2 * 8 + lane / 8), static_cast<int>(warp % 2 * 16 + lane % 8)};
  }

  // Four values of a row. Whatever lies outside the matrix is loaded as zero.
  PERFSHERIFF_HOST_DEVICE static Quad load_quad(const float* matrix, Place size, Place at) {
    Quad quad{};
    PERFSHERIFF_UNROLL
    for (int i = 0; i < 4; i += P::kSize) {
      if (at.row >= size.row || at.column + i >= size.column) continue;
      const P pack = *reinterpret_cast<const P*>(matrix + (at.row * size.column + at.column + i));
      for (int j = 0; j < P::kSize; ++j) quad.values[i + j] = pack.values[j];
    }
    return quad;
  }

  PERFSHERIFF_HOST_DEVICE void store_quad(const Quad& quad, Place at) const {
    PERFSHERIFF_UNROLL
    for (int i = 0; i < 4; i += P::kSize) {
      P pack;
      for (int j = 0; j < P::kSize; ++j) pack.values[j] = quad.values[i + j];
      if (at.row >= shape.m || at.column + i >= shape.n) continue;
      *reinterpret_cast<P*>(c + (at.row * shape.n + at.column + i)) = pack;
    }
  }

  PERFSHERIFF_HOST_DEVICE Share load(Place corner, int depth, unsigned thread) const {
    Share share;
    PERFSHERIFF_UNROLL
    for (int i = 0; i < kQuadsOfA; ++i) {
      const Place at = in_a(thread, i);
      share.a[i] = load_quad(a, {shape.m, shape.k}, {corner.row + at.row, depth + at.column});
    }
    PERFSHERIFF_UNROLL
    for (int i = 0; i < kQuadsOfB; ++i) {
      const Place at = in_b(thread, i);
      share.b[i] = load_quad(b, {shape.k, shape.n}, {depth + at.row, corner.column + at.column});
    }
    return share;
  }

  PERFSHERIFF_HOST_DEVICE static void put(const Share& share, unsigned thread, Slice& slice) {
    PERFSHERIFF_UNROLL
    for (int i = 0; i < kQuadsOfA; ++i) {
      const Place at = in_a(thread, i);
      for (int j = 0; j < 4; ++j) {
        slice.a[at.column + j][at.row / 4].values[at.row % 4] = share.a[i].values[j];
      }
    }
    PERFSHERIFF_UNROLL
    for (int i = 0; i < kQuadsOfB; ++i) {
      const Place at = in_b(thread, i);
      slice.b[at.row][at.column / 4] = share.b[i];
    }
  }

  PERFSHERIFF_HOST_DEVICE static void multiply(const Slice& slice, unsigned thread,
                                               Registers& own) {
    const Place at = in_c(thread);
    PERFSHERIFF_UNROLL
    for (int p = 0; p < kDepth; ++p) {
      const Quad left[] = {slice.a[p][at.row], slice.a[p][at.row + 4]};
      const Quad right[] = {slice.b[p][at.column], slice.b[p][at.column + 8]};
      PERFSHERIFF_UNROLL
      for (int r = 0; r < kEach; ++r) {
        PERFSHERIFF_UNROLL
        for (int s = 0; s < kEach; ++s) {
          own.sums[r][s / 4].values[s % 4] +=
              left[r / 4].values[r % 4] * right[s / 4].values[s % 4];
        }
      }
    }
  }

  PERFSHERIFF_HOST_DEVICE void store(Place corner, unsigned thread, const Registers& own) const {
    const Place at = in_c(thread);
    PERFSHERIFF_UNROLL
    for (int r = 0; r < kEach; ++r) {
      const int row = corner.row + (at.row + r / 4 * 4) * 4 + r % 4;
      store_quad(own.sums[r][0], {row, corner.column + at.column * 4});
      store_quad(own.sums[r][1], {row, corner.column + (at.column + 8) * 4});
    }
  }
};

}  // namespace perfsheriff::kernels::gpu
