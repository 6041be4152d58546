#include "cpu/tiles/depthwise.h"

#include <algorithm>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/depthwise.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPixels = 8;

/// How the lanes of an input are filled. A group as wide as a vector repeats each input channel.
enum class LaneUse { kWhole, kPartial, kShuffled, kRepeated, kQuads };

template <LaneUse kUse>
HWY_INLINE Floats Accumulate(Floats input, Floats weights, Floats sum) {
  if constexpr (kUse != LaneUse::kQuads) return MulAdd(input, weights, sum);
  const IntTag d;
  return BitCast(FloatTag(),
                 AddQuadProducts(BitCast(d, input), BitCast(d, weights), BitCast(d, sum)));
}

template <LaneUse kUse, typename Indices>
HWY_INLINE Floats LoadInput(const float* from, int64_t channels, const Indices& indices) {
  if constexpr (kUse == LaneUse::kPartial) return LoadFirst(from, channels);
  if constexpr (kUse == LaneUse::kShuffled) return TableLookupLanes(LoadAll(from), indices);
  if constexpr (kUse == LaneUse::kRepeated) return Splat(*from);
  return LoadAll(from);
}

/// Adds `kTaps` adjacent taps to the sums of `kPixels` outputs, loading each input only once. With
/// one tap, `step` covers the stride. Bit i of `inside` is set if input i is not padding.
template <int kTaps, int kStride, LaneUse kUse, typename Indices>
HWY_INLINE void AddTaps(const float* pixels, int64_t at, int64_t step, uint32_t inside,
                        const float* weights, int64_t channels, const Indices& indices,
                        Floats (&sums)[kPixels]) {
  // Keeps GCC from working out every address and bit in advance, only to spill them.
  asm volatile("" : "+r"(inside), "+r"(at));
  Floats taps[kTaps];
  TENSORRT_UNROLL
  for (int k = 0; k < kTaps; ++k) taps[k] = LoadAll(weights + k * kLanes);
  TENSORRT_UNROLL
  for (int i = 0; i < (kPixels - 1) * kStride + kTaps; ++i, at += step) {
    if (HWY_UNLIKELY((inside & (1u << i)) == 0)) continue;
    Floats input = LoadInput<kUse>(pixels + at, channels, indices);
    KeepInRegister(input);
    TENSORRT_UNROLL
    for (int k = 0; k < kTaps; ++k) {
      const int x = (i - k) / kStride;
      if (i >= k && (i - k) % kStride == 0 && x < kPixels)
        sums[x] = Accumulate<kUse>(input, taps[k], sums[x]);
    }
  }
}

/// Bit i tells whether first + i * step is in [0, width).
HWY_INLINE uint32_t InsideMask(int64_t first, int64_t step, int count, int64_t width) {
  if (first >= 0 && first + (count - 1) * step < width) return ~0u;
  uint32_t mask = 0;
  for (int i = 0; i < count; ++i, first += step) mask |= first >= 0 && first < width ? 1u << i : 0;
  return mask;
}

template <int kFloats>
HWY_INLINE void PrefetchRun(const float*& next) {
  TENSORRT_UNROLL
  for (int i = 0; i < kFloats; i += kCacheLine / kWordBytes) Prefetch(next + i);
  next += kFloats;
}

/// With `kTaps` of 1 it takes any window, tap by tap.
template <int kTaps, int kStride, LaneUse kUse>
void ConvolveLine(const DepthwiseLine& line) {
  constexpr int kInputs = (kPixels - 1) * kStride + kTaps;
  const DepthwiseLine job = line;  // A copy, which the stores cannot alias.
  const IntTag di;
  const int64_t spacing = kTaps == 1 ? job.stride : 1;
  const int64_t step = spacing * job.input_channels;
  constexpr bool kIsGrouped = kUse == LaneUse::kShuffled || kUse == LaneUse::kRepeated;
  const int64_t fan_in = kIsGrouped ? job.fan_in : 1;
  const int64_t passes = kTaps == 1 ? job.window : 1;
  // Tiles hop from pixel to pixel, which the hardware does not foresee. So each fetches its share
  // of what the next line will read, in the order of memory, and the pixels below its own.
  constexpr int kTileFloats = kPixels * kLanes;
  const float* upcoming_input = job.upcoming;
  for (int64_t x = 0; x < job.width; x += kPixels) {
    const int64_t left = x * job.stride - job.padding;
    const uint32_t inside = InsideMask(left, spacing, kInputs, job.input_width);
    const float* weights = job.weights;
    for (int64_t next = 0; next < job.channels; next += kLanes) {
      const int64_t c = kUse == LaneUse::kPartial ? 0 : std::min(next, job.channels - kLanes);
      int64_t origin = kIsGrouped ? job.origins[next / kLanes] : c;
      if (kUse == LaneUse::kRepeated) origin += job.first_lanes[next];
      if (kUse != LaneUse::kQuads && upcoming_input != nullptr) {
        PrefetchRun<kTileFloats * kStride * kStride>(upcoming_input);
      }
      Floats bias = Splat(0);
      if (kUse != LaneUse::kQuads && job.bias != nullptr) {
        bias =
            kUse == LaneUse::kPartial ? LoadFirst(job.bias, job.channels) : LoadAll(job.bias + c);
      }
      Floats sums[kPixels];
      TENSORRT_UNROLL
      for (int i = 0; i < kPixels; ++i) sums[i] = bias;

      for (int32_t j = 0; j < fan_in; ++j, weights += job.taps * kLanes) {
        const auto indices =
            IndicesFromVec(FloatTag(), kUse == LaneUse::kShuffled
                                           ? Add(LoadU(di, job.first_lanes + next), Set(di, j))
                                           : Zero(di));
        for (int64_t pass = 0; pass < passes; ++pass) {
          const int64_t first = left + pass * job.dilation;
          const uint32_t mask =
              pass == 0 ? inside : InsideMask(first, spacing, kInputs, job.input_width);
          for (const WindowLine& input : job.lines) {
            AddTaps<kTaps, kStride, kUse>(input.pixels, first * job.input_channels + origin, step,
                                          mask, weights + (input.tap + pass) * kLanes, job.channels,
                                          indices, sums);
          }
        }
        if (kUse == LaneUse::kRepeated) ++origin;
      }

      const Floats low = Splat(job.clamp.low);
      const Floats high = Splat(job.clamp.high);
      float* out = job.out + x * job.out_stride + c;
      TENSORRT_UNROLL
      for (int i = 0; i < kPixels; ++i, out += job.out_stride) {
        if (i >= job.width - x) break;
        if constexpr (kUse != LaneUse::kQuads) Prefetch(out + job.width * job.out_stride);
        if constexpr (kUse == LaneUse::kPartial) {
          StoreFirst(Between(sums[i], low, high), out, job.channels);
        } else {
          StoreAll(kUse == LaneUse::kQuads ? sums[i] : Between(sums[i], low, high), out);
        }
      }
    }
  }
}

/// SSE4 is too rare to deserve the code of any but the commonest windows.
DepthwiseFunction ChooseFunction(const DepthwiseLine& line) {
  const auto is = [&](int64_t window, int64_t stride) {
    return line.window == window && line.stride == stride && line.dilation == 1;
  };
  if constexpr (kMayHaveQuadProducts) {
    if (line.has_quads) {
      if (is(3, 1)) return ConvolveLine<3, 1, LaneUse::kQuads>;
      if (is(3, 2)) return ConvolveLine<3, 2, LaneUse::kQuads>;
      if (is(5, 1)) return ConvolveLine<5, 1, LaneUse::kQuads>;
      return ConvolveLine<1, 1, LaneUse::kQuads>;
    }
  }
  if (line.channels < kLanes) return ConvolveLine<1, 1, LaneUse::kPartial>;
  if (line.origins != nullptr) {
    if constexpr (HWY_TARGET == HWY_SSE4) {
      return ConvolveLine<1, 1, LaneUse::kShuffled>;
    } else if constexpr (kLanes <= kMaxGroupChannels) {
      const bool repeats = line.channels == line.input_channels / line.fan_in * kLanes;
      if (repeats && is(3, 1)) return ConvolveLine<3, 1, LaneUse::kRepeated>;
      if (repeats && is(3, 2)) return ConvolveLine<3, 2, LaneUse::kRepeated>;
    }
    if (is(3, 1)) return ConvolveLine<3, 1, LaneUse::kShuffled>;
    return ConvolveLine<1, 1, LaneUse::kShuffled>;
  }
  if (is(3, 1)) return ConvolveLine<3, 1, LaneUse::kWhole>;
  if (is(3, 2)) return ConvolveLine<3, 2, LaneUse::kWhole>;
  if constexpr (HWY_TARGET != HWY_SSE4) {
    if (is(5, 1)) return ConvolveLine<5, 1, LaneUse::kWhole>;
    if (is(5, 2)) return ConvolveLine<5, 2, LaneUse::kWhole>;
    if (is(7, 1)) return ConvolveLine<7, 1, LaneUse::kWhole>;
  }
  return ConvolveLine<1, 1, LaneUse::kWhole>;
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

DepthwiseFunction DepthwiseFunctionFor(Target target, const DepthwiseLine& line) {
  return TENSORRT_FOR_TARGET(target, ChooseFunction)(line);
}

}  // namespace tensorrt::cpu
#endif
