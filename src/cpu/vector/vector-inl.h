// Names and helpers for vector code. Compiled once per target: see cpu/vector/dispatch.h.

#if defined(TENSORRT_CPU_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORRT_CPU_VECTOR_INL_H_
#undef TENSORRT_CPU_VECTOR_INL_H_
#else
#define TENSORRT_CPU_VECTOR_INL_H_
#endif

#include <cmath>
#include <cstdint>
#include <cstring>

#include "cpu/vector/dispatch.h"

// After the configuration in cpu/vector/dispatch.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

inline constexpr int64_t kLanes = hn::MaxLanes(FloatTag());

HWY_INLINE Floats Splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Floats LoadAll(const float* from) { return hn::LoadU(FloatTag(), from); }
HWY_INLINE void StoreAll(Floats values, float* to) { hn::StoreU(values, FloatTag(), to); }

#ifdef __wasm_relaxed_simd__
// Highway multiplies and then adds.
HWY_INLINE Floats MulAdd(Floats a, Floats b, Floats sum) {
  return Floats{__builtin_wasm_relaxed_madd_f32x4(a.raw, b.raw, sum.raw)};
}
#endif

#if HWY_ARCH_ARM && !HWY_ARCH_ARM_A64
// Its vectors only estimate these, and turn an infinity or a zero into NaN.
HWY_INLINE Floats Div(Floats a, Floats b) {
  for (int i = 0; i < kLanes; ++i) a.raw[i] /= b.raw[i];
  return a;
}
HWY_INLINE Floats Sqrt(Floats x) {
  for (int i = 0; i < kLanes; ++i) x.raw[i] = std::sqrt(x.raw[i]);
  return x;
}
#endif

// SSE4 has no masks, and is too rare to deserve a copy of the branches wherever a row ends.
#undef TENSORRT_PARTIAL
#if HWY_TARGET == HWY_SSE4
#define TENSORRT_PARTIAL [[maybe_unused]] static HWY_NOINLINE
#else
#define TENSORRT_PARTIAL HWY_INLINE
#endif

/// Reads only the first `count` lanes, from 1 to `kLanes`. The others are 0.
TENSORRT_PARTIAL Floats LoadFirst(const float* from, int64_t count) {
  const FloatTag d;
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#elif HWY_TARGET == HWY_AVX2
  // Highway's masked load reads the whole vector on this target.
  return Floats{_mm256_maskload_ps(from, hn::VecFromMask(IntTag(), FirstN(IntTag(), count)).raw)};
#else
  HWY_ALIGN const float lanes[] = {from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                                   count > 3 ? from[3] : 0};
  return hn::Load(d, lanes);
#endif
}

/// Writes only the first `count` lanes, from 1 to `kLanes`.
TENSORRT_PARTIAL void StoreFirst(Floats values, float* to, int64_t count) {
  const FloatTag d;
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(values, hn::FirstN(d, count), d, to);
#elif HWY_TARGET == HWY_AVX2
  _mm256_maskstore_ps(to, hn::VecFromMask(IntTag(), FirstN(IntTag(), count)).raw, values.raw);
#else
  HWY_ALIGN float lanes[kLanes];
  hn::Store(values, d, lanes);
  to[0] = lanes[0];
  if (count > 1) to[1] = lanes[1];
  if (count > 2) to[2] = lanes[2];
  if (count > 3) to[3] = lanes[3];
#endif
}

/// Of a row with `left` more elements, at least one: a vector, or as much of one as there is.
HWY_INLINE Floats LoadUpTo(const float* from, int64_t left) {
  return HWY_LIKELY(left >= kLanes) ? LoadAll(from) : LoadFirst(from, left);
}

HWY_INLINE void StoreUpTo(Floats values, float* to, int64_t left) {
  HWY_LIKELY(left >= kLanes) ? StoreAll(values, to) : StoreFirst(values, to, left);
}

/// Adding it to a small number leaves the nearest integer in the low bits.
inline constexpr float kRounder = 0x1.8p23f;

/// Lanes whose low 22 bits are those of the integers nearest to x + shift, which must fit there.
HWY_INLINE Ints InLowBits(Floats x, int32_t shift = 0) {
  return BitCast(IntTag(), Add(x, Splat(kRounder + static_cast<float>(shift))));
}

/// Writes the low byte of each lane, up to `left` of them.
HWY_INLINE void StoreLowBytes(Ints values, uint8_t* to, int64_t left) {
  const hn::Rebind<uint8_t, IntTag> d;
#if HWY_TARGET == HWY_AVX3
  const hn::Vec<decltype(d)> bytes{_mm512_cvtepi32_epi8(values.raw)};
  if (left < kLanes) return hn::BlendedStore(bytes, hn::FirstN(d, left), d, to);
#else
  const auto bytes = TruncateTo(d, BitCast(hn::RebindToUnsigned<IntTag>(), values));
  if (HWY_UNLIKELY(left < kLanes)) {
    uint8_t lanes[kLanes];
    StoreU(bytes, d, lanes);
    std::memcpy(to, lanes, left);
    return;
  }
#endif
  StoreU(bytes, d, to);
}

HWY_INLINE float SumOf(Floats values) { return hn::GetLane(hn::SumOfLanes(FloatTag(), values)); }
HWY_INLINE float MaxOf(Floats values) { return hn::GetLane(hn::MaxOfLanes(FloatTag(), values)); }

/// A NaN in `x` stays, which Highway's Min and Max promise on no target but do on these.
HWY_INLINE Floats AtLeast(Floats x, Floats low) {
  return HWY_ARCH_X86 || HWY_ARCH_WASM ? hn::Max(low, x) : hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE Floats AtMost(Floats x, Floats high) {
  return HWY_ARCH_X86 || HWY_ARCH_WASM ? hn::Min(high, x)
                                       : hn::IfThenElse(hn::Gt(x, high), high, x);
}
HWY_INLINE Floats Between(Floats x, Floats low, Floats high) {
  return AtMost(AtLeast(x, low), high);
}

/// A NaN in either operand gives NaN.
HWY_INLINE Floats Maximum(Floats a, Floats b) { return IfThenElse(IsNaN(b), b, AtLeast(a, b)); }
HWY_INLINE Floats Minimum(Floats a, Floats b) { return IfThenElse(IsNaN(b), b, AtMost(a, b)); }

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
