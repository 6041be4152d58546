#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "gpu/attention/tiles.h"
#include "gpu/dispatch.h"
#include "gpu/matmul/problem.h"
#include "gpu/tuning/varied_kernel.h"

namespace tensorrt::gpu {
namespace {

using enum op::AttentionInput;

Program SourceFor(const Call& call, const AttentionTile& tile) {
  static constexpr const char* kFiles[] = {"attention", "attention_row", "attention_mma"};
  const op::Attention& attention = *call.op.As<op::Attention>();
  Program source(kFiles[static_cast<int>(tile.kind)]);
  source.Tensor("q", call.inputs[0])
      .Tensor("k", call.inputs[1])
      .Tensor("v", call.inputs[2])
      .Tensor("mask", DType::kFloat32, call.Has(kMask) ? call.inputs[kMask].format : Format{})
      .Tensor("output", call.outputs[0])
      .Define("ALIGNED", IsAligned(attention, 4));
  if (tile.kind == AttentionTile::kMma) {
    return source.Define("QUERY_WARPS", tile.query_lanes / 8)
        .Define("SPLITS", tile.Splits())
        .Define("KEYS", 4 * tile.keys)
        .Define("DEPTH_RUNS", attention.depth.Value() / 32)
        .Define("VALUE_RUNS", attention.value_depth.Value() / 32);
  }
  return source.Define("QUERY_LANES", tile.query_lanes)
      .Define("KEY_LANES", tile.lanes)
      .Define("ROWS", tile.rows)
      .Define("KEYS", tile.keys)
      .Define("SLICES", tile.slices);
}

class AttentionKernel final : public VariedKernel {
 public:
  explicit AttentionKernel(const Context& context) : VariedKernel(context, {}) {}

  std::vector<std::string> Variants(const Call& call) const override {
    std::vector<std::string> names;
    for (const AttentionTile& tile : TilesFor(call)) names.push_back(tile.Name());
    return names;
  }

  void Request(const Call& call, size_t variant) const override {
    context_.Request(SourceFor(call, TilesFor(call).at(variant)));
  }

  std::unique_ptr<Launch> SpecializeVariant(const Call& call, Queue& queue,
                                            size_t variant) const override {
    CheckSizes(call);
    const AttentionTile tile = TilesFor(call).at(variant);
    DispatchList launch(context_, call);
    Dispatch& dispatch = launch.Add(SourceFor(call, tile), "Attention");
    if (tile.Threads() > dispatch.GroupLimit()) return nullptr;

    const op::Attention& attention = *call.op.As<op::Attention>();
    const int64_t heads = attention.heads.Value();
    const int64_t queries = attention.queries.Value();
    const int64_t keys = op::MostKeysOf(call);
    const int64_t value_depth = attention.value_depth.Value();
    dispatch.Input(0).Input(1).Input(2).Input(kMask).Input(kEnds).Output(0);
    dispatch.Ints({heads, heads / attention.key_heads.Value(), queries, keys,
                   attention.depth.Value(), value_depth, call.Has(kMask),
                   (attention.zero_masked_rows || keys == 0) + 2 * attention.zero_nan_rows});
    dispatch.Ints(StridesOf(attention.q)).Ints(StridesOf(attention.k)).Ints(StridesOf(attention.v));
    dispatch.Ints(op::MaskStridesOf(call));
    dispatch.Ints({attention.first_position.Value(), attention.ahead, attention.behind,
                   call.Has(kEnds) ? call.inputs[kEnds].Shape()[0] : 0});
    dispatch.Float(attention.scale).Float(attention.ReplacingMask()).Float(attention.hidden_score);
    const int64_t groups = attention.batch.Value() * heads * CeilDiv(queries, tile.Queries());
    if (tile.kind == AttentionTile::kRow) {
      const int64_t size = dispatch.GroupSize();
      const auto slices = static_cast<uint64_t>(std::min(CeilDiv(value_depth, 4), size));
      const auto lanes = static_cast<int64_t>(std::bit_ceil(slices));
      dispatch.Int(lanes).Cover({groups * size, CeilDiv(value_depth, 4 * lanes)}, {size, 1});
    } else {
      dispatch.Cover({groups * tile.Threads(), CeilDiv(value_depth, tile.Depth())},
                     {tile.Threads(), 1});
    }
    launch.name = tile.Name();
    return std::move(launch).Bind(queue);
  }

 private:
  std::vector<AttentionTile> TilesFor(const Call& call) const {
    return RankAttentionTiles(context_.Info(), call);
  }
};

}  // namespace

std::unique_ptr<VariedKernel> CreateAttentionKernel(const Context& context) {
  return std::make_unique<AttentionKernel>(context);
}

}  // namespace tensorrt::gpu
