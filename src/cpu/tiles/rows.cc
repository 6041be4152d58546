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

template <typename Tag>
HWY_INLINE bool WeaveWith(Tag d, const uint8_t* const (&lines)[4], int64_t count, uint8_t fill,
                          uint8_t flip, uint8_t* words) {
  const int64_t lanes = Lanes(d);
  if (count < lanes) return false;
  const hn::Repartition<uint16_t, Tag> pairs;
  const hn::Repartition<int32_t, Tag> quads;
  // Interleaving stays within 16 bytes, so the inputs are dealt to where their results belong.
  const auto position = Iota(quads, 0);
  const auto order = IndicesFromVec(
      quads,
      Add(Mul(And(position, Set(quads, 3)), Set(quads, lanes / 16)), hn::ShiftRight<2>(position)));
  const auto [first, second, third, fourth] = lines;
  for (int64_t next = 0; next < count; next += lanes) {
    const int64_t i = std::min(next, count - lanes);
    const auto load = [&](const uint8_t* line) HWY_ATTR {
      if (line == nullptr) return Set(d, fill ^ flip);
      const auto bytes = Xor(LoadU(d, line + i), Set(d, flip));
      return lanes == 16 ? bytes : BitCast(d, TableLookupLanes(BitCast(quads, bytes), order));
    };
    const auto store = [&](auto low, auto high, uint8_t* to) HWY_ATTR {
      StoreU(BitCast(d, InterleaveLower(pairs, BitCast(pairs, low), BitCast(pairs, high))), d, to);
      StoreU(BitCast(d, InterleaveUpper(pairs, BitCast(pairs, low), BitCast(pairs, high))), d,
             to + lanes);
    };
    const auto a = load(first), b = load(second), c = load(third), e = load(fourth);
    store(InterleaveLower(d, a, b), InterleaveLower(d, c, e), words + i * kWordBytes);
    store(InterleaveUpper(d, a, b), InterleaveUpper(d, c, e), words + i * kWordBytes + 2 * lanes);
  }
  return true;
}

void Weave(const uint8_t* const (&lines)[4], int64_t count, uint8_t fill, uint8_t flip,
           void* words) {
  auto* to = static_cast<uint8_t*>(words);
  if (kMayHaveQuadProducts &&
      (WeaveWith(hn::ScalableTag<uint8_t>(), lines, count, fill, flip, to) ||
       (kLanes > 4 && WeaveWith(hn::Full128<uint8_t>(), lines, count, fill, flip, to)))) {
    return;
  }
  for (int64_t i = 0; i < count * kWordBytes; ++i) {
    to[i] = (lines[i % 4] != nullptr ? lines[i % 4][i / 4] : fill) ^ flip;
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

constexpr RowKernels kRowKernels = {Pack,     Widen,        Interleave3, Weave,
                                    ToFloats, Exponentiate, ScaleRows};

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const RowKernels& RowKernelsFor(Target target) { return *TENSORRT_FOR_TARGET(target, kRowKernels); }

}  // namespace tensorrt::cpu
#endif
