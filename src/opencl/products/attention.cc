#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "opencl/dispatch.h"
#include "opencl/products/tiles.h"
#include "opencl/products/varied_kernel.h"

namespace tensorrt::opencl::products {
namespace {

constexpr size_t kMask = 3;

// See attention.cl.
struct AttentionTile {
  int query_lanes, lanes, rows, keys, slices;
  bool is_row = false;  ///< For attention_row.cl instead, which takes any work-group.

  int Threads() const { return query_lanes * lanes; }
  int Queries() const { return rows * query_lanes; }
  int Keys() const { return keys * lanes; }
  int Depth() const { return 4 * slices * lanes; }

  int LocalBytes() const {
    return 4 * ((Queries() + Keys()) * (Depth() + 4) + Queries() * (Keys() + lanes + 5));
  }

  std::string Name() const {
    if (is_row) return "attention row";
    return fmt::format("attention {}x{}x{} by {}x{}", Queries(), Keys(), Depth(), rows, keys);
  }
};

constexpr AttentionTile kRowTile{1, 1, 1, 1, 1, true};
constexpr int64_t kMaxRowQueries = 4;

std::vector<AttentionTile> RankTiles(const DeviceInfo& info, const op::Attention& attention) {
  const int64_t queries = attention.queries.Value();
  const bool is_shallow = std::max(attention.depth.Value(), attention.value_depth.Value()) <= 32;
  std::vector<AttentionTile> tiles;
  if (ClassOf(info) == DeviceClass::kDesktop) {
    // More queries to a work-group mean less reading, if there are enough to go round.
    const int64_t per_core =
        attention.batch.Value() * attention.heads.Value() * queries / CoresOf(info);
    if (is_shallow) {
      tiles = {{16, 8, 1, 8, 1}, {16, 8, 2, 8, 1}};
    } else {
      tiles = {{8, 16, 2, 4, 1}, {8, 16, 4, 4, 1}};
    }
    if (per_core >= 48 && queries >= 32) std::swap(tiles[0], tiles[1]);
  }
  if (!info.is_cpu) {
    tiles.push_back({8, 8, queries > 8 ? 2 : 1, 4, is_shallow ? 1 : 2});
    tiles.push_back({4, 4, 2, 4, 2});
    // For so few queries a tile has mostly idle rows, and takes the keys in many small steps.
    if (queries <= kMaxRowQueries) tiles.insert(tiles.begin(), kRowTile);
  }
  tiles.push_back({1, 1, queries > 2 ? 4 : 1, 4, is_shallow ? 8 : 16});

  const auto largest_group =
      static_cast<int>(std::min(info.max_work_group_size, info.max_work_item_sizes[0]));
  std::erase_if(tiles, [&](const AttentionTile& tile) {
    return tile.Threads() > 1 &&
           (tile.Threads() > largest_group || tile.LocalBytes() > info.local_memory_bytes);
  });
  return tiles;
}

Extents StridesOf(const op::HeadView& view) {
  return {view.offset.Value(), view.batch_stride.Value(), view.head_stride.Value(),
          view.row_stride.Value()};
}

bool IsAligned(const op::Attention& attention) {
  int64_t bits = attention.depth.Value() | attention.value_depth.Value();
  for (const op::HeadView* view : {&attention.q, &attention.k, &attention.v}) {
    for (int64_t stride : StridesOf(*view)) bits |= stride;
  }
  return bits % 4 == 0;
}

Extents MaskStrides(const Call& call) {
  if (!call.Has(kMask)) return Extents(4, 0);
  const Extents shape = call.inputs[kMask].Shape();
  Extents strides = RowMajorStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

ProgramSource SourceFor(const Call& call, const AttentionTile& tile) {
  ProgramSource source(tile.is_row ? "attention_row.cl" : "attention.cl");
  source.Tensor("q", call.inputs[0])
      .Tensor("k", call.inputs[1])
      .Tensor("v", call.inputs[2])
      .Tensor("mask", DType::kFloat32, call.Has(kMask) ? call.inputs[kMask].format : Format{})
      .Tensor("output", call.outputs[0])
      .Define("ALIGNED", IsAligned(*call.op.As<op::Attention>()))
      .Define("QUERY_LANES", tile.query_lanes)
      .Define("KEY_LANES", tile.lanes)
      .Define("ROWS", tile.rows)
      .Define("KEYS", tile.keys)
      .Define("SLICES", tile.slices);
  return source;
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
    auto launch = std::make_unique<DispatchList>(queue, call);
    Dispatch& dispatch = launch->Add(SourceFor(call, tile), "Attention");
    if (tile.Threads() > dispatch.GroupLimit()) return nullptr;

    const op::Attention& attention = *call.op.As<op::Attention>();
    const int64_t heads = attention.heads.Value();
    const int64_t queries = attention.queries.Value();
    const int64_t keys = attention.keys.Value();
    const int64_t value_depth = attention.value_depth.Value();
    dispatch.Input(0).Input(1).Input(2).Input(kMask).Output(0);
    dispatch.Ints({heads, heads / attention.key_heads.Value(), queries, keys,
                   attention.depth.Value(), value_depth, call.Has(kMask),
                   attention.zero_masked_rows || keys == 0});
    dispatch.Ints(StridesOf(attention.q)).Ints(StridesOf(attention.k)).Ints(StridesOf(attention.v));
    dispatch.Ints(MaskStrides(call)).Float(attention.scale);
    const int64_t groups = attention.batch.Value() * heads * CeilDiv(queries, tile.Queries());
    if (tile.is_row) {
      const int64_t size = dispatch.GroupSize();
      const auto slices = static_cast<uint64_t>(std::min(CeilDiv(value_depth, 4), size));
      const auto lanes = static_cast<int64_t>(std::bit_ceil(slices));
      dispatch.Int(lanes).Cover({groups * size, CeilDiv(value_depth, 4 * lanes)}, {size, 1});
    } else {
      dispatch.Cover({groups * tile.Threads(), CeilDiv(value_depth, tile.Depth())},
                     {tile.Threads(), 1});
    }
    launch->SetName(tile.Name());
    return launch;
  }

 private:
  std::vector<AttentionTile> TilesFor(const Call& call) const {
    return RankTiles(context_.Info(), *call.op.As<op::Attention>());
  }
};

}  // namespace

std::unique_ptr<VariedKernel> CreateAttentionKernel(const Context& context) {
  return std::make_unique<AttentionKernel>(context);
}

}  // namespace tensorrt::opencl::products
