#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "cpu/launches.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/gemm.h"
#include "cpu/matmul/products.h"

// A BlockMatMul whose data may be rounded to 8 bits.

namespace tensorrt::cpu {
namespace {

// Longer blocks would have sums that floats round.
constexpr int64_t kMaxBlockSize = 1024;

// Turns [columns, count] into [bands, count, band], where the last column fills the last band.
template <typename T>
void Interleave(int64_t columns, int64_t count, int64_t band, void* packed, auto read) {
  T* to = static_cast<T*>(packed);
  for (int64_t first = 0; first < columns; first += band) {
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t column = first; column < first + band; ++column)
        *to++ = read(std::min(column, columns - 1) * count + i);
    }
  }
}

uint32_t WordAt(const uint8_t* levels, int64_t index, const NibbleBlocks& blocks) {
  uint32_t word = 0;
  if (blocks.halves == 1) {
    std::memcpy(&word, levels + 4 * index, sizeof word);
    return word;
  }
  const int64_t words = blocks.size / 8;
  levels += index / (2 * words) * blocks.size + index % words * 8;
  for (int k = 0; k < 8; ++k) word |= (levels[k] >> (index / words % 2 * 4) & 15U) << (4 * k);
  return word;
}

template <typename T>
void PackBands(const Call& call, size_t input, int64_t count, int64_t band, int bits,
               WeightPacker& packer, auto read) {
  const int64_t columns = call.inputs[input].Shape()[0];
  const Packing packing{fmt::format("bands of {} for {} bits", band, bits),
                        {RoundUp(columns, band), count, sizeof(T)},
                        DType::kUInt8};
  packer.Pack(input, packing, [&](void* to) { Interleave<T>(columns, count, band, to, read); });
}

void PackLevels(const Call& call, size_t input, const NibbleBlocks& blocks, int64_t band,
                WeightPacker& packer) {
  PackBands<uint32_t>(call, input, blocks.WeightBytesPerColumn() / 4, band,
                      4 * static_cast<int>(blocks.halves), packer,
                      [&, levels = ConstantOf<uint8_t>(call, input)](int64_t i) {
                        return WordAt(levels, i, blocks);
                      });
}

class GatherFromBands final : public Kernel {
 public:
  GatherFromBands(int64_t band, Target target) : band_(band), target_(target) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    return SpecializeGatherFromBands(call, {ThreadPool::Of(queue), target_}, band_);
  }

 private:
  int64_t band_;
  Target target_;
};

class RoundedMatMulLaunch final : public ProductLaunch {
 public:
  RoundedMatMulLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        columns_(call.outputs[0].Shape().back()),
        rows_(ElementCount(call.outputs[0].Shape()) / columns_),
        depth_(call.inputs[op::kData].Shape().back()),
        row_bytes_(plan.nibbles.count * plan.nibbles.DataBytes()),
        gemm_({.rows = rows_,
               .columns = columns_,
               .depth = depth_,
               .makes_panels = true,
               .max_steps = INT32_MAX},
              plan, call, pool, scratch_),
        rounded_(scratch_.Add(CheckedMul(rows_, row_bytes_))) {}

  std::string Name() const override {
    return NameWithTarget(fmt::format("{}.q{}.{}", rows_ == 1 ? "gemv" : "gemm",
                                      4 * plan_.nibbles.halves, plan_.nibble_kernel->name));
  }

  void Run(const Arguments& arguments) override {
    const NibbleKernel& kernel = *plan_.nibble_kernel;
    const NibbleBlocks& blocks = plan_.nibbles;
    std::byte* rounded = rounded_.In(arguments);
    pool_.ParallelRanges(rows_, 4 * depth_, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) {
        kernel.round(InputOf<float>(arguments, op::kData) + row * depth_, depth_, blocks,
                     rounded + row * row_bytes_);
      }
    });
    const auto locate = [&](int64_t, int64_t first, int64_t count, const std::byte**) {
      return RowBlock{{count, rounded + first * row_bytes_, row_bytes_}, first};
    };
    const auto multiply = [&](PanelProduct& product, const PanelPosition& at, const PanelPosition&,
                              float*) {
      NibbleBlocks part = blocks;
      part.scales = InputOf(arguments, op::kScale) + at.column * blocks.count * blocks.ScaleBytes();
      part.zeros = Advance(InputOf<float>(arguments, op::kWeightZero), at.column * blocks.count);
      product.weights =
          InputOf(arguments, op::kWeights) + at.column * blocks.WeightBytesPerColumn();
      kernel.multiply(part, product);
    };
    gemm_.Run(arguments, locate, multiply);
  }

 private:
  int64_t columns_, rows_, depth_, row_bytes_;
  Gemm gemm_;
  ScratchArea rounded_;
};

}  // namespace

bool PackRoundedMatMul(const Call& call, WeightPacker& packer, ProductPlan& plan) {
  const op::BlockMatMul& matmul = *call.op.As<op::BlockMatMul>();
  const std::vector<const NibbleKernel*> kernels = NibbleKernelsFor(plan.target);
  const auto is_fixed = [&](size_t input) { return !call.Has(input) || call.IsConstant(input); };
  if (!matmul.may_round_data || matmul.bits == 2 || matmul.block_size > kMaxBlockSize ||
      kernels.empty() || !is_fixed(op::kWeights) || !is_fixed(op::kScale) ||
      !is_fixed(op::kWeightZero) || CountOf(call, op::kScale) == 0) {
    return false;
  }
  const Extents shape = call.inputs[op::kWeights].Shape();
  // The scales of a model that was trained in bfloat16 lose nothing in 16 bits.
  const auto* scales = ConstantOf<uint32_t>(call, op::kScale);
  const bool is_narrow = std::all_of(scales, scales + shape[0] * shape[1],
                                     [](uint32_t bits) { return (bits & 0xffff) == 0; });
  const NibbleBlocks& blocks =
      plan.nibbles = {matmul.block_size, shape[1], matmul.bits / 4, is_narrow};
  plan.nibble_kernel = kernels[0];
  const int64_t band = kernels[0]->band_columns;
  const auto pack_floats = [&](size_t input) {
    PackBands<uint32_t>(call, input, shape[1], band, matmul.bits, packer,
                        [bits = ConstantOf<uint32_t>(call, input)](int64_t i) { return bits[i]; });
  };
  PackLevels(call, op::kWeights, blocks, band, packer);
  if (is_narrow) {
    PackBands<uint16_t>(call, op::kScale, shape[1], band, matmul.bits, packer,
                        [scales](int64_t i) { return scales[i] >> 16; });
  } else {
    pack_floats(op::kScale);
  }
  if (call.Has(op::kWeightZero)) pack_floats(op::kWeightZero);
  return true;
}

[[gnu::cold]] std::unique_ptr<Kernel> PrepareGatherFromWeights(const Call& call,
                                                               WeightPacker& packer,
                                                               Target target) {
  const auto* gather = call.op.As<op::Gather>();
  if (gather == nullptr || gather->axis != 0 || !call.inputs[0].is_also_rounded_weights)
    return nullptr;
  const std::vector<const NibbleKernel*> kernels = NibbleKernelsFor(target);
  const Extents shape = call.inputs[0].Shape();
  if (kernels.empty() || call.inputs[0].type.dtype != DType::kUInt8 || shape.size() != 3 ||
      shape[2] % 4 != 0) {
    return nullptr;
  }
  PackLevels(call, 0, {shape[2] * 2, shape[1], 1, false}, kernels[0]->band_columns, packer);
  return std::make_unique<GatherFromBands>(kernels[0]->band_columns, target);
}

std::unique_ptr<Launch> LaunchRoundedMatMul(const ProductPlan& plan, const Call& call,
                                            ThreadPool& pool) {
  return std::make_unique<RoundedMatMulLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
