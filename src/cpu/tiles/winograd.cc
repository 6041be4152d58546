#include "cpu/tiles/winograd.h"

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/winograd.cc"
#include <hwy/foreach_target.h>

#include "backend/winograd_limits.h"
#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

/// Toom-Cook interpolation at 0, at pairs of points p and -p, and at infinity, in that order. A
/// pair shares the even and the odd half of every polynomial, which halves the arithmetic.
template <int kTile>
struct Interpolation {
  static constexpr int kPairs = kTile / 2;

  float powers[kPairs][kTile + 1] = {};  ///< Of each p.
  float weights[kPairs + 1] = {};        ///< Lagrange's, for each pair and then for 0.

  /// Row i holds the product of x^2 - p^2 over all pairs but number i, in rising powers of x^2.
  float products[kPairs + 1][kPairs + 1] = {};

  constexpr Interpolation() {
    // Points close to 1 in size round less than the customary 1 and 2.
    constexpr double kPoints[3][3] = {{1}, {0.625, 1.5}, {0.5625, 1, 1.75}};
    const double* points = kPoints[kPairs - 1];
    for (int i = 0; i <= kPairs; ++i) {
      const double square = i < kPairs ? points[i] * points[i] : 0;
      double product[kPairs + 1] = {1};
      double derivative = i < kPairs ? 2 * square : 1;
      for (int j = 0; j < kPairs; ++j) {
        if (j == i) continue;
        const double root = points[j] * points[j];
        for (int k = kPairs; k >= 0; --k) {
          product[k] = (k > 0 ? product[k - 1] : 0) - root * product[k];
        }
        derivative *= square - root;
      }
      for (int k = 0; k <= kPairs; ++k) products[i][k] = static_cast<float>(product[k]);
      weights[i] = static_cast<float>(1 / derivative);
    }
    for (int i = 0; i < kPairs; ++i) {
      double power = 1;
      for (int k = 0; k <= kTile; ++k, power *= points[i]) powers[i][k] = static_cast<float>(power);
    }
  }
};

/// NaN if there is one: as integers, its bits are above those of every magnitude.
template <int kCount>
HWY_INLINE float LargestMagnitude(const std::byte* const* pixels, int64_t channels) {
  constexpr int kChains = std::min(kCount, 4);
  Ints largest[kChains];
  for (Ints& chain : largest) chain = Zero(IntTag());
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t c = std::min(next, channels - kLanes);
    for (int first = 0; first < kCount; first += kChains) {
      TENSORRT_UNROLL
      for (int i = 0; i < kChains; ++i) {
        const Floats values = LoadAll(reinterpret_cast<const float*>(pixels[first + i]) + c);
        largest[i] = Max(largest[i], BitCast(IntTag(), Abs(values)));
      }
    }
  }
  for (const Ints chain : largest) largest[0] = Max(largest[0], chain);
  return std::bit_cast<float>(GetLane(MaxOfLanes(IntTag(), largest[0])));
}

template <int kTile>
struct Transforms {
  static constexpr int kSide = kTile + 2;
  static constexpr int kPairs = kTile / 2;
  static constexpr Interpolation<kTile> kRule{};

  /// Every other element of `x`, weighted by a row of `products` of the given degree.
  static HWY_INLINE Floats Combination(const Floats* x, int row, int degree) {
    Floats sum = x[2 * degree];
    TENSORRT_UNROLL
    for (int k = 0; k < degree; ++k) {
      sum = MulAdd(x[2 * k], Splat(kRule.products[row][k]), sum);
    }
    return sum;
  }

  static HWY_INLINE void InputLine(const Floats (&x)[kSide], Floats (&y)[kSide]) {
    y[0] = Combination(x, kPairs, kPairs);
    y[kSide - 1] = Combination(x + 1, kPairs, kPairs);
    TENSORRT_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      const Floats even = Combination(x + 2, i, kPairs - 1);
      const Floats odd = Combination(x + 1, i, kPairs - 1);
      y[2 * i + 1] = MulAdd(odd, Splat(kRule.powers[i][1]), even);
      y[2 * i + 2] = NegMulAdd(odd, Splat(kRule.powers[i][1]), even);
    }
  }

  static HWY_INLINE void FilterLine(Floats a, Floats b, Floats c, Floats (&y)[kSide]) {
    y[0] = Mul(a, Splat(kRule.weights[kPairs]));
    y[kSide - 1] = c;
    TENSORRT_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      const Floats even = MulAdd(c, Splat(kRule.powers[i][2]), a);
      const Floats point = Splat(kRule.powers[i][1]);
      y[2 * i + 1] = Mul(MulAdd(b, point, even), Splat(kRule.weights[i]));
      y[2 * i + 2] = Mul(NegMulAdd(b, point, even), Splat(kRule.weights[i]));
    }
  }

  static HWY_INLINE void OutputLine(const Floats (&x)[kSide], Floats (&y)[kTile]) {
    y[0] = x[0];
    y[kTile - 1] = x[kSide - 1];
    TENSORRT_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      const Floats halves[] = {Add(x[2 * i + 1], x[2 * i + 2]), Sub(x[2 * i + 1], x[2 * i + 2])};
      y[0] = Add(y[0], halves[0]);
      TENSORRT_UNROLL
      for (int k = 1; k < kTile; ++k) {
        const Floats power = Splat(kRule.powers[i][k]);
        y[k] = i == 0 && k < kTile - 1 ? Mul(halves[k % 2], power)
                                       : MulAdd(halves[k % 2], power, y[k]);
      }
    }
  }

  static void Filters(const float* taps, int64_t count, float* points, int64_t point_stride) {
    for (int64_t i = 0; i < count; i += kLanes) {
      Floats columns[3][kSide];
      for (int x = 0; x < 3; ++x) {
        const float* top = taps + x * count + i;
        FilterLine(LoadAll(top), LoadAll(top + 3 * count), LoadAll(top + 6 * count), columns[x]);
      }
      for (int y = 0; y < kSide; ++y) {
        Floats line[kSide];
        FilterLine(columns[0][y], columns[1][y], columns[2][y], line);
        TENSORRT_UNROLL
        for (int x = 0; x < kSide; ++x) {
          StoreAll(line[x], points + (y * kSide + x) * point_stride + i);
        }
      }
    }
  }

  // In both directions the last vector overlaps the one before it, rather than being partial.

  static void Input(const WinogradInput& input, float* points, int64_t point_stride) {
    const int64_t channels = input.channels;
    const std::byte* const* pixels = input.pixels;
    for (int64_t next = 0; next < channels; next += kLanes) {
      const int64_t c = std::min(next, channels - kLanes);
      Floats lines[kSide][kSide];
      for (int y = 0; y < kSide; ++y) {
        Floats line[kSide];
        TENSORRT_UNROLL
        for (int x = 0; x < kSide; ++x) {
          line[x] = LoadAll(reinterpret_cast<const float*>(pixels[y * kSide + x]) + c);
        }
        InputLine(line, lines[y]);
      }
      for (int x = 0; x < kSide; ++x) {
        Floats column[kSide];
        Floats result[kSide];
        TENSORRT_UNROLL
        for (int y = 0; y < kSide; ++y) column[y] = lines[y][x];
        InputLine(column, result);
        TENSORRT_UNROLL
        for (int y = 0; y < kSide; ++y) {
          StoreAll(result[y], points + (y * kSide + x) * point_stride + c);
        }
      }
    }
  }

  static void Output(const float* points, int64_t point_stride, const WinogradOutput& output) {
    const WinogradOutput tile = output;  // A copy, which the stores cannot alias.
    const Floats low = Splat(tile.clamp.low);
    const Floats high = Splat(tile.clamp.high);
    for (int64_t next = 0; next < tile.channels; next += kLanes) {
      const int64_t c = std::min(next, tile.channels - kLanes);
      Floats columns[kSide][kTile];
      for (int x = 0; x < kSide; ++x) {
        Floats column[kSide];
        TENSORRT_UNROLL
        for (int y = 0; y < kSide; ++y) {
          column[y] = LoadAll(points + (y * kSide + x) * point_stride + c);
        }
        OutputLine(column, columns[x]);
      }
      const Floats bias = tile.bias != nullptr ? LoadAll(tile.bias + c) : Splat(0);
      for (int64_t y = 0; y < tile.height; ++y) {
        Floats line[kSide];
        Floats result[kTile];
        TENSORRT_UNROLL
        for (int x = 0; x < kSide; ++x) line[x] = columns[x][y];
        OutputLine(line, result);
        TENSORRT_UNROLL
        for (int x = 0; x < kTile; ++x) {
          if (x >= tile.width) break;
          const int64_t at = y * tile.line_stride + x * tile.pixel_stride + c;
          Floats value = Add(result[x], bias);
          if (tile.residual != nullptr) value = Add(value, LoadAll(tile.residual + at));
          StoreAll(Between(value, low, high), tile.out + at);
        }
      }
    }
  }

  // One strong pixel vouches for up to nine windows, so few are looked at on their own.
  static bool IsAccurate(const WinogradInput& input, int64_t height, int64_t width) {
    const float largest = LargestMagnitude<kSide * kSide>(input.pixels, input.channels);
    if (!(largest < kWinogradMaxMagnitude)) return false;
    constexpr uint64_t kWindow = 7 | 7 << kSide | 7 << 2 * kSide;
    uint64_t strong = 0;  // A bit for each pixel, as in the next one.
    uint64_t unseen = ~strong;
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        const uint64_t window = kWindow << (y * kSide + x);
        while ((window & strong) == 0) {
          if ((window & unseen) == 0) return false;
          const int last = 63 - std::countl_zero(window & unseen);
          const float magnitude = LargestMagnitude<1>(input.pixels + last, input.channels);
          strong |= uint64_t{magnitude * kWinogradMaxSpread >= largest} << last;
          unseen ^= uint64_t{1} << last;
        }
      }
    }
    return true;
  }

  static constexpr WinogradKernels kKernels = {kTile, Filters, Input, Output, IsAccurate};
};

struct IntegerTransforms {
  using ShortTag = hn::ScalableTag<int16_t>;
  using Shorts = hn::Vec<ShortTag>;
  static constexpr int64_t kShorts = 2 * kLanes;

  static HWY_INLINE void InputLine(Shorts a, Shorts b, Shorts c, Shorts d, Shorts (&y)[4]) {
    y[0] = Sub(a, c);
    y[1] = Add(b, c);
    y[2] = Sub(c, b);
    y[3] = Sub(d, b);
  }

  static void Input(const WinogradInput& input, float* points, int64_t point_stride) {
    const hn::Rebind<uint8_t, ShortTag> bytes;
    const auto flip = Set(bytes, input.flip);
    // The zero point cancels at every point but the one that adds four pixels.
    const Shorts zeros = Set(ShortTag(), static_cast<int16_t>(4 * (input.zero ^ input.flip)));
    for (int64_t next = 0; next < input.channels; next += kShorts) {
      const int64_t c = std::min(next, input.channels - kShorts);
      Shorts lines[4][4];
      TENSORRT_UNROLL
      for (int y = 0; y < 4; ++y) {
        Shorts line[4];
        TENSORRT_UNROLL
        for (int x = 0; x < 4; ++x) {
          const auto* pixel = reinterpret_cast<const uint8_t*>(input.pixels[4 * y + x]);
          line[x] = PromoteTo(ShortTag(), Xor(LoadU(bytes, pixel + c), flip));
        }
        InputLine(line[0], line[1], line[2], line[3], lines[y]);
      }
      TENSORRT_UNROLL
      for (int x = 0; x < 4; ++x) {
        Shorts result[4];
        InputLine(lines[0][x], lines[1][x], lines[2][x], lines[3][x], result);
        if (x == 1) result[1] = Sub(result[1], zeros);
        TENSORRT_UNROLL
        for (int y = 0; y < 4; ++y) {
          StoreAll(BitCast(FloatTag(), result[y]), points + (4 * y + x) * point_stride + c / 2);
        }
      }
    }
  }

  static void Output(const float* points, int64_t point_stride, const WinogradOutput& output) {
    const WinogradOutput tile = output;
    for (int64_t next = 0; next < tile.channels; next += kLanes) {
      const int64_t c = std::min(next, tile.channels - kLanes);
      for (int64_t y = 0; y < tile.height; ++y) {
        Ints line[4];
        TENSORRT_UNROLL
        for (int x = 0; x < 4; ++x) {
          Ints column[3];
          TENSORRT_UNROLL
          for (int i = 0; i < 3; ++i) {
            column[i] = BitCast(IntTag(), LoadAll(points + (4 * (y + i) + x) * point_stride + c));
          }
          line[x] = Add(y == 0 ? Add(column[0], column[1]) : Sub(column[0], column[1]), column[2]);
        }
        const Ints sums[] = {Add(Add(line[0], line[1]), line[2]),
                             Add(Sub(line[1], line[2]), line[3])};
        for (int64_t x = 0; x < tile.width; ++x) {
          StoreAll(BitCast(FloatTag(), hn::ShiftRight<2>(sums[x])),
                   tile.out + y * tile.line_stride + x * tile.pixel_stride + c);
        }
      }
    }
  }
};

constexpr WinogradKernels kIntegerKernels = {2, nullptr, IntegerTransforms::Input,
                                             IntegerTransforms::Output, nullptr};

constexpr std::array kWinogradKernels = {Transforms<2>::kKernels, Transforms<4>::kKernels,
                                         Transforms<6>::kKernels};

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const WinogradKernels& WinogradKernelsFor(Target target, int64_t tile) {
  return (*TENSORRT_FOR_TARGET(target, kWinogradKernels))[tile / 2 - 1];
}

const WinogradKernels& IntegerWinogradKernels(Target target) {
  return *TENSORRT_FOR_TARGET(target, kIntegerKernels);
}

}  // namespace tensorrt::cpu
#endif
