// Products with block-quantised weights, which stay as the model stores them.

#include <fmt/core.h>
#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "gpu/dispatch.h"
#include "gpu/matmul/fused_blocks.h"
#include "gpu/matmul/tiles.h"
#include "gpu/matmul/weights.h"
#include "gpu/tuning/varied_kernel.h"

namespace tensorrt::gpu {
namespace {

FusedBlocks FusedOf(const Call& call) {
  if (const auto* fused = call.op.As<FusedBlocks>()) return *fused;
  FusedBlocks plain;
  plain.product = *call.op.As<op::BlockMatMul>();
  return plain;
}

struct Sizes {
  explicit Sizes(const Call& call)
      : fused(FusedOf(call)),
        columns(call.outputs[0].Shape().back()),
        rows(ElementCount(call.outputs[0].Shape()) / columns),
        depth(call.inputs[op::kData].Shape().back()) {}

  int64_t Matrices() const { return fused.gate.Empty() ? 1 : 2; }
  int64_t Chunk() const { return fused.product.block_size % 32 == 0 ? 32 : 16; }

  FusedBlocks fused;
  int64_t columns, rows, depth;
};

/// The fields are those of the kernels. A gate's two matrices share a work-group's columns.
struct Variant {
  enum Kind { kStreamed, kTiled, kMma, kRow };
  Kind kind;
  int64_t threads;
  int64_t rows;     ///< Of a work-group.
  int64_t columns;  ///< Likewise.
  int64_t splits;   ///< Among how many work-items, or warps, the depth is shared.

  std::string Name() const {
    constexpr const char* kNames[] = {"streamed", "tiled", "mma", "row"};
    return fmt::format("blocks {} {}x{} split {} of {}", kNames[kind], rows, columns, splits,
                       threads);
  }
  int64_t Groups(const Sizes& sizes) const {
    return CeilDiv(sizes.rows, rows) * CeilDiv(sizes.columns * sizes.Matrices(), columns);
  }
  int64_t LocalBytes(const Sizes& sizes) const {
    if (kind == kMma) return 256 * splits * rows;
    if (kind == kRow) return 17 * threads + 4 * splits * (columns + 1);
    if (kind == kTiled) return 4 * (rows * (sizes.Chunk() + 4) + sizes.Chunk() * columns);
    return 4 * (rows * ((splits + 1) * std::max(sizes.Chunk(), columns) + threads + 16) +
                std::max(threads, rows * columns));
  }
};

// For a few rows, reading the weights is all the work.
void AddStreamed(const DeviceInfo& info, const Sizes& sizes, int64_t threads,
                 std::vector<Variant>& variants) {
  const int64_t rows = sizes.rows == 1 ? 1 : 4;
  const auto chunks =
      static_cast<uint64_t>(std::max<int64_t>(CeilDiv(sizes.depth, sizes.Chunk()), 1));
  const auto splits =
      std::min<int64_t>(std::bit_floor(chunks), std::max<int64_t>(1, threads / rows));
  const auto first = std::ssize(variants);
  for (const int64_t each : {8, 4, 2}) {
    if (each * rows <= 16)
      variants.push_back({Variant::kStreamed, threads, rows, each * threads / splits, splits});
  }
  // More columns for each work-item, as long as the work-groups still fill the device.
  std::stable_partition(variants.begin() + first, variants.end() - 1,
                        [&](const Variant& v) { return 2 * v.Groups(sizes) >= 3 * CoresOf(info); });
  if (2 * variants[first].Groups(sizes) < 3 * CoresOf(info))
    std::swap(variants[first], variants.back());
}

void AddRow(const DeviceInfo& info, const Sizes& sizes, std::vector<Variant>& variants) {
  // Fewer warps and more columns waste less on each work-group, while those still fill the device.
  const int64_t most_warps = sizes.columns >= 256 * CoresOf(info) ? 4 : 8;
  const int64_t warps = std::clamp<int64_t>(CeilDiv(sizes.depth, 256), 1, most_warps);
  const Variant wide{Variant::kRow, 32 * warps, 1, 32, warps};
  if (wide.Groups(sizes) >= CoresOf(info)) variants.push_back(wide);
  variants.push_back({Variant::kRow, 32 * warps, 1, 16, warps});
}

void AddMma(const DeviceInfo& info, const Sizes& sizes, std::vector<Variant>& variants) {
  const Variant tall{Variant::kMma, 128, 128, 128, 1};
  const Variant split{Variant::kMma, 256, 64, 128, 2};
  const Variant low{Variant::kMma, 256, 16, 128, 2};
  if (sizes.rows <= 32) {
    variants.insert(variants.end(), {low, split});
  } else if (tall.Groups(sizes) >= CoresOf(info) * 3 / 2 && sizes.rows > 64) {
    variants.insert(variants.end(), {tall, split});
  } else {
    variants.insert(variants.end(), {split, tall});
  }
}

class BlocksKernel final : public VariedKernel {
 public:
  BlocksKernel(const Context& context, const Call& call) : VariedKernel(context, {}) {
    const op::BlockMatMul product = FusedOf(call).product;
    const auto fits = [&](size_t input) {
      if (!call.Has(input)) return true;
      return call.IsConstant(input) &&
             WeightsFitHalf(call.inputs[input], static_cast<float>(1 << product.bits));
    };
    suits_tensor_cores_ = context.Info().compute_capability >= 80 &&
                          context.Formats().WantsHalf() && product.bits >= 4 &&
                          product.block_size % 32 == 0 && fits(op::kScale) &&
                          fits(FusedBlocks::kSecondScale);
  }

  std::vector<std::string> Variants(const Call& call) const override {
    std::vector<std::string> names;
    for (const Variant& variant : Rank(Sizes(call))) names.push_back(variant.Name());
    return names;
  }

  void Request(const Call& call, size_t variant) const override {
    context_.Request(SourceFor(call, Rank(Sizes(call)).at(variant)));
  }

  std::unique_ptr<Launch> SpecializeVariant(const Call& call, Queue& queue,
                                            size_t index) const override {
    const Sizes sizes(call);
    const Variant variant = Rank(sizes).at(index);
    const Program source = SourceFor(call, variant);
    DispatchList launch(context_, call);
    launch.name = variant.Name();
    const auto pass_sizes = [&](Dispatch& dispatch) {
      dispatch.Ints({sizes.rows, sizes.columns, sizes.depth, call.inputs[op::kWeights].Shape()[1]});
      dispatch.Float(sizes.fused.epsilon.value_or(0));
    };

    const int64_t rows = variant.kind == Variant::kMma ? RoundUp(sizes.rows, variant.rows) : 0;
    const int64_t spare_stretches = variant.splits + 1;
    const int64_t halves =
        launch.ReserveScratch(2 * rows * 128 * (CeilDiv(sizes.depth, 128) + spare_stretches));
    const int64_t factors = launch.ReserveScratch(4 * rows);
    if (variant.kind == Variant::kMma) {
      Dispatch& arrange = launch.Add(source, "Arrange")
                              .Input(op::kData)
                              .Input(FusedBlocks::kGain)
                              .Scratch(halves)
                              .Scratch(factors);
      pass_sizes(arrange);
      arrange.Cover({rows * 128}, {128});
    }
    Dispatch& product = launch.Add(source, "Product");
    if (variant.threads > product.GroupLimit()) return nullptr;
    variant.kind == Variant::kMma ? product.Scratch(halves).Scratch(factors)
                                  : product.Input(op::kData).Input(FusedBlocks::kGain);
    product.Input(op::kWeights).Input(op::kWeightZero).Input(op::kScale);
    product.Input(FusedBlocks::kSecondWeights)
        .Input(FusedBlocks::kSecondZero)
        .Input(FusedBlocks::kSecondScale);
    pass_sizes(product.Input(op::kBias).Input(op::kResidual).Output(0));
    product.Cover({variant.Groups(sizes) * variant.threads}, {variant.threads});
    return std::move(launch).Bind(queue);
  }

 private:
  std::vector<Variant> Rank(const Sizes& sizes) const {
    const DeviceInfo& info = context_.Info();
    const bool is_desktop = ClassOf(info) == DeviceClass::kDesktop;
    std::vector<Variant> variants;
    if (sizes.rows == 1 && suits_tensor_cores_) AddRow(info, sizes, variants);
    if (sizes.rows > 4 && suits_tensor_cores_) AddMma(info, sizes, variants);
    if (sizes.rows > 8 && !info.is_cpu) {
      const Variant large{Variant::kTiled, 256, 128, 128, 1};
      if (is_desktop && sizes.rows > 64 && large.Groups(sizes) >= CoresOf(info))
        variants.push_back(large);
      if (is_desktop) variants.push_back({Variant::kTiled, 256, 32, 128, 1});
      variants.push_back({Variant::kTiled, 64, 32, 64, 1});
    }
    if (is_desktop) AddStreamed(info, sizes, 256, variants);
    if (!info.is_cpu) AddStreamed(info, sizes, 64, variants);
    variants.push_back({Variant::kStreamed, 1, sizes.rows == 1 ? 1 : 4, 4, 1});
    const auto limit =
        static_cast<int64_t>(std::min(info.max_work_group_size, info.max_work_item_sizes[0]));
    std::erase_if(variants, [&](const Variant& v) {
      return v.threads > limit || v.LocalBytes(sizes) > info.local_memory_bytes;
    });
    return variants;
  }

  static Program SourceFor(const Call& call, const Variant& variant) {
    static constexpr const char* kFiles[] = {"blocks_streamed", "blocks_tiled", "blocks_mma",
                                             "blocks_row"};
    const Sizes sizes(call);
    const FusedBlocks& fused = sizes.fused;
    Expr result = fused.gate.Empty() ? fused.product.activation : fused.gate;
    if (result.Empty()) result.Input(0, DType::kFloat32);
    Program source(kFiles[variant.kind]);
    return source.Tensor("data", call.inputs[op::kData])
        .Tensor("residual", DType::kFloat32,
                call.Has(op::kResidual) ? call.inputs[op::kResidual].format : Format{})
        .Tensor("output", call.outputs[0])
        .Function("Result", result, std::array{DType::kFloat32, DType::kFloat32})

        .Define("BITS", fused.product.bits)
        .Define("BLOCK", fused.product.block_size)
        .Define("MATRICES", sizes.Matrices())
        .Define("NORMALIZES", fused.epsilon.has_value())
        .Define("HAS_GAIN", call.Has(FusedBlocks::kGain))
        .Define("HAS_ZEROS", call.Has(op::kWeightZero))
        .Define("HAS_BIAS", call.Has(op::kBias))
        .Define("HAS_RESIDUAL", call.Has(op::kResidual))
        .Define("THREADS", variant.threads)
        .Define("ROWS", variant.rows)
        .Define("COLUMNS", variant.columns)
        .Define("SPLITS", variant.splits);
  }

  bool suits_tensor_cores_;
};

}  // namespace

std::unique_ptr<VariedKernel> CreateBlocksKernel(const Context& context, const Call& call) {
  return std::make_unique<BlocksKernel>(context, call);
}

}  // namespace tensorrt::gpu
