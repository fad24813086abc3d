// Compiled with the vectorizer off, or the scalar baseline would not be scalar.

#include "kernels/cpu/simd/loops.h"

namespace perfsheriff::kernels::cpu {
namespace {

using FourLanes = float __attribute__((vector_size(16)));

template <class Lanes>
struct Portable {
  using Vector = Lanes;
  static constexpr int kTileVectors = 2;
  static constexpr int kLanes = sizeof(Vector) / 4;

  static Vector multiply_add(Vector a, Vector b, Vector c) { return a * b + c; }
  static void stream(float* to, Vector value) { std::memcpy(to, &value, sizeof value); }
  static void fence() {}
  static Vector widen(const Half* from) {
    float lanes[kLanes];
    for (int i = 0; i < kLanes; ++i) lanes[i] = kernels::widen(from[i]);
    return std::bit_cast<Vector>(lanes);
  }
  static void narrow(Half* to, Vector value) {
    float lanes[kLanes];
    std::memcpy(lanes, &value, sizeof value);
    for (int i = 0; i < kLanes; ++i) to[i] = kernels::narrow<Half>(lanes[i]);
  }
};

}  // namespace

constinit const Simd kScalar = Loops<Portable<float>>::table("scalar");
constinit const Simd kPortable = Loops<Portable<FourLanes>>::table("portable");

}  // namespace perfsheriff::kernels::cpu
