#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gpu/device_info.h"
#include "gpu/matmul/problem.h"

// The variants of the product kernels, and the rules that choose among them.

namespace tensorrt::gpu {

enum class DeviceClass : uint8_t {
  kCpu,
  kPhone,    ///< And any unknown GPU: local memory may be no faster than the caches.
  kDesktop,  ///< AMD, Intel and NVIDIA.
};

DeviceClass ClassOf(const DeviceInfo& info);

/// The size of a desktop GPU, in units of 128 float lanes.
int64_t CoresOf(const DeviceInfo& info);

/// Each has a file in kernels/.
enum class Algorithm : uint8_t { kDirect, kTiled, kDepthwise, kMma, kWgmma };

/// How work-items divide a product. Lanes and splits are powers of two.
struct Tile {
  Algorithm algorithm = Algorithm::kDirect;
  int rows = 1;    ///< Of one work-item.
  int slices = 1;  ///< Of columns, likewise.
  int row_lanes = 1;
  int column_lanes = 1;
  int splits = 1;  ///< Work-items that share each sum.
  int depth = 1;   ///< Units in a step of kTiled, or granules in one of kWgmma.
  int ahead = 1;   ///< Steps, or lines of a depthwise window, that are being fetched at once.

  int Rows() const { return rows * row_lanes; }
  int Slices() const { return slices * column_lanes; }
  int Threads() const { return row_lanes * column_lanes * splits; }

  /// Whether its program works with fewer lanes too.
  bool CanShrink() const;

  /// Such as "tiled 64x32 by 8x4 split 2 depth 4": the outputs of a work-group and of a work-item.
  std::string Name() const;
};

/// All that can run the problem within the device's limits, the likeliest to be fastest first. At
/// least one is as small as a work-group can be.
std::vector<Tile> RankTiles(const DeviceInfo& info, const Problem& problem);

/// Whether a product with so many rows is large enough for kWgmma to be the fastest.
bool FillsWarpgroups(const DeviceInfo& info, int64_t rows, const WeightShape& shape, bool is_half);

Program SourceFor(Problem problem, const Tile& tile);

}  // namespace tensorrt::gpu
