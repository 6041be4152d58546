#include "cpu/tiles/block_panel.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/block_panel.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

template <int kBits>
struct Blocks {
  using WordTag = hn::RebindToUnsigned<FloatTag>;
  using Words = hn::Vec<WordTag>;
  static constexpr int kFields = 32 / kBits;
  static constexpr uint32_t kMask = (1u << kBits) - 1;

  static HWY_INLINE Floats ToFloats(Words words) {
    return ConvertTo(FloatTag(), BitCast(IntTag(), words));
  }

  static HWY_INLINE Floats ZeroPoints(const BlockPanel& panel, int64_t at) {
    return panel.zeros != nullptr ? LoadAll(panel.zeros + at) : Splat(1 << (kBits - 1));
  }

  static void Dequantize(const BlockPanel& panel, const PanelProduct& product, float* weights) {
    const int64_t stride = product.weight_stride / kWordBytes;
    const int64_t end = panel.first_step + product.data.depth;
    for (int64_t strip = 0; strip * kLanes < product.columns; ++strip) {
      const uint32_t* words = panel.words + strip * panel.word_strip;
      float* to = weights + strip * kLanes;
      int64_t step = panel.first_step;
      for (int64_t block = step / panel.block_size; step < end; ++block) {
        const int64_t at = strip * panel.scale_strip + block * kLanes;
        const Floats scale = LoadAll(panel.scales + at);
        const Floats zero = ZeroPoints(panel, at);
        for (const int64_t stop = std::min(end, (block + 1) * panel.block_size); step < stop;
             step += kFields) {
          Words word = LoadU(WordTag(), words + step / kFields * kLanes);
          TENSORRT_UNROLL
          for (int i = 0; i < kFields; ++i, to += stride) {
            StoreAll(Mul(Sub(ToFloats(And(word, Set(WordTag(), kMask))), zero), scale), to);
            word = hn::ShiftRight<kBits>(word);
          }
        }
      }
    }
  }

  /// A field that is masked but not shifted is too large by a power of two. The last one is shifted
  /// instead, to keep it out of the sign bit.
  static constexpr std::array<float, kBlockUnit> kCompensation = [] {
    std::array<float, kBlockUnit> factors{};
    for (int i = 0; i < kBlockUnit; ++i) {
      const int field = i % kFields;
      factors[i] = field == kFields - 1 ? 1 : 1 / static_cast<float>(1u << (field * kBits));
    }
    return factors;
  }();

  /// A row of data, compensated, and its sum over each unit.
  struct Row {
    HWY_ALIGN float values[kMaxFusedDepth];
    float sums[kMaxFusedDepth / kBlockUnit];
  };

  static void PrepareRow(const float* data, int64_t depth, Row& row) {
    for (int64_t unit = 0; unit * kBlockUnit < depth; ++unit) {
      Floats sum = Splat(0);
      for (int64_t i = 0, k = unit * kBlockUnit; i < kBlockUnit; i += kLanes, k += kLanes) {
        const Floats values = k < depth ? LoadUpTo(data + k, depth - k) : Splat(0);
        StoreAll(Mul(values, LoadAll(&kCompensation[i])), row.values + k);
        sum = Add(sum, values);
      }
      row.sums[unit] = SumOf(sum);
    }
  }

  static Floats MultiplyStrip(const BlockPanel& panel, int64_t strip, const Row& row,
                              int64_t depth) {
    constexpr int64_t kStreamingDistance = 512;
    const uint32_t* words =
        panel.words + strip * panel.word_strip + panel.first_step / kFields * kLanes;
    Floats total = Splat(0);
    for (int64_t block = panel.first_step / panel.block_size, k = 0; k < depth; ++block) {
      Floats sums[4] = {Splat(0), Splat(0), Splat(0), Splat(0)};
      float data_sum = 0;
      for (const int64_t stop = std::min(depth, (block + 1) * panel.block_size - panel.first_step);
           k < stop; k += kBlockUnit) {
        TENSORRT_UNROLL
        for (int first = 0; first < kBlockUnit; first += kFields, words += kLanes) {
          Prefetch(words + kStreamingDistance);
          const Words word = LoadU(WordTag(), words);
          TENSORRT_UNROLL
          for (int i = 0; i < kFields; ++i) {
            const Words field = i == kFields - 1 ? hn::ShiftRight<32 - kBits>(word)
                                                 : And(word, Set(WordTag(), kMask << (i * kBits)));
            sums[i % 4] = MulAdd(ToFloats(field), Splat(row.values[k + first + i]), sums[i % 4]);
          }
        }
        data_sum += row.sums[k / kBlockUnit];
      }
      const int64_t at = strip * panel.scale_strip + block * kLanes;
      const Floats sum = Add(Add(sums[0], sums[1]), Add(sums[2], sums[3]));
      total = MulAdd(NegMulAdd(ZeroPoints(panel, at), Splat(data_sum), sum),
                     LoadAll(panel.scales + at), total);
    }
    return total;
  }

  static void Multiply(const BlockPanel& panel, const PanelProduct& product) {
    const DataRows& data = product.data;
    Row row;
    for (int64_t r = 0; r < data.count; ++r) {
      PrepareRow(reinterpret_cast<const float*>(data.first + r * data.stride + data.offset),
                 data.depth, row);
      for (int64_t c = 0; c < product.columns; c += kLanes) {
        const int64_t left = product.columns - c;
        Floats sum = MultiplyStrip(panel, c / kLanes, row, data.depth);
        if (product.bias != nullptr) sum = Add(sum, LoadUpTo(product.bias + c, left));
        if (product.addend != nullptr) {
          sum = Add(sum, LoadUpTo(product.addend + r * product.addend_stride + c, left));
        }
        StoreUpTo(Between(sum, Splat(product.clamp.low), Splat(product.clamp.high)),
                  product.out + r * product.out_stride + c, left);
      }
    }
  }

  static constexpr BlockPanelKernels kKernels = {Dequantize, Multiply};
};

constexpr std::array kBlockKernels = {Blocks<2>::kKernels, Blocks<4>::kKernels,
                                      Blocks<8>::kKernels};

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const BlockPanelKernels& BlockPanelKernelsFor(Target target, int bits) {
  return (*TENSORRT_FOR_TARGET(target, kBlockKernels))[bits / 4];
}

}  // namespace tensorrt::cpu
#endif
