#include <immintrin.h>

#include "kernels/cpu/simd/loops.h"

namespace perfsheriff::kernels::cpu {
namespace {

struct Avx512 {
  using Vector = __m512;
  static constexpr int kTileVectors = 4;
  // The unmasked conversions trigger a false warning in g++ 12. The masked ones give the same code.
  static constexpr __mmask16 kAllLanes = 0xffff;

  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
  static void stream(float* to, Vector value) { _mm512_stream_ps(to, value); }
  static void fence() { _mm_sfence(); }
  static Vector widen(const Half* from) {
    return _mm512_maskz_cvtph_ps(kAllLanes,
                                 _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  }
  static void narrow(Half* to, Vector value) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm512_maskz_cvtps_ph(kAllLanes, value, _MM_FROUND_TO_NEAREST_INT));
  }
};

}  // namespace

constinit const Simd kAvx512 = Loops<Avx512>::table("avx512", fill_by_string_store);

}  // namespace perfsheriff::kernels::cpu
