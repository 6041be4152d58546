#include "cpu/tiles/rescale.h"

#include <algorithm>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/rescale.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

/// What one vector of columns does to its sums.
struct Columns {
  HWY_INLINE Columns() {}  // GCC would not compile an implicit one for the target.

  Ints offsets, zeros;
  Floats scales, bias;
};

HWY_INLINE Ints LoadIntsOrZero(const int32_t* from, int64_t column, int64_t left) {
  if (from == nullptr) return Zero(IntTag());
  return BitCast(IntTag(), LoadUpTo(reinterpret_cast<const float*>(from) + column, left));
}

HWY_INLINE Columns ColumnsAt(const Rescaling& job, int64_t column) {
  const int64_t left = job.columns - column;
  const Floats inverse = Splat(job.step != 0 ? 1 / job.step : 1);
  const Floats scales = job.scales == nullptr ? Splat(0)
                        : job.has_one_scale   ? Splat(*job.scales)
                                              : LoadUpTo(job.scales + column, left);
  Columns terms;
  terms.offsets = Mul(LoadIntsOrZero(job.column_sums, column, left), Set(IntTag(), job.data_zero));
  terms.zeros = LoadIntsOrZero(job.column_zeros, column, left);
  terms.scales = Mul(scales, inverse);
  terms.bias = job.bias != nullptr ? Mul(LoadUpTo(job.bias + column, left), inverse) : Splat(0);
  return terms;
}

/// An even zero point is added as the value is rounded. An odd one would turn ties the other way.
HWY_INLINE Ints ToLevels(Floats value, int32_t zero, bool may_be_odd) {
  return may_be_odd ? Add(InLowBits(value), Set(IntTag(), zero)) : InLowBits(value, zero);
}

/// The usual case has its own loop, since shallow layers spend as long here as on their sums.
template <bool kHasOddZero>
HWY_INLINE void Requantize(const Rescaling& job, const Columns& terms, int64_t column) {
  const Floats low = Splat(job.clamp.low);
  const Floats high = Splat(job.clamp.high);
  const float* sums = job.sums + column;
  uint8_t* out = static_cast<uint8_t*>(job.out) + column;
#pragma GCC unroll 2
  for (int64_t r = 0; r < job.rows; ++r, sums += job.sum_stride, out += job.out_stride) {
    const Floats sum = ConvertTo(FloatTag(), Sub(BitCast(IntTag(), LoadAll(sums)), terms.offsets));
    const Floats value = Between(MulAdd(sum, terms.scales, terms.bias), low, high);
    StoreLowBytes(ToLevels(value, job.zero, kHasOddZero), out, kLanes);
  }
}

HWY_INLINE void RescaleVector(const Rescaling& job, const Columns& terms, int64_t row,
                              int64_t column) {
  const int64_t left = job.columns - column;
  const int64_t at = row * job.out_stride + column;
  Floats value = LoadUpTo(job.sums + row * job.sum_stride + column, left);
  if (!job.sums_are_floats) {
    Ints sum = Sub(BitCast(IntTag(), value), terms.offsets);
    if (job.row_sums != nullptr) sum = Sub(sum, Mul(Set(IntTag(), job.row_sums[row]), terms.zeros));
    value = job.scales != nullptr ? ConvertTo(FloatTag(), sum) : BitCast(FloatTag(), sum);
  } else if (job.scales == nullptr) {
    value = BitCast(FloatTag(), ConvertTo(IntTag(), value));
  }
  if (job.scales != nullptr) {
    const Floats low = Splat(job.clamp.low);
    const Floats high = Splat(job.clamp.high);
    value = MulAdd(value, terms.scales, terms.bias);
    if (job.step != 0) {
      return StoreLowBytes(ToLevels(Between(value, low, high), job.zero, true),
                           static_cast<uint8_t*>(job.out) + at, left);
    }
    if (job.residual != nullptr) {
      value = Add(value, LoadUpTo(job.residual + row * job.residual_stride + column, left));
    }
    value = Between(value, low, high);
  }
  StoreUpTo(value, static_cast<float*>(job.out) + at, left);
}

void RescaleBlock(const Rescaling& rescaling) {
  const Rescaling job = rescaling;  // A copy, which the stores cannot alias.
  const bool is_usual = job.step != 0 && !job.sums_are_floats && job.row_sums == nullptr;
  constexpr int64_t kVectors = kMaxPanelColumns / kLanes;
  for (int64_t next = 0; next < job.columns;) {
    Columns terms[kVectors];
    int64_t count = 0;
    for (; count < kVectors && next < job.columns; next += kLanes) {
      const Columns vector = ColumnsAt(job, next);
      if (is_usual && next + kLanes <= job.columns) {
        job.zero % 2 != 0 ? Requantize<true>(job, vector, next)
                          : Requantize<false>(job, vector, next);
      } else {
        terms[count++] = vector;
      }
    }
    for (int64_t row = 0; count > 0 && row < job.rows; ++row) {
      for (int64_t v = 0; v < count; ++v) {
        RescaleVector(job, terms[v], row, next - (count - v) * kLanes);
      }
    }
  }
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

void Rescale(const Rescaling& rescaling, Target target) {
  TENSORRT_FOR_TARGET(target, RescaleBlock)(rescaling);
}

}  // namespace tensorrt::cpu
#endif
