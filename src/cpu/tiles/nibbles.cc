#include "cpu/tiles/nibbles.h"

#include <algorithm>
#include <cstring>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/nibbles.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64

constexpr int kTileRows = HWY_TARGET == HWY_AVX3 ? 6 : 4;

HWY_INLINE Ints Repeat(const std::byte* word) {
  int32_t value;
  std::memcpy(&value, word, sizeof value);
  return Set(IntTag(), value);
}

// Each `Dot` adds, in every lane, four even levels times four bytes and four odd ones likewise.
struct QuadDot {
  static constexpr std::string_view kName = kQuadProductName;
  static HWY_INLINE Ints Add(Ints sum, Ints even, Ints odd, Ints first, Ints second) {
    return AddQuadProducts(odd, second, AddQuadProducts(even, first, sum));
  }
};

#if HWY_ARCH_X86
struct PairedDot {
  static constexpr std::string_view kName = "i8";
  static HWY_INLINE Ints Add(Ints sum, Ints even, Ints odd, Ints first, Ints second) {
#if HWY_TARGET == HWY_AVX3
    const auto pairs = _mm512_add_epi16(_mm512_maddubs_epi16(even.raw, first.raw),
                                        _mm512_maddubs_epi16(odd.raw, second.raw));
    return sum + Ints{_mm512_madd_epi16(pairs, _mm512_set1_epi16(1))};
#else
    const auto pairs = _mm256_add_epi16(_mm256_maddubs_epi16(even.raw, first.raw),
                                        _mm256_maddubs_epi16(odd.raw, second.raw));
    return sum + Ints{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))};
#endif
  }
};
#else
struct PairedDot {
  static constexpr std::string_view kName = "i8";
  static HWY_INLINE Ints Add(Ints sum, Ints even, Ints odd, Ints first, Ints second) {
    const auto bytes = [](Ints words) { return vreinterpretq_s8_s32(words.raw); };
    const int16x8_t low = vmlal_s8(vmull_s8(vget_low_s8(bytes(even)), vget_low_s8(bytes(first))),
                                   vget_low_s8(bytes(odd)), vget_low_s8(bytes(second)));
    const int16x8_t high =
        vmlal_high_s8(vmull_high_s8(bytes(even), bytes(first)), bytes(odd), bytes(second));
    return Ints(vpadalq_s16(sum.raw, vpaddq_s16(low, high)));
  }
};

/// Two rows by two columns in one instruction. A lone row is left to `QuadDot`.
struct MatrixDot : QuadDot {
  static constexpr std::string_view kName = "i8-smmla";

  /// While a block lasts, `left` has columns 0 and 1 of both rows, and `right` the others.
  static HWY_INLINE void AddRows(Ints& left, Ints& right, Ints even, Ints odd,
                                 const std::byte* upper, const std::byte* lower) {
    const int8x16_t rows = vcombine_s8(vld1_s8(reinterpret_cast<const int8_t*>(upper)),
                                       vld1_s8(reinterpret_cast<const int8_t*>(lower)));
    asm(".arch armv8.2-a+crypto+dotprod+i8mm\n\tsmmla %0.4s, %2.16b, %3.16b\n\tsmmla %1.4s, "
        "%2.16b, %4.16b"
        : "+&w"(left.raw), "+&w"(right.raw)
        : "w"(rows), "w"(vzip1q_s32(even.raw, odd.raw)), "w"(vzip2q_s32(even.raw, odd.raw)));
  }
  static HWY_INLINE void SortRows(Ints& left, Ints& right) {
    const Ints upper = ConcatLowerLower(IntTag(), right, left);
    right = ConcatUpperUpper(IntTag(), right, left);
    left = upper;
  }
};
#endif

HWY_INLINE Floats ReadScales(const std::byte* at, bool is_narrow) {
  if (!is_narrow) return LoadAll(reinterpret_cast<const float*>(at));
  const auto halves = LoadU(hn::Rebind<uint16_t, IntTag>(), reinterpret_cast<const uint16_t*>(at));
  return BitCast(FloatTag(), hn::ShiftLeft<16>(PromoteTo(IntTag(), halves)));
}

/// Some rows times one band, into `totals`, which are [kRows][2] vectors.
template <typename Dot, int kRows>
HWY_NOINLINE void MultiplyTile(const NibbleBlocks& given, const std::byte* weights, int64_t column,
                               const std::byte* data, int64_t stride, float* totals) {
  constexpr bool kPairsRows = kRows > 1 && requires { &Dot::SortRows; };
  constexpr int64_t kStreamingDistance = 4096;
  const NibbleBlocks blocks = given;
  const Ints low_bits = Set(IntTag(), 0x0f0f0f0f);
  Floats total[kRows][2];
  TENSORRT_UNROLL
  for (int i = 0; i < 2 * kRows; ++i) total[i / 2][i % 2] = Splat(0);

  int64_t at = column * blocks.count;  // Among the scales.
  for (int64_t half = 0; half < blocks.count * blocks.halves; ++half) {
    Ints sums[kRows][2];
    TENSORRT_UNROLL
    for (int i = 0; i < 2 * kRows; ++i) sums[i / 2][i % 2] = Zero(IntTag());
    const std::byte* bytes = data;
    for (const std::byte* end = data + blocks.size; bytes != end;
         bytes += 8, weights += 8 * kLanes) {
      Ints even[2], odd[2];
      TENSORRT_UNROLL
      for (int v = 0; v < 2; ++v) {
        if (4 * kLanes * v % kCacheLine == 0)
          Prefetch(weights + 4 * kLanes * v + (kRows == 1 ? kStreamingDistance : 0));
        const Ints levels = LoadU(IntTag(), reinterpret_cast<const int32_t*>(weights) + v * kLanes);
        even[v] = And(levels, low_bits);
        odd[v] = And(hn::ShiftRight<4>(levels), low_bits);
      }
      TENSORRT_UNROLL
      for (int i = 0; i < 2 * kRows; ++i) {
        const std::byte* row = bytes + i / 2 * stride;
        Ints& sum = sums[i / 2][i % 2];
        if constexpr (!kPairsRows) {
          sum = Dot::Add(sum, even[i % 2], odd[i % 2], Repeat(row), Repeat(row + 4));
        } else if (i / 2 % 2 == 0) {
          Dot::AddRows(sum, sums[i / 2 + 1][i % 2], even[i % 2], odd[i % 2], row, row + stride);
        }
      }
    }
    if constexpr (kPairsRows) {
      TENSORRT_UNROLL
      for (int i = 0; i < kRows; ++i)
        Dot::SortRows(sums[i / 2 * 2][i % 2], sums[i / 2 * 2 + 1][i % 2]);
    }

    const std::byte* stored = blocks.scales + at * blocks.ScaleBytes();
    Prefetch(stored + kStreamingDistance / 4);
    Floats scales[] = {ReadScales(stored, blocks.is_narrow),
                       ReadScales(stored + kLanes * blocks.ScaleBytes(), blocks.is_narrow)};
    const auto add_block = [&](auto correction) HWY_ATTR {
      TENSORRT_UNROLL
      for (int i = 0; i < 2 * kRows; ++i) {
        const auto& rounded = *reinterpret_cast<const RoundedBlock*>(bytes + i / 2 * stride);
        const Ints offset = Set(IntTag(), rounded.offset);
        const Floats sum =
            correction(ConvertTo(FloatTag(), Add(sums[i / 2][i % 2], offset)), offset, i % 2);
        total[i / 2][i % 2] =
            MulAdd(sum, Mul(scales[i % 2], Splat(rounded.scale)), total[i / 2][i % 2]);
      }
    };
    // An 8-bit level less its zero point z is (low - 8) - (z - 136) + 16 * (high - 8).
    const bool is_high = (half & (blocks.halves - 1)) != 0;
    if (is_high) scales[0] *= Splat(16), scales[1] *= Splat(16);
    if (!is_high && (blocks.zeros != nullptr || blocks.halves == 2)) {
      const auto excess = [&](int v) HWY_ATTR {
        const Floats zero =
            blocks.zeros != nullptr ? LoadAll(blocks.zeros + at + v * kLanes) : Splat(128);
        return MulSub(zero, Splat(0.125f), Splat(blocks.halves == 2 ? 17 : 1));
      };
      const Floats eighths[] = {excess(0), excess(1)};
      add_block([&](Floats sum, Ints offset, int v)
                    HWY_ATTR { return MulAdd(ConvertTo(FloatTag(), offset), eighths[v], sum); });
    } else {
      add_block([](Floats sum, Ints, int) HWY_ATTR { return sum; });
    }
    if (!is_high && blocks.halves == 2) continue;
    data += blocks.DataBytes();
    at += 2 * kLanes;
  }
  TENSORRT_UNROLL
  for (int i = 0; i < 2 * kRows; ++i) StoreAll(total[i / 2][i % 2], totals + i * kLanes);
}

void Finish(const PanelProduct& product, const float* totals, int64_t row, int64_t rows,
            int64_t column) {
  const Floats low = Splat(product.clamp.low), high = Splat(product.clamp.high);
  for (int64_t r = row; r < row + rows; ++r, totals += 2 * kLanes) {
    for (int64_t c = column; c < std::min(column + 2 * kLanes, product.columns); c += kLanes) {
      const int64_t left = product.columns - c;
      Floats sum = LoadAll(totals + c - column);
      if (product.bias != nullptr) sum = Add(sum, LoadUpTo(product.bias + c, left));
      if (product.addend != nullptr)
        sum = Add(sum, LoadUpTo(product.addend + r * product.addend_stride + c, left));
      StoreUpTo(Between(sum, low, high), product.out + r * product.out_stride + c, left);
    }
  }
}

template <typename Dot>
void Multiply(const NibbleBlocks& blocks, const PanelProduct& product) {
  const DataRows& data = product.data;
  HWY_ALIGN float totals[kTileRows * 2 * kLanes];
  for (int64_t column = 0; column < product.columns; column += 2 * kLanes) {
    const std::byte* band = product.weights + column * blocks.WeightBytesPerColumn();
    for (int64_t row = 0; row < data.count;) {
      const int64_t rows = data.count - row >= kTileRows ? kTileRows : 1;
      (rows == 1 ? MultiplyTile<Dot, 1>
                 : MultiplyTile<Dot, kTileRows>)(blocks, band, column,
                                                 data.first + row * data.stride, data.stride,
                                                 totals);
      Finish(product, totals, row, rows, column);
      row += rows;
    }
  }
}

void Round(const float* from, int64_t depth, const NibbleBlocks& blocks, std::byte* to) {
  const hn::Rebind<int8_t, IntTag> narrow;
  const hn::Full128<uint8_t> sixteen;
  constexpr uint8_t kEvenFirst[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
  for (int64_t first = 0; first < depth; first += blocks.size, to += blocks.DataBytes()) {
    const auto read = [&](int64_t i) HWY_ATTR {
      return first + i < depth ? LoadUpTo(from + first + i, depth - first - i) : Splat(0);
    };
    Ints highest = Zero(IntTag());  // As bits, among which a NaN is the greatest.
    for (int64_t i = 0; i < blocks.size; i += kLanes)
      highest = Max(highest, BitCast(IntTag(), Abs(read(i))));
    const Floats largest = BitCast(FloatTag(), MaxOfLanes(IntTag(), highest));
    const Floats scale = Mul(AtLeast(largest, Splat(0x1p-100f)), Splat(1.0f / 127));
    const Floats factor = Div(Splat(1), scale);
    Ints sum = Zero(IntTag());
    auto* bytes = reinterpret_cast<uint8_t*>(to);
    for (int64_t i = 0; i < blocks.size; i += kLanes) {
      const Ints levels = NearestInt(Mul(read(i), factor));
      sum = Add(sum, levels);
      StoreU(DemoteTo(narrow, levels), narrow, reinterpret_cast<int8_t*>(bytes + i));
    }
    for (int64_t i = 0; i < blocks.size; i += 16) {
      StoreU(TableLookupBytes(LoadU(sixteen, bytes + i), LoadU(sixteen, kEvenFirst)), sixteen,
             bytes + i);
    }
    const RoundedBlock rounded{GetLane(MulAdd(largest, Splat(0), scale)),
                               GetLane(SumOfLanes(IntTag(), Neg(hn::ShiftLeft<3>(sum))))};
    std::memcpy(to + blocks.size, &rounded, sizeof rounded);
  }
}

template <typename Dot>
constexpr NibbleKernel kKernel{Dot::kName, 2 * kLanes, Round, Multiply<Dot>};

std::vector<const NibbleKernel*> Kernels() {
  std::vector<const NibbleKernel*> kernels;
#if HWY_ARCH_ARM
  if (Has(Extension::kMatrixProduct)) kernels.push_back(&kKernel<MatrixDot>);
#endif
  if (HasQuadProducts()) kernels.push_back(&kKernel<QuadDot>);
  kernels.push_back(&kKernel<PairedDot>);
  return kernels;
}

#else
std::vector<const NibbleKernel*> Kernels() { return {}; }
#endif

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

std::vector<const NibbleKernel*> NibbleKernelsFor(Target target) {
  return TENSORRT_FOR_TARGET(target, Kernels)();
}

}  // namespace tensorrt::cpu
#endif
