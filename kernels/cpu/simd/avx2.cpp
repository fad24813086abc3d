#include <immintrin.h>

#include "kernels/cpu/simd/loops.h"

namespace perfsheriff::kernels::cpu {
namespace {

struct Avx2 {
  using Vector = __m256;
  static constexpr int kTileVectors = 2;

  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
  static void stream(float* to, Vector value) { _mm256_stream_ps(to, value); }
  static void fence() { _mm_sfence(); }
  static Vector widen(const Half* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }
  static void narrow(Half* to, Vector value) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                     _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
  }
};

}  // namespace

constinit const Simd kAvx2 = Loops<Avx2>::table("avx2", fill_by_string_store);

}  // namespace perfsheriff::kernels::cpu
