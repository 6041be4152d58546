// The microkernels of pixels and boxes. Compiled once per target: see cpu/vector/dispatch.h.

#if defined(TENSORRT_CPU_IMAGES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORRT_CPU_IMAGES_INL_H_
#undef TENSORRT_CPU_IMAGES_INL_H_
#else
#define TENSORRT_CPU_IMAGES_INL_H_
#endif

#include <cstdint>

#include "cpu/vector/microkernels.h"
#include "cpu/vector/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {

// `kTaps` is the table's, or 0 for any number.
template <int kTaps>
HWY_INLINE void BlendWith(const float* from, BlendTable table, int64_t length, float* to) {
  const int64_t taps = kTaps != 0 ? kTaps : table.taps;
  for (int64_t output = 0; output < table.outputs; ++output, to += length) {
    const int32_t* offsets = table.offsets + output * taps;
    const float* weights = table.weights + output * taps;
    for (int64_t i = 0; i < length; i += kLanes) {
      Floats sum = Splat(0);
      HWY_UNROLL(2)
      for (int64_t t = 0; t < taps; ++t) {
        sum = MulAdd(LoadUpTo(from + offsets[t] * length + i, length - i), Splat(weights[t]), sum);
      }
      StoreUpTo(sum, to + i, length - i);
    }
  }
}

inline void Blend(const float* from, const BlendTable& table, int64_t length, float* to) {
  if (table.taps == 2 && length <= 4 && table.outputs > 4) {
    // Each pixel of a colour image spills into the next. The last few have no room to.
    const hn::Full128<float> d;
    const int64_t most = table.outputs - 4;
    const int32_t* offsets = table.offsets;
    const float* weights = table.weights;
    for (int64_t i = 0; i < most; ++i, offsets += 2, weights += 2, to += length) {
      StoreU(MulAdd(LoadU(d, from + offsets[1] * length), Set(d, weights[1]),
                    Mul(LoadU(d, from + offsets[0] * length), Set(d, weights[0]))),
             d, to);
    }
    return Blend(from, {offsets, weights, 4, 2}, length, to);
  }
#if HWY_TARGET == HWY_AVX3
  if (length <= 4) {
    // Even with a mask, a wide load would wait for two cache lines.
    const hn::Full128<float> d;
    const auto pixel = FirstN(d, length);
    const int64_t taps = table.taps;
    const int32_t* offsets = table.offsets;
    const float* weights = table.weights;
    for (const float* end = to + table.outputs * length; to != end; to += length) {
      auto sum = Zero(d);
      for (const float* last = weights + taps; weights != last;) {
        sum = MulAdd(MaskedLoad(pixel, d, from + *offsets++ * length), Set(d, *weights++), sum);
      }
      BlendedStore(sum, pixel, d, to);
    }
    return;
  }
#endif
  if (table.taps == 1) return BlendWith<1>(from, table, length, to);
  if (table.taps == 2) return BlendWith<2>(from, table, length, to);
  BlendWith<0>(from, table, length, to);
}

// When enlarging, the points lie within one vector, and a shuffle is much faster than a gather.
HWY_INLINE Floats Pick(const float* from, const int32_t* offsets) {
  const IntTag d;
  const Ints near = Sub(LoadU(d, offsets), Set(d, offsets[0]));
  if (AllTrue(d, Eq(And(near, Set(d, -kLanes)), Zero(d)))) {
    return TableLookupLanes(LoadAll(from + offsets[0]), IndicesFromVec(FloatTag(), near));
  }
  return GatherIndex(FloatTag(), from, LoadU(d, offsets));
}

inline void BlendPoints(const float* from, const BlendTable& arguments, float* to) {
  const BlendTable table = arguments;
  const int64_t end = table.taps * table.outputs;
  int64_t i = 0;
  for (; i + kLanes <= table.outputs; i += kLanes) {
    Floats sum = Splat(0);
    for (int64_t k = i; k < end; k += table.outputs) {
      sum = MulAdd(Pick(from, table.offsets + k), LoadAll(table.weights + k), sum);
    }
    StoreAll(sum, to + i);
  }
  for (; i < table.outputs; ++i) {
    float sum = 0;
    for (int64_t k = i; k < end; k += table.outputs)
      sum += from[table.offsets[k]] * table.weights[k];
    to[i] = sum;
  }
}

inline void BlendPixels(const PixelRow& row) {
  const op::PixelRecipe& recipe = *row.recipe;
  const op::UnpackPixels& unpack = *row.unpack;
  const auto component = [](Ints shifted) HWY_ATTR {
    return ConvertTo(FloatTag(), And(shifted, Set(IntTag(), 255)));
  };
  for (int64_t x = 0; x < row.room; x += kLanes) {
    Floats sums[3] = {Splat(0), Splat(0), Splat(0)};
    const Floats right = LoadAll(row.right_shares + x);
    for (int tap = 0; tap < row.sides * row.sides; ++tap) {
      const Ints words = LoadU(IntTag(), row.words + tap * row.room + x);
      Floats pixel[3] = {component(words), component(hn::ShiftRight<8>(words)),
                         component(hn::ShiftRight<16>(words))};
      if (recipe.chroma_shift != 0) {
        const Floats y = Mul(Max(Sub(pixel[0], Splat(recipe.black)), Splat(0)), Splat(recipe.gain));
        const Floats u = Sub(pixel[1], Splat(128));
        const Floats v = Sub(pixel[2], Splat(128));
#pragma GCC unroll 3
        for (int c = 0; c < 3; ++c) {
          const Floats level =
              MulAdd(u, Splat(recipe.from_u[c]), MulAdd(v, Splat(recipe.from_v[c]), y));
          pixel[c] = Min(Max(level, Splat(0)), Splat(255));
        }
      }
      const Floats weight = Mul(tap % 2 == 1 ? right : Sub(Splat(1), right),
                                Splat(tap >= 2 ? row.lower_share : 1 - row.lower_share));
#pragma GCC unroll 3
      for (int c = 0; c < 3; ++c) sums[c] = MulAdd(pixel[c], weight, sums[c]);
    }
    if (unpack.planes == 1) {
      // Around green, so that a grey pixel keeps its level exactly.
      sums[0] = MulAdd(Sub(sums[0], sums[1]), Splat(recipe.kLuma[0]),
                       MulAdd(Sub(sums[2], sums[1]), Splat(recipe.kLuma[2]), sums[1]));
    }
#pragma GCC unroll 3
    for (int c = 0; c < 3; ++c) {
      StoreAll(Mul(Sub(sums[c], Splat(unpack.mean[c])), Splat(unpack.scale[c])),
               row.planes + c * row.room + x);
    }
  }
}

inline bool OverlapsAny(const Box& box, const float* others, int64_t stride, int64_t count,
                        float limit) {
  const auto [top, left, bottom, right, area] = box;
  for (int64_t i = 0; i < count; i += kLanes) {
    // Past the end they are points, which overlap nothing.
    const auto field = [&](int k) HWY_ATTR { return LoadUpTo(others + k * stride + i, count - i); };
    const Floats height = Sub(AtMost(Splat(bottom), field(2)), AtLeast(Splat(top), field(0)));
    const Floats width = Sub(AtMost(Splat(right), field(3)), AtLeast(Splat(left), field(1)));
    const auto meets = And(Gt(height, Splat(0)), Gt(width, Splat(0)));
    if (AllFalse(FloatTag(), meets) && limit >= 0) continue;
    const Floats common = Mul(height, width);
    const Floats share = Div(common, Sub(Add(Splat(area), field(4)), common));
    if (!AllFalse(FloatTag(), Gt(IfThenElseZero(meets, share), Splat(limit)))) return true;
  }
  return false;
}

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
