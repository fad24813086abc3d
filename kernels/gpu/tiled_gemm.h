// Matrix multiplication through shared memory. A block of threads makes one tile of `c`.
//
// It is written as phases: `each_thread(phase)` runs `phase(thread, registers)` in all of the
// block's threads and then waits for them. On a GPU that is a call and __syncthreads(). On the host
// it is a loop, where a phase that needs a barrier inside it gives wrong results too.
#pragma once

#include "kernels/common/shapes.h"

namespace perfsheriff::kernels::gpu {

struct TiledGemm {
  static constexpr int kSide = 16;  // The threads form a square.
  static constexpr int kThreads = kSide * kSide;
  static constexpr int kRowsEach = 4;
  static constexpr int kColumnsEach = 8;
  static constexpr int kRows = kSide * kRowsEach;  // 64: all that the convolutions have.
  static constexpr int kColumns = kSide * kColumnsEach;
  static constexpr int kDepth = 16;

  // A warp reads two rows of `a`, which lie in different banks, and 16 neighbours in `b`.
  struct Shared {
    float a[kRows][kDepth];
    float b[kDepth][kColumns];
  };
  // Thread (y, x) of the square owns rows y + r × kSide and columns x + s × kSide.
  struct Registers {
    float sums[kRowsEach][kColumnsEach] = {};
  };

  GemmShape shape;
  const float* a;
  const float* b;
  float* c;

  int blocks() const { return divide_up(shape.m, kRows) * divide_up(shape.n, kColumns); }

  template <class EachThread>
  PERFSHERIFF_HOST_DEVICE void operator()(int block, Shared& shared, EachThread each_thread) const {
    const int across = divide_up(shape.n, kColumns);
    const Corner corner{block / across * kRows, block % across * kColumns};
    for (int depth = 0; depth < shape.k; depth += kDepth) {
      each_thread([&](int thread, Registers&) { load(corner, depth, thread, shared); });
      each_thread([&](int thread, Registers& own) { multiply(thread, shared, own); });
    }
    each_thread([&](int thread, Registers& own) { store(corner, thread, own); });
  }

 private:
  struct Corner {
    int row;
    int column;
  };

  // Whatever lies outside the matrices is loaded as zero.
  PERFSHERIFF_HOST_DEVICE void load(Corner corner, int depth, int thread, Shared& shared) const {
    for (int turn = 0; turn < kRows * kDepth / kThreads; ++turn) {
      const int i = turn * kThreads + thread;
      const int row = corner.row + i / kDepth;
      const int p = depth + i % kDepth;
      shared.a[i / kDepth][i % kDepth] = row < shape.m && p < shape.k ? a[row * shape.k + p] : 0;
    }
    for (int turn = 0; turn < kDepth * kColumns / kThreads; ++turn) {
      const int i = turn * kThreads + thread;
      const int p = depth + i / kColumns;
      const int column = corner.column + i % kColumns;
      shared.b[i / kColumns][i % kColumns] =
          p < shape.k && column < shape.n ? b[p * shape.n + column] : 0;
    }
  }

  PERFSHERIFF_HOST_DEVICE static void multiply(int thread, const Shared& shared, Registers& own) {
    for (int p = 0; p < kDepth; ++p) {
      for (int r = 0; r < kRowsEach; ++r) {
        for (int s = 0; s < kColumnsEach; ++s) {
          own.sums[r][s] +=
              shared.a[thread / kSide + r * kSide][p] * shared.b[p][thread % kSide + s * kSide];
        }
      }
    }
  }

  PERFSHERIFF_HOST_DEVICE void store(Corner corner, int thread, const Registers& own) const {
    for (int r = 0; r < kRowsEach; ++r) {
      for (int s = 0; s < kColumnsEach; ++s) {
        const int row = corner.row + thread / kSide + r * kSide;
        const int column = corner.column + thread % kSide + s * kSide;
        if (row < shape.m && column < shape.n) c[row * shape.n + column] = own.sums[r][s];
      }
    }
  }
};

}  // namespace perfsheriff::kernels::gpu
