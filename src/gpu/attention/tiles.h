#pragma once

#include <string>
#include <vector>

#include "gpu/device_info.h"
#include "graph/call.h"

// The variants of the attention kernels, and the rules that choose among them.

namespace tensorrt::gpu {

/// The fields are those of attention.cl. The row kernel takes any work-group and ignores them. On
/// tensor cores a warp is 8 query lanes by 4 lanes.
struct AttentionTile {
  enum Kind { kTiled, kRow, kMma, kStep, kStaged };

  int query_lanes, lanes, rows, keys, slices;
  Kind kind = kTiled;

  int Threads() const { return query_lanes * lanes; }
  int Queries() const { return rows * query_lanes; }
  int Keys() const { return keys * lanes; }
  int Splits() const { return kind >= kMma ? lanes / 4 : 1; }

  /// Of the values that one work-group sums.
  int Depth() const { return 4 * slices * lanes / Splits(); }

  std::string Name() const;
};

/// A view as the kernels receive it.
Extents StridesOf(const op::HeadView& view);

/// Whether every row of every operand is whole, aligned runs of that many elements.
bool IsAligned(const op::Attention& attention, int elements);

/// All that can run a static call within the device's limits, the likeliest to be fastest first.
std::vector<AttentionTile> RankAttentionTiles(const DeviceInfo& info, const Call& call);

}  // namespace tensorrt::gpu
