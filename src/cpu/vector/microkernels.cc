#include "cpu/vector/microkernels.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/vector/microkernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/vector/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats KeepFirst(Floats values, int64_t count, float rest) {
  return IfThenElse(FirstN(FloatTag(), count), values, Splat(rest));
}

// ---- Copies ----

void CopyRows(const CopyBlock& arguments) {
  const CopyBlock block = arguments;
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* from = static_cast<const float*>(block.from) + row * block.from_row_stride;
    float* to = static_cast<float*>(block.to) + row * block.to_row_stride;
    if (block.columns < kLanes) {
      StoreFirst(LoadFirst(from, block.columns), to, block.columns);
      continue;
    }
    const int64_t last = block.columns - kLanes;  // It may overlap the vector before.
    for (int64_t i = 0; i < last; i += kLanes) StoreAll(LoadAll(from + i), to + i);
    StoreAll(LoadAll(from + last), to + last);
  }
}

// Each round separates even and odd elements, which rotates the bits of their positions by one.
HWY_INLINE void TransposeSquare(Floats (&square)[kLanes]) {
  HWY_UNROLL(4)
  for (int round = 0; round < static_cast<int>(hwy::CeilLog2(kLanes)); ++round) {
    Floats next[kLanes];
    HWY_UNROLL(8)
    for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = ConcatEven(FloatTag(), square[2 * i + 1], square[2 * i]);
      next[i + kLanes / 2] = ConcatOdd(FloatTag(), square[2 * i + 1], square[2 * i]);
    }
    HWY_UNROLL(16)
    for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

// Weaves `kWays` runs of `from` into one, as far as whole vectors go. Returns how far that is.
template <int kWays>
HWY_INLINE int64_t Interleave(const float* from, int64_t stride, int64_t length, float* to) {
  int64_t i = 0;
  for (; i + kLanes <= length; i += kLanes) {
    const Floats a = LoadAll(from + i);
    const Floats b = LoadAll(from + stride + i);
    if constexpr (kWays == 2) {
      StoreInterleaved2(a, b, FloatTag(), to + 2 * i);
    } else {
      StoreInterleaved3(a, b, LoadAll(from + 2 * stride + i), FloatTag(), to + 3 * i);
    }
  }
  return i;
}

void Transpose(const CopyBlock& arguments) {
  const CopyBlock block = arguments;
  // Colour images and channel shuffles would use only a few rows of each square.
  int64_t first_row = 0;
  if (block.to_row_stride == block.columns && (block.columns == 2 || block.columns == 3)) {
    const float* from = static_cast<const float*>(block.from);
    float* to = static_cast<float*>(block.to);
    first_row = block.columns == 2 ? Interleave<2>(from, block.from_column_stride, block.rows, to)
                                   : Interleave<3>(from, block.from_column_stride, block.rows, to);
  }
  for (int64_t row = first_row; row < block.rows; row += kLanes) {
    for (int64_t column = 0; column < block.columns; column += kLanes) {
      const float* from =
          static_cast<const float*>(block.from) + column * block.from_column_stride + row;
      float* to = static_cast<float*>(block.to) + row * block.to_row_stride + column;
      const int64_t rows = block.rows - row;
      const int64_t columns = block.columns - column;
      Floats square[kLanes];
      HWY_UNROLL(16)
      for (int i = 0; i < kLanes; ++i) {
        square[i] = i < columns ? LoadUpTo(from + i * block.from_column_stride, rows) : Splat(0);
      }
      TransposeSquare(square);
      HWY_UNROLL(16)
      for (int i = 0; i < kLanes; ++i) {
        if (i < rows) StoreUpTo(square[i], to + i * block.to_row_stride, columns);
      }
    }
  }
}

// ---- Reductions ----

struct Summing {
  static constexpr float kIdentity = 0;
  static HWY_INLINE Floats Join(Floats a, Floats b) { return Add(a, b); }
  static HWY_INLINE float Across(Floats lanes) { return SumOf(lanes); }
};

struct Maximizing {
  static constexpr float kIdentity = -kInfinity;
  static HWY_INLINE Floats Join(Floats a, Floats b) { return Maximum(a, b); }
  static HWY_INLINE float Across(Floats lanes) {
    return AllFalse(FloatTag(), IsNaN(lanes)) ? MaxOf(lanes) : NAN;
  }
};

struct Minimizing {
  static constexpr float kIdentity = kInfinity;
  static HWY_INLINE Floats Join(Floats a, Floats b) { return Minimum(a, b); }
  static HWY_INLINE float Across(Floats lanes) { return -Maximizing::Across(Neg(lanes)); }
};

// Four chains at a time hide the latency of the operation.
template <typename Op>
HWY_NOINLINE float CombineRun(const float* from, int64_t count) {
  Floats a = Splat(Op::kIdentity), b = a, c = a, d = a;
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    a = Op::Join(a, LoadAll(from + i));
    b = Op::Join(b, LoadAll(from + i + kLanes));
    c = Op::Join(c, LoadAll(from + i + 2 * kLanes));
    d = Op::Join(d, LoadAll(from + i + 3 * kLanes));
  }
  for (; i + kLanes <= count; i += kLanes) a = Op::Join(a, LoadAll(from + i));
  if (i < count) {
    b = Op::Join(b, KeepFirst(LoadFirst(from + i, count - i), count - i, Op::kIdentity));
  }
  return Op::Across(Op::Join(Op::Join(a, b), Op::Join(c, d)));
}

// `kVectors` vectors of `count` columns, which are `from_stride` and `to_stride` apart.
template <typename Op, int kVectors>
HWY_INLINE void CombineColumns(const float* from, int64_t from_stride, const Taps& taps,
                               int64_t count, int64_t divisor, float* to, int64_t to_stride) {
  Floats totals[kVectors];
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v) totals[v] = Splat(Op::kIdentity);
  for (int64_t i = 0; i < taps.counts[0]; ++i) {
    for (int64_t j = 0; j < taps.counts[1]; ++j) {
      for (int64_t k = 0; k < taps.counts[2]; ++k) {
        const float* tap = from + i * taps.strides[0] + j * taps.strides[1] + k * taps.strides[2];
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) {
          totals[v] = Op::Join(totals[v], LoadUpTo(tap + v * from_stride, count));
        }
      }
    }
  }
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v) {
    if (divisor != 1) totals[v] = Div(totals[v], Splat(static_cast<float>(divisor)));
    StoreUpTo(totals[v], to + v * to_stride, count);
  }
}

template <typename Op>
void Combine(const void* source, const Taps& arguments, int64_t columns, int64_t divisor,
             void* target) {
  const Taps taps = arguments;
  const float* from = static_cast<const float*>(source);
  float* to = static_cast<float*>(target);
  if (columns * taps.counts[0] * taps.counts[1] == 1 && taps.strides[2] == 1 &&
      taps.counts[2] >= kLanes) {
    for (int64_t w = 0; w < taps.windows; ++w, from += taps.window_stride) {
      to[w] = CombineRun<Op>(from, taps.counts[2]) / static_cast<float>(divisor);
    }
    return;
  }
  // Four vectors at a time: of one window while its columns last, and then of four windows.
  const int64_t wide = columns - columns % (4 * kLanes);
  const int64_t stride = taps.window_stride;
  for (int64_t w = 0; w < taps.windows; ++w, from += stride, to += columns) {
    for (int64_t i = 0; i < wide; i += 4 * kLanes) {
      CombineColumns<Op, 4>(from + i, kLanes, taps, kLanes, divisor, to + i, kLanes);
    }
    for (int64_t i = wide; i < columns; i += kLanes) {
      if (w >= taps.windows / 4 * 4) {
        CombineColumns<Op, 1>(from + i, 0, taps, columns - i, divisor, to + i, 0);
      } else if (w % 4 == 0) {
        CombineColumns<Op, 4>(from + i, stride, taps, columns - i, divisor, to + i, columns);
      }
    }
  }
}

/// `flip` gives the bytes the order of unsigned ones. Half vectors suit the usual channel counts.
HWY_NOINLINE void MaxOfBytes(const void* source, const Taps& arguments, int64_t columns,
                             uint8_t flip, void* target) {
  const Taps taps = arguments;
  const hn::CappedTag<uint8_t, 32> wide;
  const auto combine = [&](auto d, int64_t window, int64_t column) HWY_ATTR {
    const uint8_t* from =
        static_cast<const uint8_t*>(source) + window * taps.window_stride + column;
    auto highest = Zero(d);
    for (int64_t i = 0; i < taps.counts[0]; ++i) {
      for (int64_t j = 0; j < taps.counts[1]; ++j) {
        const uint8_t* line = from + i * taps.strides[0] + j * taps.strides[1];
        for (int64_t k = 0; k < taps.counts[2]; ++k) {
          highest = Max(highest, Xor(LoadU(d, line + k * taps.strides[2]), Set(d, flip)));
        }
      }
    }
    StoreU(Xor(highest, Set(d, flip)), d,
           static_cast<uint8_t*>(target) + window * columns + column);
  };
  const int64_t lanes = Lanes(wide);
  for (int64_t window = 0; window < taps.windows; ++window) {
    for (int64_t column = 0; column < columns; column += columns < lanes ? 1 : lanes) {
      if (columns < lanes) {
        combine(hn::CappedTag<uint8_t, 1>(), window, column);
      } else {
        combine(wide, window, std::min(column, columns - lanes));
      }
    }
  }
}

template <uint8_t kFlip>
void CombineBytes(const void* from, const Taps& taps, int64_t columns, int64_t, void* to) {
  MaxOfBytes(from, taps, columns, kFlip, to);
}

// ---- Softmax and norms ----

void SoftmaxRow(const float* from, int64_t extent, bool log, float* to) {
  const Floats peak = Splat(CombineRun<Maximizing>(from, extent));
  // The last vector, whole or not, stays in a register: a partial store is slow to read back.
  const int64_t last = (extent - 1) / kLanes * kLanes;
  const int64_t rest = extent - last;
  const Floats last_shifted = Sub(LoadUpTo(from + last, rest), peak);
  const Floats last_power = KeepFirst(QuickExp(last_shifted), rest, 0);
  Floats total = last_power;
  for (int64_t i = 0; i < last; i += kLanes) {
    const Floats power = QuickExp(Sub(LoadAll(from + i), peak));
    total = Add(total, power);
    StoreAll(power, to + i);
  }
  if (log) {
    const Floats shift = Splat(std::log(SumOf(total)));
    for (int64_t i = 0; i < last; i += kLanes)
      StoreAll(Sub(Sub(LoadAll(from + i), peak), shift), to + i);
    StoreUpTo(Sub(last_shifted, shift), to + last, rest);
  } else {
    const Floats factor = Splat(1 / SumOf(total));
    for (int64_t i = 0; i < last; i += kLanes) StoreAll(Mul(LoadAll(to + i), factor), to + i);
    StoreUpTo(Mul(last_power, factor), to + last, rest);
  }
}

void SoftmaxColumns(const float* from, int64_t extent, int64_t stride, int64_t columns, bool log,
                    float* to) {
  for (int64_t column = 0; column < columns; column += kLanes) {
    const int64_t left = columns - column;
    const int64_t end = extent * stride;
    Floats peak = Splat(-kInfinity);
    for (int64_t i = column; i < end; i += stride) peak = Max(peak, LoadUpTo(from + i, left));
    Floats total = Splat(0);
    for (int64_t i = column; i < end; i += stride) {
      const Floats power = QuickExp(Sub(LoadUpTo(from + i, left), peak));
      total = Add(total, power);
      StoreUpTo(power, to + i, left);
    }
    const Floats factor = log ? Log(total) : Div(Splat(1), total);
    for (int64_t i = column; i < end; i += stride) {
      StoreUpTo(log ? Sub(Sub(LoadUpTo(from + i, left), peak), factor)
                    : Mul(LoadUpTo(to + i, left), factor),
                to + i, left);
    }
  }
}

HWY_INLINE float SumOfSquares(const float* from, int64_t count, Floats mean) {
  Floats a = Splat(0), b = a;
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const Floats x = Sub(LoadAll(from + i), mean);
    const Floats y = Sub(LoadAll(from + i + kLanes), mean);
    a = MulAdd(x, x, a);
    b = MulAdd(y, y, b);
  }
  for (; i < count; i += kLanes) {
    const int64_t left = std::min(kLanes, count - i);
    const Floats x = KeepFirst(Sub(LoadUpTo(from + i, left), mean), left, 0);
    a = MulAdd(x, x, a);
  }
  return SumOf(Add(a, b));
}

void Normalize(const NormalizeRows& arguments) {
  // A group norm's rows can have millions of elements, more than one float can sum accurately.
  constexpr int64_t kPiece = 4096;
  // A row's sums wait on each other. Taking several rows at a time lets them overlap.
  constexpr int64_t kMaxGroup = 8;
  const NormalizeRows job = arguments;
  const int64_t n = job.columns;
  const int64_t group = std::clamp<int64_t>(kPiece / n, 1, kMaxGroup);
  for (int64_t first = 0; first < job.rows; first += group) {
    const int64_t rows = std::min(group, job.rows - first);
    const float* from = job.from + first * n;
    float means[kMaxGroup] = {};
    float factors[kMaxGroup];
    for (int64_t row = 0; job.subtract_mean && row < rows; ++row) {
      double sum = 0;
      for (int64_t i = 0; i < n; i += kPiece) {
        sum += CombineRun<Summing>(from + row * n + i, std::min(kPiece, n - i));
      }
      means[row] = static_cast<float>(sum) / static_cast<float>(n);
    }
    for (int64_t row = 0; row < rows; ++row) {
      double sum = 0;
      for (int64_t i = 0; i < n; i += kPiece) {
        sum += SumOfSquares(from + row * n + i, std::min(kPiece, n - i), Splat(means[row]));
      }
      factors[row] = 1 / std::sqrt(static_cast<float>(sum) / static_cast<float>(n) + job.epsilon);
    }
    for (int64_t row = 0; row < rows; ++row) {
      const Floats mean = Splat(means[row]);
      const Floats factor = Splat(factors[row]);
      for (int64_t i = 0; i < n; i += kLanes) {
        Floats x = Mul(Sub(LoadUpTo(from + row * n + i, n - i), mean), factor);
        if (job.scale != nullptr) x = Mul(x, LoadUpTo(job.scale + i, n - i));
        if (job.bias != nullptr) x = Add(x, LoadUpTo(job.bias + i, n - i));
        StoreUpTo(x, job.to + (first + row) * n + i, n - i);
      }
    }
  }
}

// ---- Images ----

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

void Blend(const float* from, const BlendTable& table, int64_t length, float* to) {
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

void BlendPoints(const float* from, const BlendTable& arguments, float* to) {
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

void BlendPixels(const PixelRow& row) {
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

bool OverlapsAny(const Box& box, const float* others, int64_t stride, int64_t count, float limit) {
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

constexpr Microkernels kMicrokernels = {
    .copy_rows = CopyRows,
    .transpose = Transpose,
    .sum = Combine<Summing>,
    .min = Combine<Minimizing>,
    .max = Combine<Maximizing>,
    .max_of_uint8 = CombineBytes<0>,
    .max_of_int8 = CombineBytes<0x80>,
    .softmax_row = SoftmaxRow,
    .softmax_columns = SoftmaxColumns,
    .normalize = Normalize,
    .blend = Blend,
    .blend_points = BlendPoints,
    .blend_pixels = BlendPixels,
    .overlaps_any = OverlapsAny,
};

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const Microkernels& MicrokernelsFor(Target target) {
  return *TENSORRT_FOR_TARGET(target, kMicrokernels);
}

}  // namespace tensorrt::cpu
#endif
