#include "cpu/tiles/rows.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/rows.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"
#include "cpu/vector/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

/// Four words from every fourth column, side by side.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> LoadQuads(Tag tag, const float* from, int64_t column_stride) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return Combine(tag, LoadQuads(half, from + Lanes(half) * column_stride, column_stride),
                   LoadQuads(half, from, column_stride));
  }
}

/// Turns four words of `kLanes` contiguous columns into four rows.
HWY_INLINE void TransposeQuads(const float* from, int64_t column_stride, float* to,
                               int64_t stride) {
  const FloatTag d;
  const Floats a = LoadQuads(d, from, column_stride);
  const Floats b = LoadQuads(d, from + column_stride, column_stride);
  const Floats c = LoadQuads(d, from + 2 * column_stride, column_stride);
  const Floats e = LoadQuads(d, from + 3 * column_stride, column_stride);
  const Floats ac_low = InterleaveLower(d, a, c);
  const Floats be_low = InterleaveLower(d, b, e);
  const Floats ac_high = InterleaveUpper(d, a, c);
  const Floats be_high = InterleaveUpper(d, b, e);
  StoreAll(InterleaveLower(d, ac_low, be_low), to);
  StoreAll(InterleaveUpper(d, ac_low, be_low), to + stride);
  StoreAll(InterleaveLower(d, ac_high, be_high), to + 2 * stride);
  StoreAll(InterleaveUpper(d, ac_high, be_high), to + 3 * stride);
}

void Pack(const WordMatrix& matrix, float* panel, int64_t stride) {
  const auto [data, depth, columns, depth_stride, column_stride] = matrix;
  const auto* words = static_cast<const float*>(data);
  const int64_t whole = columns - columns % kLanes;
  int64_t done = 0;
  if (column_stride == 1) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t c = 0; c < whole; c += kLanes) {
        StoreAll(LoadAll(words + k * depth_stride + c), panel + k * stride + c);
      }
    }
    done = whole;
  } else if (depth_stride == 1 && depth >= 4) {
    for (; done < whole; done += kLanes) {
      for (int64_t next = 0; next < depth; next += 4) {
        const int64_t k = std::min(next, depth - 4);
        TransposeQuads(words + done * column_stride + k, column_stride, panel + k * stride + done,
                       stride);
      }
    }
  }
  for (int64_t k = 0; k < depth && done < columns; ++k) {
    float* row = panel + k * stride;
    if (whole < columns) StoreAll(Splat(0), row + whole);
    for (int64_t c = done; c < columns; ++c) {
      std::memcpy(row + c, words + k * depth_stride + c * column_stride, kWordBytes);
    }
  }
}

template <typename T>
void WidenTo(const uint8_t* from, int64_t count, uint8_t flip, T* to) {
  const hn::ScalableTag<T> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  const int64_t lanes = Lanes(wide);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto bytes = Xor(LoadU(narrow, from + i), Set(narrow, flip));
    if constexpr (sizeof(T) == 1) {
      StoreU(bytes, wide, to + i);
    } else {
      StoreU(PromoteTo(wide, bytes), wide, to + i);
    }
  }
  for (; i < count; ++i) to[i] = from[i] ^ flip;
}

void Widen(const uint8_t* from, int64_t count, uint8_t flip, int64_t size, std::byte* to) {
  if (size == 1) WidenTo(from, count, flip, reinterpret_cast<uint8_t*>(to));
  if (size == 2) WidenTo(from, count, flip, reinterpret_cast<uint16_t*>(to));
  if (size == 4) WidenTo(from, count, flip, reinterpret_cast<uint32_t*>(to));
}

void Interleave3(const float* planes, int64_t stride, int64_t count, float* pixels) {
  for (int64_t next = 0; next < count; next += kLanes) {
    const int64_t i = std::min(next, count - kLanes);
    StoreInterleaved3(LoadAll(planes + i), LoadAll(planes + stride + i),
                      LoadAll(planes + 2 * stride + i), FloatTag(), pixels + 3 * i);
  }
}

void ToFloats(const uint8_t* from, int64_t count, uint8_t flip, int32_t zero, float* to) {
  const hn::Rebind<uint8_t, IntTag> narrow;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Ints values = PromoteTo(IntTag(), Xor(LoadU(narrow, from + i), Set(narrow, flip)));
    StoreAll(ConvertTo(FloatTag(), Sub(values, Set(IntTag(), zero))), to + i);
  }
  for (; i < count; ++i) to[i] = static_cast<float>((from[i] ^ flip) - zero);
}

void Rescale(const Rescaling& rescaling) {
  const Rescaling job = rescaling;  // A copy, which the stores cannot alias.
  const IntTag di;
  const Floats low = Splat(job.clamp.low);
  const Floats high = Splat(job.clamp.high);
  for (int64_t r = 0; r < job.rows; ++r) {
    for (int64_t c = 0; c < job.columns; c += kLanes) {
      const int64_t left = job.columns - c;
      Floats value = LoadUpTo(job.sums + r * job.sum_stride + c, left);
      if (job.column_offsets != nullptr) {
        Ints sum = Sub(BitCast(di, value), LoadU(di, job.column_offsets + c));
        if (job.column_zeros != nullptr) {
          sum = Sub(sum, Mul(Set(di, job.row_sums[r]), LoadU(di, job.column_zeros + c)));
        }
        value = job.scales != nullptr ? ConvertTo(FloatTag(), sum) : BitCast(FloatTag(), sum);
      } else if (job.scales == nullptr) {
        value = BitCast(FloatTag(), ConvertTo(di, value));
      }
      if (job.scales != nullptr) {
        value = MulAdd(value, LoadAll(job.scales + c), LoadAll(job.bias + c));
        if (job.residual != nullptr) {
          value = Add(value, LoadUpTo(job.residual + r * job.residual_stride + c, left));
        }
        value = Between(value, low, high);
      }
      StoreUpTo(value, job.out + r * job.out_stride + c, left);
    }
  }
}

/// While all of a row's scores are masked there is nothing to shift them by.
HWY_INLINE Floats ShiftFor(Floats maxima) {
  return IfThenZeroElse(Eq(maxima, Splat(kNoClamp.low)), maxima);
}

// Each loop takes all rows, so that the processor can overlap their long chains of dependencies.
void Exponentiate(const ScoreBlock& scores) {
  const ScoreBlock block = scores;  // A copy, which the stores cannot alias.
  float* const raised = block.factors;
  for (int64_t r = 0; r < block.rows; ++r) {
    float* row = block.scores + r * block.stride;
    Floats highest = Splat(block.maxima[r]);
    for (int64_t i = 0; i < block.columns; i += kLanes) {
      const int64_t left = block.columns - i;
      Floats score = Mul(LoadAll(row + i), Splat(block.scale));
      if (block.mask != nullptr) {
        const float* mask = block.mask + r * block.mask_stride;
        const Floats term = block.mask_repeats ? Splat(*mask) : LoadUpTo(mask + i, left);
        score = IfThenElse(Le(term, Splat(block.replacing_mask)), term, Add(score, term));
      }
      const int64_t first = block.first_seen + r - i;
      const int64_t last = block.last_seen + r - i;
      if (first > 0 || last < kLanes - 1) {
        const auto before = [](int64_t lane) {
          return FirstN(FloatTag(), std::clamp<int64_t>(lane, 0, kLanes));
        };
        score =
            IfThenElse(AndNot(before(first), before(last + 1)), score, Splat(block.hidden_score));
      }
      if (left < kLanes) score = IfThenElse(FirstN(FloatTag(), left), score, Splat(kNoClamp.low));
      StoreAll(score, row + i);
      highest = Max(highest, score);  // A NaN reaches the sum, whether or not it wins here.
    }
    raised[r] = MaxOf(highest);
  }

  for (int64_t r = 0; r < block.rows; r += kLanes) {
    const Floats maxima = LoadAll(raised + r);
    const Floats factors = QuickExp(Sub(LoadAll(block.maxima + r), ShiftFor(maxima)));
    StoreAll(maxima, block.maxima + r);
    StoreAll(factors, block.factors + r);
    StoreAll(Mul(LoadAll(block.sums + r), factors), block.sums + r);
  }

  for (int64_t r = 0; r < block.rows; ++r) {
    float* row = block.scores + r * block.stride;
    const Floats shift = ShiftFor(Splat(block.maxima[r]));
    Floats sum = Splat(0);
    for (int64_t i = 0; i < block.columns; i += kLanes) {
      const Floats weight = QuickExp(Sub(LoadAll(row + i), shift));
      StoreAll(weight, row + i);
      sum = Add(sum, weight);
    }
    block.sums[r] += SumOf(sum);
  }
}

void ScaleRows(float* row, int64_t stride, int64_t rows, int64_t columns, const float* factors) {
  for (int64_t r = 0; r < rows; ++r, row += stride) {
    const Floats factor = Splat(factors[r]);
    for (int64_t i = 0; i < columns; i += kLanes) {
      StoreUpTo(Mul(LoadUpTo(row + i, columns - i), factor), row + i, columns - i);
    }
  }
}

constexpr RowKernels kRowKernels = {Pack,    Widen,        Interleave3, ToFloats,
                                    Rescale, Exponentiate, ScaleRows};

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const RowKernels& RowKernelsFor(Target target) { return *TENSORRT_FOR_TARGET(target, kRowKernels); }

}  // namespace tensorrt::cpu
#endif
