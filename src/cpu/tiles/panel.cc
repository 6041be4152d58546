#include "cpu/tiles/panel.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/arithmetic.h"
#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/panel.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

// The sums, one step of weights and a word of data fill the registers. For Arm, GCC loads the words
// of all rows at once. Without a fused multiply-add, WebAssembly needs registers for the products.
constexpr int kTileVectors = kRegisters / 8;
#if HWY_ARCH_WASM && !defined(__wasm_relaxed_simd__)
constexpr int kTileRows = 4;
#else
constexpr int kTileRows = HWY_ARCH_ARM ? 5 : 6;
#endif

struct FloatMath {
  using Vector = Floats;
  static constexpr std::string_view kName = "f32";
  static constexpr int kValuesPerWord = 1;
  static constexpr int kWeightBytes = 4;
  static constexpr int kRows = kTileRows;
  static constexpr bool kSignedData = true;

  static HWY_INLINE Floats LoadWeights(const std::byte* from) {
    return LoadAll(reinterpret_cast<const float*>(from));
  }
  static HWY_INLINE Floats Accumulate(Floats data, Floats weights, Floats sum) {
#if HWY_TARGET == HWY_AVX2
    // In unrolled steps GCC picks the forms that overwrite a factor, and runs out of registers.
    auto raw = sum.raw;
    asm("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(data.raw), "x"(weights.raw));
    return Floats{raw};
#else
    return MulAdd(data, weights, sum);
#endif
  }
};

// Widening to 16 bits keeps the sums exact, where the 8-bit multiplication of x86 would saturate.
struct WideningMath {
  using Vector = Ints;
  static constexpr std::string_view kName = "i8";
  static constexpr int kValuesPerWord = HWY_ARCH_X86 ? 2 : 1;
  static constexpr int kWeightBytes = kValuesPerWord;
  static constexpr int kRows =
      HWY_TARGET == HWY_AVX3 ? kTileRows : kTileRows - 1;  // Products need registers too.
  static constexpr bool kSignedData = false;
  using ValueTag = hn::ScalableTag<std::conditional_t<HWY_ARCH_X86, int16_t, int32_t>>;

  static HWY_INLINE Ints LoadWeights(const std::byte* from) {
    const auto bytes = LoadU(hn::Rebind<int8_t, ValueTag>(), reinterpret_cast<const int8_t*>(from));
    return BitCast(IntTag(), PromoteTo(ValueTag(), bytes));
  }
  static HWY_INLINE Ints Accumulate(Ints data, Ints weights, Ints sum) {
#if HWY_ARCH_X86
    Ints unused = Zero(IntTag());
    return ReorderWidenMulAccumulate(IntTag(), BitCast(ValueTag(), data),
                                     BitCast(ValueTag(), weights), sum, unused);
#else
    return Add(Mul(data, weights), sum);
#endif
  }
};

struct PairMath : WideningMath {
  static constexpr std::string_view kName = "i16";
  static constexpr int kWeightBytes = 4;

  static HWY_INLINE Ints LoadWeights(const std::byte* from) {
    return LoadU(IntTag(), reinterpret_cast<const int32_t*>(from));
  }
};

struct QuadMath : PairMath {
  static constexpr std::string_view kName = kQuadProductName;
  static constexpr int kValuesPerWord = 4;
  static constexpr int kRows = kTileRows;
  static constexpr bool kSignedData = !HWY_ARCH_X86;

  static HWY_INLINE Ints Accumulate(Ints data, Ints weights, Ints sum) {
    return AddQuadProducts(data, weights, sum);
  }
};

/// Where a tile is to prefetch, and how far to move on with each step.
struct Lookahead {
  const std::byte* address;
  int64_t stride;
};

/// The sums of one tile, in registers.
template <typename Math, int kRows, int kVectors>
class Sums {
 public:
  static constexpr int kStepBytes = kVectors * kLanes * Math::kWeightBytes;

  HWY_INLINE Sums(const PanelProduct& product, const float* bias)
      : last_lanes_(product.columns - (kVectors - 1) * kLanes) {
    TENSORRT_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      Vector start = Zero(Tag());
      if constexpr (kIsFloat) {
        if (bias != nullptr) start = LoadPart(bias, v);
      }
      TENSORRT_UNROLL
      for (int r = 0; r < kRows; ++r) sums_[r][v] = start;
    }
  }

  /// Adds the word `at` of each row times one step of weights.
  HWY_INLINE void AddStep(const std::byte* const (&words)[kRows], ptrdiff_t at,
                          const std::byte* weights) {
    Vector step[kVectors];
    TENSORRT_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      step[v] = Math::LoadWeights(weights + v * (kStepBytes / kVectors));
    }
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      hn::TFromD<Tag> word;
      std::memcpy(&word, words[r] + at, sizeof word);
      const Vector repeated = Set(Tag(), word);
      TENSORRT_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums_[r][v] = Math::Accumulate(repeated, step[v], sums_[r][v]);
      }
    }
  }

  /// Keeps GCC from interleaving unrolled steps, for which the registers do not suffice.
  HWY_INLINE void EndStep() {
#if HWY_TARGET == HWY_AVX2
    TENSORRT_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      asm volatile("" : "+x"(sums_[i / kVectors][i % kVectors].raw));
    }
#endif
  }

  HWY_INLINE void Merge(const Sums& other) {
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      TENSORRT_UNROLL
      for (int v = 0; v < kVectors; ++v) sums_[r][v] = Add(sums_[r][v], other.sums_[r][v]);
    }
  }

  HWY_INLINE void Store(const PanelProduct& product, int64_t row) {
    if (product.addend != nullptr) {
      const float* addend = product.addend + row * product.addend_stride;
      TENSORRT_UNROLL
      for (int r = 0; r < kRows; ++r, addend += product.addend_stride) {
        TENSORRT_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums_[r][v] = Add(sums_[r][v], BitCast(Tag(), LoadPart(addend, v)));
        }
      }
    }
    const Floats low = Splat(product.clamp.low);
    const Floats high = Splat(product.clamp.high);
    const int64_t out_stride = product.out_stride;
    float* out = product.out + row * out_stride;
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r, out += out_stride) {
      TENSORRT_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Floats result = BitCast(FloatTag(), sums_[r][v]);
        if constexpr (kIsFloat) result = Between(result, low, high);
        if (IsWhole(v)) {
          StoreAll(result, out + v * kLanes);
        } else {
          StoreFirst(result, out + v * kLanes, last_lanes_);
        }
      }
    }
  }

 private:
  using Vector = typename Math::Vector;
  using Tag = hn::DFromV<Vector>;
  static constexpr bool kIsFloat = std::is_same_v<Vector, Floats>;

  HWY_INLINE bool IsWhole(int vector) const {
    // With AVX-512 a mask costs nothing.
    return vector < kVectors - 1 || (HWY_TARGET != HWY_AVX3 && last_lanes_ == kLanes);
  }

  HWY_INLINE Floats LoadPart(const float* row, int vector) const {
    const float* from = row + vector * kLanes;
    return IsWhole(vector) ? LoadAll(from) : LoadFirst(from, last_lanes_);
  }

  int64_t last_lanes_;
  Vector sums_[kRows][kVectors];
};

template <typename Math, int kRows, int kVectors>
void MultiplyTile(const PanelProduct& product, int64_t row, const Lookahead first) {
  // WebAssembly passes it in memory, and a store in the loop would hold all loads ahead of it.
  Lookahead ahead = first;
  using TileSums = Sums<Math, kRows, kVectors>;
  constexpr bool kIsTall = kRows >= Math::kRows - 1;
  // Tall tiles come in numbers, and share the prefetching of a panel.
  constexpr int kPrefetches =
      std::min<int>(CeilDiv(TileSums::kStepBytes, kCacheLine), kIsTall ? 2 : 4);
  const DataRows& data = product.data;
  TileSums sums(product, product.bias);

  const std::byte* weights = product.weights;
  const ptrdiff_t weight_stride = product.weight_stride;
  const ptrdiff_t word_stride = data.word_stride;
  const ptrdiff_t end = data.offset + data.depth * word_stride;
  // A step of AVX2 is so short that the loop's own instructions slow a core that two threads share.
  const bool unrolls = HWY_TARGET == HWY_AVX2 && kIsTall && kVectors == kTileVectors &&
                       word_stride == kWordBytes && weight_stride == TileSums::kStepBytes &&
                       ahead.stride <= kCacheLine / 2;
  for (int64_t segment = 0; segment < data.segments; ++segment) {
    const std::byte* words[kRows];
    if (data.table != nullptr) {
      const std::byte* const* entries = data.table + segment * data.count + row;
      TENSORRT_UNROLL
      for (int r = 0; r < kRows; ++r) words[r] = entries[r];
    } else {
      TENSORRT_UNROLL
      for (int r = 0; r < kRows; ++r) words[r] = data.first + (row + r) * data.stride;
    }
    ptrdiff_t at = data.offset;
    if (unrolls) {
      for (const int64_t last = end - 4 * kWordBytes; at <= last; at += 4 * kWordBytes) {
        asm("" : "+r"(at));  // One index for all rows, instead of a pointer for each.
        Prefetch(ahead.address);
        Prefetch(ahead.address + 2 * ahead.stride);
        TENSORRT_UNROLL
        for (int i = 0; i < 4; ++i) {
          sums.AddStep(words, at + i * kWordBytes, weights + i * TileSums::kStepBytes);
          sums.EndStep();
        }
        weights += 4 * TileSums::kStepBytes;
        ahead.address += 4 * ahead.stride;
      }
    }
    for (; at != end; at += word_stride) {
      TENSORRT_UNROLL
      for (int i = 0; i < kPrefetches; ++i) Prefetch(ahead.address + i * kCacheLine);
      sums.AddStep(words, at, weights);
      weights += weight_stride;
      ahead.address += ahead.stride;
    }
  }
  sums.Store(product, row);
}

/// One row waits for memory, which serves the four quarters of a narrow panel faster together than
/// in turn.
template <typename Math>
void MultiplyRow(const PanelProduct& product) {
  using RowSums = Sums<Math, 1, kTileVectors>;
  const DataRows& data = product.data;
  const std::byte* const words[] = {data.first + data.offset};
  const int64_t quarter = data.depth / 4;
  RowSums sums[] = {{product, product.bias}, {product, {}}, {product, {}}, {product, {}}};
  for (int64_t first = 0; first < quarter; ++first) {
    TENSORRT_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int64_t step = first + i * quarter;
      sums[i].AddStep(words, step * data.word_stride,
                      product.weights + step * product.weight_stride);
    }
  }
  for (int64_t step = 4 * quarter; step < data.depth; ++step) {
    sums[0].AddStep(words, step * data.word_stride, product.weights + step * product.weight_stride);
  }
  TENSORRT_UNROLL
  for (int i = 1; i < 4; ++i) sums[0].Merge(sums[i]);
  sums[0].Store(product, 0);
}

using Tile = void (*)(const PanelProduct&, int64_t, Lookahead);

/// Kernels that few processors need make do with three heights, which halves their code.
template <typename Math>
constexpr bool kHasAllHeights = HWY_TARGET != HWY_SSE4 &&
                                (HWY_TARGET != HWY_AVX3 || !std::is_same_v<Math, WideningMath>);

/// The tallest tile of at most so many rows.
template <typename Math>
constexpr int TileHeight(int64_t rows) {
  return rows >= Math::kRows ? Math::kRows
                             : static_cast<int>(kHasAllHeights<Math> || rows < 2 ? rows : 2);
}

/// By vectors, then by rows.
template <typename Math, int... kIndex>
constexpr std::array<Tile, sizeof...(kIndex)> ListTiles(std::integer_sequence<int, kIndex...>) {
  return {
      &MultiplyTile<Math, TileHeight<Math>(kIndex % Math::kRows + 1), kIndex / Math::kRows + 1>...};
}

HWY_INLINE void PrefetchRows(const float* first, int64_t stride, int64_t rows, int64_t columns) {
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; c += kCacheLine / kWordBytes) Prefetch(first + r * stride + c);
  }
}

template <typename Math>
void MultiplyPanel(const PanelProduct& product) {
  static constexpr auto kTiles =
      ListTiles<Math>(std::make_integer_sequence<int, Math::kRows * kTileVectors>());
  constexpr int64_t kStreamingDistance = 2048;
  const Tile* tiles = &kTiles[(CeilDiv(product.columns, kLanes) - 1) * Math::kRows];
  const int64_t rows = product.data.count;
  const int64_t count = CeilDiv(rows, Math::kRows);
  constexpr bool kIsWideFloat = HWY_TARGET == HWY_AVX3 && std::is_same_v<Math, FloatMath>;
  if ((HWY_TARGET == HWY_AVX2 || (kIsWideFloat && product.data.depth >= 384)) && rows == 1 &&
      product.data.table == nullptr && product.columns > (kTileVectors - 1) * kLanes) {
    return MultiplyRow<Math>(product);
  }

  // The tiles share the prefetching. A lone one reads each weight once, and keeps ahead of itself.
  const int64_t steps = product.data.depth * product.data.segments;
  Lookahead ahead{product.weights + (steps > 0 ? kStreamingDistance : 0), product.weight_stride};
  if (count > 1) {
    ahead = {product.upcoming.data(),
             CeilDiv(std::ssize(product.upcoming), std::max<int64_t>(count * steps, 1))};
    if (product.upcoming.empty()) ahead.address = product.weights;
  }

  // Rows are dealt evenly, since a short tile cannot keep the multipliers busy.
  const int64_t shortest = rows / count;
  const int64_t taller = rows % count;
  for (int64_t tile = 0, row = 0; row < rows; ++tile) {
    const int64_t height =
        kHasAllHeights<Math> ? shortest + (tile < taller ? 1 : 0) : TileHeight<Math>(rows - row);
    if (product.addend != nullptr && product.addend != product.out) {
      PrefetchRows(product.addend + row * product.addend_stride, product.addend_stride, height,
                   product.columns);
    }
    if (std::is_same_v<Math, FloatMath> && !product.out_is_cached) {  // Integer sums always are.
      PrefetchRows(product.out + row * product.out_stride, product.out_stride, height,
                   product.columns);
    }
    tiles[height - 1](product, row, ahead);
    row += height;
    ahead.address += ahead.stride * steps;
  }
}

template <typename Math>
constexpr PanelKernel kKernel = {.name = Math::kName,
                                 .lanes = kLanes,
                                 .tile_rows = Math::kRows,
                                 .columns = kTileVectors* kLanes,
                                 .values_per_word = Math::kValuesPerWord,
                                 .weight_bytes = Math::kWeightBytes,
                                 .is_integer = !std::is_same_v<Math, FloatMath>,
                                 .signed_data = Math::kSignedData,
                                 .multiply = MultiplyPanel<Math>};

const PanelKernel& FloatKernel() { return kKernel<FloatMath>; }

const PanelKernel& IntegerKernel() {
  if constexpr (kMayHaveQuadProducts) {
    if (HasQuadProducts()) return kKernel<QuadMath>;
  }
  return kKernel<WideningMath>;
}

const PanelKernel* PairKernel() {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET != HWY_AVX3) {
    if (!HasQuadProducts()) return &kKernel<PairMath>;
  }
  return nullptr;
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const PanelKernel& FloatPanelKernel(Target target) {
  return TENSORRT_FOR_TARGET(target, FloatKernel)();
}

const PanelKernel& IntegerPanelKernel(Target target) {
  return TENSORRT_FOR_TARGET(target, IntegerKernel)();
}

const PanelKernel* PairPanelKernel(Target target) {
  return TENSORRT_FOR_TARGET(target, PairKernel)();
}

}  // namespace tensorrt::cpu
#endif
