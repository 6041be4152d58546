#include <bit>
#include <optional>

#include "base/arithmetic.h"
#include "gpu/convolution/winograd.h"
#include "gpu/dispatch.h"
#include "gpu/matmul/row_norm.h"
#include "gpu/matmul/tiles.h"
#include "gpu/tuning/varied_kernel.h"

namespace tensorrt::gpu {
namespace {

// Whether a lane of a tensor core can take its eight channels with one load.
bool HasWideData(const Problem& problem) {
  const Geometry& g = problem.geometry;
  return problem.data.half && problem.data.whole_slices && g.slices.value % 2 == 0 &&
         g.data.slice.x == 4 && g.data.pixel.x % 8 == 0 && (g.parts == 1 || g.data.part.x % 8 == 0);
}

// Each program gets only the slots that it uses, so that more nodes share it.
Program SourceFor(const Call& call, Problem problem, const Tile& tile) {
  // A product that is split is bound by waiting, not by the tests that a window adds.
  const bool is_convolution = problem.geometry.extent.x > 0;
  if (is_convolution && problem.window_axes == 0 && tile.splits > 1 && !tile.CanShrink()) {
    problem.window_axes = 2;
  }
  static constexpr const char* kFiles[] = {"product_direct", "product_tiled", "product_depthwise",
                                           "product_mma"};
  Program source = SourceFor(kFiles[static_cast<int>(tile.algorithm)], problem);
  source.Define("ROWS", tile.rows)
      .Define("SLICES", tile.slices)
      .Define("SPLIT_SUMS", tile.splits > 1);
  if (!tile.CanShrink() || tile.splits > 1) source.Define("THREADS", tile.Threads());
  if (!tile.CanShrink()) {
    source.Define("ROW_LANES", tile.row_lanes)
        .Define("COLUMN_LANES", tile.column_lanes)
        .Define("SPLITS", tile.splits)
        .Define("AHEAD", tile.ahead);
  }
  if (CanNormalize(tile, call)) DefineNorm(source, tile, call);
  const Geometry& g = problem.geometry;
  switch (tile.algorithm) {
    case Algorithm::kTiled:
      source.Define("DEPTH", tile.depth).Define("ADJACENT_ROWS", problem.adjacent_rows);
      break;
    case Algorithm::kDepthwise:
      source.Define("TAPS", g.taps)
          .Define("WINDOW_X", g.window_x.value)
          .Define("STRIDE_X", tile.rows > 1 ? g.stride.x : 1)
          .Define("ADJACENT_ROWS", problem.adjacent_rows);
      break;
    case Algorithm::kMma:
      source.Define("WIDE_DATA", HasWideData(problem));
      break;
    default:
      break;
  }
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
    if (plan.bare && !normalizes) AddSeparateNorm(launch, call);
    launch.name = (plan.winograd ? "winograd " : "") + tile->Name() + (normalizes ? " norm" : "");
    return std::move(launch).Bind(queue);
  }

 private:
  struct Plan {
    Plan(const ProductKernel& kernel, const Call& call)
        : bare(call.op.Is<NormalizedMatMul>() ? std::optional(WithoutNorm(call)) : std::nullopt),
          product(DescribeProblem(bare ? *bare : call, kernel.packed_)) {
      if (product.order == WeightOrder::kWinograd) {
        product = winograd.emplace(kernel.context_, product).Products();
      }
      tiles = RankTiles(kernel.context_.Info(), product);
      if (bare) KeepTilesForNorm(tiles, call);
    }

    std::optional<Call> bare;  ///< Without its norm, if it has one. `product` points into it.
    Problem product;
    std::optional<Winograd> winograd;
    std::vector<Tile> tiles;
  };
};

}  // namespace

std::unique_ptr<VariedKernel> CreateProductKernel(const Context& context, const Call& call,
                                                  WeightPacker& packer) {
  return std::make_unique<ProductKernel>(context, PackWeights(context, WithoutNorm(call), packer));
}

}  // namespace tensorrt::gpu
