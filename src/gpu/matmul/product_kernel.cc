#include <bit>
#include <optional>

#include "base/arithmetic.h"
#include "gpu/convolution/winograd.h"
#include "gpu/dispatch.h"
#include "gpu/fusions/neighbours.h"
#include "gpu/matmul/row_norm.h"
#include "gpu/matmul/tiles.h"
#include "gpu/tuning/varied_kernel.h"

namespace tensorrt::gpu {
namespace {

// The Conv, ConvTranspose or MatMul within a call.
Call BareProduct(const Call& call) {
  const auto* fusion = call.op.As<ConvWithNeighbours>();
  return fusion != nullptr ? Call{fusion->Merged(), call.inputs, call.outputs} : WithoutNorm(call);
}

Program SourceFor(const Call& call, const Problem& problem, const Tile& tile) {
  Program source = SourceFor(problem, tile);
  if (CanNormalize(tile, call)) DefineNorm(source, tile, call);
  return source;
}

int Log2(int power_of_two) { return std::countr_zero(static_cast<unsigned>(power_of_two)); }

// Returns the tile as it will run, or nothing if the kernel's own limit rules it out.
std::optional<Tile> AddProduct(DispatchList& launch, const Call& call, const Problem& problem,
                               Tile tile) {
  Dispatch& dispatch = launch.Add(SourceFor(call, problem, tile), "Product");
  const int64_t limit =
      std::min(dispatch.GroupLimit(),
               static_cast<int64_t>(launch.GetContext().Info().max_work_item_sizes[0]));
  while (tile.Threads() > limit) {
    if (!tile.CanShrink()) return std::nullopt;
    (tile.column_lanes > 1 ? tile.column_lanes
     : tile.row_lanes > 1  ? tile.row_lanes
                           : tile.splits) /= 2;
  }

  Geometry g = problem.geometry;
  g.row_lanes_log2 = Log2(tile.row_lanes);
  g.split_log2 = Log2(tile.splits);
  g.column_lanes_log2 = Log2(tile.column_lanes);
  g.column_tiles = MakeDivisor(CeilDiv(g.column_slices, tile.Slices()));
  g.row_tiles = MakeDivisor(problem.depthwise ? CeilDiv(g.grid_x.value, tile.rows)
                                              : CeilDiv(g.rows, tile.Rows()));
  PassOperands(dispatch, problem, g);
  if (CanNormalize(tile, call)) PassNorm(dispatch, call);

  const int64_t tiles = int64_t{g.column_tiles.value} * g.row_tiles.value;
  dispatch.Cover({problem.depthwise ? tiles * (g.rows / g.grid_x.value)
                                    : int64_t{Narrow(tiles * g.parts)} * tile.Threads()},
                 {tile.Threads()});
  return tile;
}

class ProductKernel final : public VariedKernel {
 public:
  ProductKernel(const Context& context, PackedWeights packed)
      : VariedKernel(context, std::move(packed)) {}

  std::vector<std::string> Variants(const Call& call) const override {
    std::vector<std::string> names;
    for (const Tile& tile : Plan(*this, call).tiles) names.push_back(tile.Name());
    return names;
  }

  void Request(const Call& call, size_t variant) const override {
    const Plan plan(*this, call);
    if (plan.winograd) context_.Request(plan.winograd->Transforms());
    context_.Request(SourceFor(call, plan.product, plan.tiles.at(variant)));
  }

  std::unique_ptr<Launch> SpecializeVariant(const Call& call, Queue& queue,
                                            size_t variant) const override {
    const Plan plan(*this, call);
    DispatchList launch(context_, call);
    if (const Packing& packing = packed_.weights; !packing.name.empty()) {
      launch.packed_weight_bytes = ElementCount(packing.shape) * SizeOf(packing.dtype);
    }
    if (plan.winograd) {
      launch.ReserveScratch(plan.winograd->ScratchBytes());
      plan.winograd->AddDataTransform(launch);
    }
    const std::optional<Tile> tile = AddProduct(launch, call, plan.product, plan.tiles.at(variant));
    if (!tile) return nullptr;
    if (plan.winograd) plan.winograd->AddSumTransform(launch);
    const bool normalizes = CanNormalize(*tile, call);
    if (call.op.Is<NormalizedMatMul>() && !normalizes) AddSeparateNorm(launch, call);
    launch.name = (plan.winograd ? "winograd " : "") + tile->Name() + (normalizes ? " norm" : "");
    return std::move(launch).Bind(queue);
  }

 private:
  struct Plan {
    Plan(const ProductKernel& kernel, const Call& call)
        : bare(call.op.Is<op::Claimed>() ? std::optional(BareProduct(call)) : std::nullopt),
          product(DescribeProblem(bare ? *bare : call, kernel.packed_)) {
      if (product.order == WeightOrder::kWinograd) {
        product = winograd.emplace(kernel.context_, product).Products();
      }
      tiles = RankTiles(kernel.context_.Info(), product);
      if (call.op.Is<NormalizedMatMul>()) KeepTilesForNorm(tiles, call);
    }

    std::optional<Call> bare;  ///< Without what is joined to it, if any.
    Problem product;
    std::optional<Winograd> winograd;
    std::vector<Tile> tiles;
  };
};

}  // namespace

std::unique_ptr<VariedKernel> CreateProductKernel(const Context& context, const Call& call,
                                                  WeightPacker& packer) {
  return std::make_unique<ProductKernel>(context, PackWeights(context, BareProduct(call), packer));
}

}  // namespace tensorrt::gpu
