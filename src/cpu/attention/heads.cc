#include "cpu/attention/heads.h"

#include <algorithm>
#include <cstring>

#include "base/scalar.h"
#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/attention/heads.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

// Highway's portable conversions know neither infinity nor NaN.
constexpr bool kHasHalves = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64;
using HalfTag = hn::Rebind<hwy::float16_t, FloatTag>;
using BitsTag = hn::Rebind<uint16_t, FloatTag>;

HWY_INLINE Floats Read(const float* from) { return LoadAll(from); }
HWY_INLINE Floats Read(const uint16_t* from) {
  return PromoteTo(FloatTag(), BitCast(HalfTag(), LoadU(BitsTag(), from)));
}

bool FloatsToHalves(const float* from, int64_t count, uint16_t* to) {
  bool fits = true;
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats values = LoadUpTo(from + i, count - i);
    fits &= AllFalse(FloatTag(), And(Ge(Abs(values), Splat(65520)), IsFinite(values)));
    if (kHasHalves && i + kLanes <= count) {
      StoreU(BitCast(BitsTag(), DemoteTo(HalfTag(), values)), BitsTag(), to + i);
    } else {
      std::transform(from + i, from + std::min(i + kLanes, count), to + i, FloatToHalf);
    }
  }
  return fits;
}

constexpr int64_t kStreamingDistance = 4096;

void Widen(const uint16_t* from, DType dtype, int64_t count, float* to) {
  const bool is_half = dtype == DType::kFloat16;
  int64_t i = 0;
  for (; (kHasHalves || !is_half) && i + kLanes <= count; i += kLanes) {
    Prefetch(from + i + kStreamingDistance / 2);
    const Ints upper = hn::ShiftLeft<16>(PromoteTo(IntTag(), LoadU(BitsTag(), from + i)));
    StoreAll(is_half ? Read(from + i) : BitCast(FloatTag(), upper), to + i);
  }
  std::transform(from + i, from + count, to + i, is_half ? HalfToFloat : BFloat16ToFloat);
}

void Rotate(const Rotation& rotation, const float* from, float* to) {
  const auto [cosines, sines, pairs, depth, interleaved] = rotation;
  int64_t i = 0;
  for (; !interleaved && i + kLanes <= pairs; i += kLanes) {
    const Floats a = LoadAll(from + i), b = LoadAll(from + pairs + i);
    const Floats cosine = LoadAll(cosines + i), sine = LoadAll(sines + i);
    StoreAll(NegMulAdd(b, sine, Mul(a, cosine)), to + i);
    StoreAll(MulAdd(b, cosine, Mul(a, sine)), to + pairs + i);
  }
  for (; i < pairs; ++i) {
    const int64_t a = interleaved ? 2 * i : i, b = interleaved ? a + 1 : a + pairs;
    to[a] = from[a] * cosines[i] - from[b] * sines[i];
    to[b] = from[a] * sines[i] + from[b] * cosines[i];
  }
  std::copy(from + 2 * pairs, from + depth, to + 2 * pairs);
}

// Queries past the last repeat it, and are not stored.
constexpr int kQueries = kRegisters == 32 ? 4 : 2;
constexpr int kKeys = kLanes / kQueries;

template <typename T>
void ScoreOf(const CachedRows& cached, const float* all_queries, int64_t query_stride) {
  const CachedRows keys = cached;  // A copy, which the stores cannot alias.
  for (int64_t query = 0; query < keys.queries; query += kQueries) {
    const float* queries[kQueries];
    for (int q = 0; q < kQueries; ++q)
      queries[q] = all_queries + std::min(query + q, keys.queries - 1) * query_stride;
    for (int64_t key = 0; key < keys.count; key += kKeys) {
      Floats sums[kLanes];
      TENSORRT_UNROLL
      for (Floats& sum : sums) sum = Splat(0);
      for (int64_t d = 0; d < keys.depth; d += kLanes) {
        TENSORRT_UNROLL
        for (int k = 0; k < kKeys; ++k) {
          const T* at = static_cast<const T*>(keys.first) +
                        std::min(key + k, keys.count - 1) * keys.stride + d;
          Prefetch(at + kStreamingDistance / sizeof(T));
          const Floats part = Read(at);
          TENSORRT_UNROLL
          for (int q = 0; q < kQueries; ++q)
            sums[q * kKeys + k] = MulAdd(part, LoadAll(queries[q] + d), sums[q * kKeys + k]);
        }
      }
      // Each round halves the vectors, until every sum is one lane.
      TENSORRT_UNROLL
      for (int i = 0; i < kLanes - 1; ++i) {
        const Floats low = sums[2 * i % kLanes], high = sums[(2 * i + 1) % kLanes];
        sums[i] = Add(ConcatEven(FloatTag(), high, low), ConcatOdd(FloatTag(), high, low));
      }
      HWY_ALIGN float totals[kLanes];
      StoreAll(sums[kLanes - 2], totals);
      for (int q = 0; q < kQueries && query + q < keys.queries; ++q) {
        std::memcpy(keys.scores + (query + q) * keys.score_stride + key, totals + q * kKeys,
                    sizeof(float) * kKeys);
      }
    }
  }
}

template <typename T>
void WeighOf(const CachedRows& cached, bool adds, float* out, int64_t out_stride) {
  constexpr int kVectors = 4;
  const CachedRows values = cached;
  for (int64_t query = 0; query < values.queries; query += kQueries) {
    const float* weights[kQueries];
    for (int q = 0; q < kQueries; ++q)
      weights[q] = values.scores + std::min(query + q, values.queries - 1) * values.score_stride;
    for (int64_t d = 0; d < values.depth; d += kVectors * kLanes) {
      Floats sums[kQueries * kVectors];
      TENSORRT_UNROLL
      for (Floats& sum : sums) sum = Splat(0);
      const T* row = static_cast<const T*>(values.first);
      for (int64_t key = 0; key < values.count; ++key, row += values.stride) {
        TENSORRT_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const T* at = row + std::min(d + v * kLanes, values.depth - kLanes);
          if (v * kLanes * sizeof(T) % kCacheLine == 0)
            Prefetch(at + kStreamingDistance / sizeof(T));
          const Floats part = Read(at);
          TENSORRT_UNROLL
          for (int q = 0; q < kQueries; ++q)
            sums[q * kVectors + v] = MulAdd(part, Splat(weights[q][key]), sums[q * kVectors + v]);
        }
      }
      HWY_ALIGN float totals[kQueries][kVectors * kLanes];
      TENSORRT_UNROLL
      for (int i = 0; i < kQueries * kVectors; ++i)
        StoreAll(sums[i], &totals[i / kVectors][i % kVectors * kLanes]);
      for (int q = 0; q < kQueries && query + q < values.queries; ++q) {
        float* to = out + (query + q) * out_stride + d;
        for (int64_t i = 0; i < std::min(kVectors * kLanes, values.depth - d); i += kLanes) {
          StoreAll(Add(LoadAll(totals[q] + i), adds ? LoadAll(to + i) : Splat(0)), to + i);
        }
      }
    }
  }
}

void Score(const CachedRows& keys, const float* queries, int64_t stride) {
  (keys.are_halves ? ScoreOf<uint16_t> : ScoreOf<float>)(keys, queries, stride);
}

void Weigh(const CachedRows& values, bool adds, float* sums, int64_t stride) {
  (values.are_halves ? WeighOf<uint16_t> : WeighOf<float>)(values, adds, sums, stride);
}

constexpr HeadKernels kHeadKernels = {Rotate, FloatsToHalves, Widen, kHasHalves ? Score : nullptr,
                                      kHasHalves ? Weigh : nullptr};

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const HeadKernels& HeadKernelsFor(Target target) {
  return *TENSORRT_FOR_TARGET(target, kHeadKernels);
}

}  // namespace tensorrt::cpu
#endif
