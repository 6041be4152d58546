#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "gpu/attention/tiles.h"
#include "gpu/dispatch.h"
#include "gpu/matmul/problem.h"
#include "gpu/matmul/tiles.h"
#include "gpu/tuning/varied_kernel.h"

namespace tensorrt::gpu {
namespace {

using enum op::AttentionInput;

Program SourceFor(const Call& call, const AttentionTile& tile) {
  static constexpr const char* kFiles[] = {"attention", "attention_row", "attention_mma",
                                           "attention_mma", "attention_staged"};
  const op::Attention& attention = *call.op.As<op::Attention>();
  Program source(kFiles[static_cast<int>(tile.kind)]);
  source.Tensor("q", call.inputs[0])
      .Tensor("k", call.inputs[1])
      .Tensor("v", call.inputs[2])
      .Tensor("mask", DType::kFloat32, call.Has(kMask) ? call.inputs[kMask].format : Format{})
      .Tensor("output", call.outputs[0])
      .Define("ALIGNED", IsAligned(attention, 4));
  if (tile.kind >= AttentionTile::kMma) {
    return source.Define("QUERY_WARPS", tile.query_lanes / 8)
        .Define("BANDS", tile.rows / 2)
        .Define("STEPS", tile.kind == AttentionTile::kStep)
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

Dispatch& PassOperands(Dispatch& dispatch, const Call& call) {
  const op::Attention& attention = *call.op.As<op::Attention>();
  const int64_t heads = attention.heads.Value();
  const int64_t keys = op::MostKeysOf(call);
  dispatch.Input(kQueries).Input(kKeys).Input(kValues).Input(kMask).Input(kEnds).Output(0);
  dispatch.Ints({heads, heads / attention.key_heads.Value(), attention.queries.Value(), keys,
                 attention.depth.Value(), attention.value_depth.Value(), call.Has(kMask),
                 (attention.zero_masked_rows || keys == 0) + 2 * attention.zero_nan_rows});
  dispatch.Ints(StridesOf(attention.q)).Ints(StridesOf(attention.k)).Ints(StridesOf(attention.v));
  dispatch.Ints(op::MaskStridesOf(call));
  dispatch.Ints({attention.first_position.Value(), attention.ahead, attention.behind,
                 call.Has(kEnds) ? call.inputs[kEnds].Shape()[0] : 0});
  return dispatch.Float(attention.scale)
      .Float(attention.ReplacingMask())
      .Float(attention.hidden_score);
}

// Completes the row kernel's dispatch. A long context is split, as far as it takes to fill the
// device.
void CoverRows(DispatchList& launch, const Program& source) {
  const DeviceInfo& info = launch.GetContext().Info();
  const op::Attention& attention = *launch.call.op.As<op::Attention>();
  Dispatch& dispatch = launch.dispatches.front();
  const int64_t size = std::min<int64_t>(dispatch.GroupSize(), 128);
  const int64_t slices = CeilDiv(attention.value_depth.Value(), 4);
  const auto lanes = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min(slices, size)));
  const int64_t depth_groups = CeilDiv(slices, lanes);
  const int64_t key_heads = attention.key_heads.Value();
  const int64_t tasks = attention.batch.Value() * attention.queries.Value() * key_heads *
                        CeilDiv(attention.heads.Value() / key_heads, 4);
  const int64_t wanted = std::max<int64_t>(2 * CoresOf(info), 16) / (tasks * depth_groups);
  const int64_t parts = std::max<int64_t>(
      1, std::min({wanted, CeilDiv(op::MostKeysOf(launch.call), size), int64_t{64}}));
  const bool joins_itself = info.compute_capability > 0 && tasks * depth_groups <= kArrivalCounts;
  const int64_t scratch =
      launch.ReserveScratch(parts > 1 ? tasks * depth_groups * parts * (4 * lanes + 2) * 16 : 0);
  const auto finish = [&](Dispatch& target, int64_t groups) {
    target.Scratch(scratch)
        .Arrivals()
        .Ints({lanes, parts, joins_itself, 0})
        .Cover({groups * size, depth_groups}, {size, 1});
  };
  finish(dispatch, tasks * parts);
  if (parts > 1 && !joins_itself)
    finish(PassOperands(launch.Add(source, "Join"), launch.call), tasks);
}

// Likewise for one query on tensor cores.
void CoverStep(DispatchList& launch, const AttentionTile& tile) {
  const op::Attention& attention = *launch.call.op.As<op::Attention>();
  const int64_t key_heads = attention.key_heads.Value();
  const int64_t tasks =
      attention.batch.Value() * key_heads * CeilDiv(attention.heads.Value() / key_heads, 8);
  const int64_t wanted = tasks <= kArrivalCounts ? CoresOf(launch.GetContext().Info()) / tasks : 1;
  const int64_t parts = std::max<int64_t>(
      1, std::min({wanted, CeilDiv(op::MostKeysOf(launch.call), tile.Keys()), int64_t{32}}));
  const int64_t scratch =
      launch.ReserveScratch(parts > 1 ? tasks * parts * 32 * (tile.Depth() + 4) : 0);
  launch.dispatches.front().Scratch(scratch).Arrivals().Cover({tasks * tile.Threads(), parts},
                                                              {tile.Threads(), 1});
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
    const Program source = SourceFor(call, tile);
    Dispatch& dispatch = PassOperands(launch.Add(source, "Attention"), call);
    if (tile.Threads() > dispatch.GroupLimit()) return nullptr;
    const op::Attention& attention = *call.op.As<op::Attention>();
    if (tile.kind == AttentionTile::kRow) {
      CoverRows(launch, source);
    } else if (tile.kind == AttentionTile::kStep) {
      CoverStep(launch, tile);
    } else {
      const int64_t groups = attention.batch.Value() * attention.heads.Value() *
                             CeilDiv(attention.queries.Value(), tile.Queries());
      dispatch.Cover(
          {groups * tile.Threads(), CeilDiv(attention.value_depth.Value(), tile.Depth())},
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
