#include "cpu/vector/microkernels.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/vector/microkernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/vector/copies-inl.h"
#include "cpu/vector/images-inl.h"
#include "cpu/vector/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats KeepFirst(Floats values, int64_t count, float rest) {
  return IfThenElse(FirstN(FloatTag(), count), values, Splat(rest));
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
  // Four vectors at a time: of one window while its columns last, and then of four windows. Minima
  // and SSE4 are too rare to deserve the second.
  constexpr bool kJoinsWindows = HWY_TARGET != HWY_SSE4 && !std::is_same_v<Op, Minimizing>;
  // The last four may overlap those before, which beats taking several one by one.
  const int64_t rest = columns % (4 * kLanes);
  const int64_t wide = columns > rest && rest > 2 * kLanes ? columns : columns - rest;
  const int64_t stride = taps.window_stride;
  for (int64_t w = 0; w < taps.windows; ++w, from += stride, to += columns) {
    for (int64_t i = 0; i < wide; i += 4 * kLanes) {
      const int64_t at = std::min(i, wide - 4 * kLanes);
      CombineColumns<Op, 4>(from + at, kLanes, taps, kLanes, divisor, to + at, kLanes);
    }
    for (int64_t i = wide; i < columns; i += kLanes) {
      if (!kJoinsWindows || w >= taps.windows / 4 * 4) {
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

void Locate(const float* from, int64_t extent, int64_t stride, int64_t columns, const float* wanted,
            int32_t* found) {
  const IntTag d;
  if (stride == 1) {
    int64_t i = 0;
    while (i + kLanes < extent && AllFalse(FloatTag(), Eq(LoadAll(from + i), Splat(*wanted)))) {
      i += kLanes;
    }
    while (i < extent && from[i] != *wanted) ++i;
    *found = i < extent ? static_cast<int32_t>(i) : -1;
    return;
  }
  for (int64_t c = 0; c < columns; c += kLanes) {
    const Floats values = LoadUpTo(wanted + c, columns - c);
    Ints rows = Set(d, -1);
    for (auto i = static_cast<int32_t>(extent); i-- > 0;) {
      const auto matches = Eq(LoadUpTo(from + i * stride + c, columns - c), values);
      rows = IfThenElse(RebindMask(d, matches), Set(d, i), rows);
    }
    StoreU(rows, d, found + c);
  }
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

/// Gives each of the first `count` lanes the sum or maximum of all that hold the same column.
HWY_NOINLINE Floats JoinRows(Floats values, int64_t columns, int64_t count, bool sums) {
  float lanes[kLanes];
  StoreAll(values, lanes);
  for (int64_t i = columns; i < count; ++i) {
    lanes[i] = sums ? lanes[i] + lanes[i - columns] : std::max(lanes[i], lanes[i - columns]);
  }
  for (int64_t i = count - columns; i-- > 0;) lanes[i] = lanes[i + columns];
  return LoadAll(lanes);
}

void SoftmaxColumns(const float* from, int64_t extent, int64_t stride, int64_t columns, bool log,
                    float* to) {
  // A vector holds several rows if they are short, and follow each other.
  const bool is_packed = stride == columns && 2 * columns <= kLanes && extent >= 16;
  const int64_t step = is_packed ? kLanes - kLanes % columns : stride;
  const int64_t end = (extent - 1) * stride + columns;
  for (int64_t column = 0; column < columns; column += kLanes) {
    const int64_t width = is_packed ? step : std::min(kLanes, columns - column);
    const auto load = [&](const float* array, int64_t i) HWY_ATTR {
      const int64_t count = std::min(width, end - i);
      return count == kLanes ? LoadAll(array + i)
                             : KeepFirst(LoadFirst(array + i, count), count, -kInfinity);
    };
    Floats peak = Splat(-kInfinity);
    for (int64_t i = column; i < end; i += step) peak = Max(peak, load(from, i));
    if (is_packed) peak = JoinRows(peak, columns, width, /*sums=*/false);
    Floats total = Splat(0);
    for (int64_t i = column; i < end; i += step) {
      const Floats power = QuickExp(Sub(load(from, i), peak));
      total = Add(total, power);
      StoreUpTo(power, to + i, std::min(width, end - i));
    }
    if (is_packed) total = JoinRows(total, columns, width, /*sums=*/true);
    const Floats factor = log ? Log(total) : Div(Splat(1), total);
    for (int64_t i = column; i < end; i += step) {
      const Floats values = load(log ? from : to, i);
      StoreUpTo(log ? Sub(Sub(values, peak), factor) : Mul(values, factor), to + i,
                std::min(width, end - i));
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

constexpr Microkernels kMicrokernels = {
    .copy_rows = CopyRows,
    .transpose = Transpose,
    .transpose_halves = TransposeNarrow<uint16_t>,
    .transpose_bytes = TransposeNarrow<uint8_t>,
    .sum = Combine<Summing>,
    .min = Combine<Minimizing>,
    .max = Combine<Maximizing>,
    .max_of_uint8 = CombineBytes<0>,
    .max_of_int8 = CombineBytes<0x80>,
    .locate = Locate,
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
