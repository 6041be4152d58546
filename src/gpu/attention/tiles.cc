#include "gpu/attention/tiles.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/matmul/tiles.h"

namespace tensorrt::gpu {
namespace {

using Tiles = std::vector<AttentionTile>;

constexpr int64_t kMaxRowQueries = 4;

int LocalBytes(const AttentionTile& tile) {
  if (tile.kind == AttentionTile::kStep) return 32 * tile.Splits() * (tile.Depth() + 5);
  if (tile.kind == AttentionTile::kStaged) return 42 * 1024;  // At most.
  if (tile.kind == AttentionTile::kMma) {
    return (tile.Threads() - 4 * tile.query_lanes) * (32 * tile.slices + 16);
  }
  return 4 * ((tile.Queries() + tile.Keys()) * (tile.Depth() + 4) +
              tile.Queries() * (tile.Keys() + tile.lanes + 5));
}

bool SuitsTensorCores(const DeviceInfo& info, const Call& call) {
  const op::Attention& attention = *call.op.As<op::Attention>();
  const auto is_half = [](const Operand& operand) {
    return operand.format.half || operand.type.dtype == DType::kFloat16;
  };
  const auto fits = [](const Dim& depth) {
    return depth.Value() % 32 == 0 && depth.Value() > 0 && depth.Value() <= 128;
  };
  return info.compute_capability >= 80 && fits(attention.depth) && fits(attention.value_depth) &&
         IsAligned(attention, 8) &&
         std::all_of(call.inputs.begin(), call.inputs.begin() + 3, is_half);
}

Tiles TensorCoreTiles(const DeviceInfo& info, const op::Attention& attention) {
  const int keys = std::max(attention.depth.Value(), attention.value_depth.Value()) > 64 ? 4 : 8;
  const int slices = static_cast<int>(attention.value_depth.Value() / 16);
  const auto tile = [&](int query_warps, int splits) {
    return AttentionTile{8 * query_warps, 4 * splits, 2, keys, slices, AttentionTile::kMma};
  };
  const int64_t steps = CeilDiv(attention.keys.Value(), 4 * keys);
  const int64_t warps =
      attention.batch.Value() * attention.heads.Value() * CeilDiv(attention.queries.Value(), 16);

  // Deep keys are dear to read, so there a warp takes two bands of queries, if there are enough.
  AttentionTile staged{32, 4, 2, steps > 8 ? 2 * keys : keys, slices, AttentionTile::kStaged};
  if (keys == 4 && warps > 12 * CoresOf(info)) staged = {32, 4, 4, keys, slices, staged.kind};
  Tiles tiles = {tile(1, 8), tile(1, 4), tile(2, 2), staged};

  // The keys are split among warps as far as it takes to fill the device.
  const int first = warps > (steps > 2 ? 5 : 8) * CoresOf(info) ? 3
                    : steps >= 8 && 2 * warps <= CoresOf(info)  ? 0
                    : steps >= 4                                ? 1
                                                                : 2;
  std::rotate(tiles.begin(), tiles.begin() + first, tiles.end());
  if (attention.queries.Value() == 1) {
    tiles.insert(tiles.begin(), tile(1, 8))->kind = AttentionTile::kStep;
  }
  return tiles;
}

Tiles DesktopTiles(const DeviceInfo& info, const op::Attention& attention, bool is_shallow) {
  Tiles tiles = is_shallow ? Tiles{{16, 8, 1, 8, 1}, {16, 8, 2, 8, 1}}
                           : Tiles{{8, 16, 2, 4, 1}, {8, 16, 4, 4, 1}};
  // More queries to a work-group mean less reading, if there are enough to go round.
  const int64_t queries = attention.queries.Value();
  const int64_t per_core =
      attention.batch.Value() * attention.heads.Value() * queries / CoresOf(info);
  if (per_core >= 48 && queries >= 32) std::swap(tiles[0], tiles[1]);
  return tiles;
}

}  // namespace

std::string AttentionTile::Name() const {
  if (kind == kRow) return "attention row";
  if (kind == kStep) return fmt::format("attention step split {}", Splits());
  if (kind == kStaged) return fmt::format("attention staged {}x{}", Queries(), Keys());
  if (kind == kMma) return fmt::format("attention mma {} split {}", Queries(), Splits());
  return fmt::format("attention {}x{}x{} by {}x{}", Queries(), Keys(), Depth(), rows, keys);
}

Extents StridesOf(const op::HeadView& view) {
  return {view.offset.Value(), view.batch_stride.Value(), view.head_stride.Value(),
          view.row_stride.Value()};
}

bool IsAligned(const op::Attention& attention, int elements) {
  int64_t bits = attention.depth.Value() | attention.value_depth.Value();
  for (const op::HeadView* view : {&attention.q, &attention.k, &attention.v}) {
    for (int64_t stride : StridesOf(*view)) bits |= stride;
  }
  return bits % elements == 0;
}

Tiles RankAttentionTiles(const DeviceInfo& info, const Call& call) {
  const op::Attention& attention = *call.op.As<op::Attention>();
  const int64_t queries = attention.queries.Value();
  const bool is_shallow = std::max(attention.depth.Value(), attention.value_depth.Value()) <= 32;
  Tiles tiles;
  const auto add = [&](const Tiles& more) { tiles.insert(tiles.end(), more.begin(), more.end()); };
  // For so few queries a tile has mostly idle rows, and takes the keys in many small steps.
  if (!info.is_cpu && queries <= kMaxRowQueries) add({{1, 1, 1, 1, 1, AttentionTile::kRow}});
  if (SuitsTensorCores(info, call)) add(TensorCoreTiles(info, attention));
  std::stable_partition(tiles.begin(), tiles.end(), [](const AttentionTile& tile) {
    return tile.kind == AttentionTile::kStep;
  });
  if (ClassOf(info) == DeviceClass::kDesktop) add(DesktopTiles(info, attention, is_shallow));
  if (!info.is_cpu) add({{8, 8, queries > 8 ? 2 : 1, 4, is_shallow ? 1 : 2}, {4, 4, 2, 4, 2}});
  add({{1, 1, queries > 2 ? 4 : 1, 4, is_shallow ? 8 : 16}});

  const auto largest_group =
      static_cast<int>(std::min(info.max_work_group_size, info.max_work_item_sizes[0]));
  std::erase_if(tiles, [&](const AttentionTile& tile) {
    return tile.Threads() > 1 &&
           (tile.Threads() > largest_group || LocalBytes(tile) > info.local_memory_bytes);
  });
  return tiles;
}

}  // namespace tensorrt::gpu
