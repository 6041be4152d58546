#include "gpu/matmul/tiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"

namespace tensorrt::gpu {
namespace {

using enum Algorithm;

// Rows, slices, row lanes, column lanes, splits, depth and steps ahead. Each tile that a
// model uses is a program to build, so the tables are short.
constexpr Tile kDesktopTiles[] = {
    {kTiled, 8, 2, 16, 8, 1, 4},     // 128 x 64
    {kTiled, 8, 1, 8, 16, 1, 4},     // 64 x 64
    {kTiled, 8, 1, 8, 16, 2, 4},     // 64 x 64
    {kTiled, 4, 1, 16, 8, 1, 4, 2},  // 64 x 32
    {kTiled, 4, 1, 16, 8, 2, 4, 2},  // 64 x 32
    {kTiled, 4, 1, 8, 8, 4, 4, 2},   // 32 x 32
    {kTiled, 4, 1, 4, 8, 8, 2, 2},   // 16 x 32
    {kTiled, 4, 1, 4, 4, 16, 2, 2},  // 16 x 16
    {kDirect, 1, 1, 1, 2, 64},       // One row
    {kDirect, 4, 1, 1, 4, 32},       // A few rows
    {kDirect, 4, 2, 64, 1},          // Narrow groups
    {kDirect, 4, 1, 128, 1},
};

constexpr Tile kTensorCoreTiles[] = {
    {kMma, 4, 2, 16, 8, 1, 1, 2},  // 64 x 64
    {kMma, 4, 1, 16, 8, 1, 1, 2},  // 64 x 32
    {kMma, 8, 1, 4, 8, 4, 1, 2},   // 32 x 32
    {kMma, 8, 1, 4, 8, 8, 1, 2},   // 32 x 32
    {kMma, 4, 1, 4, 8, 8, 1, 3},   // 16 x 32
    {kMma, 2, 1, 4, 8, 8, 1, 4},   // 8 x 32
    {kMma, 4, 1, 4, 8, 1, 1, 2},   // One warp
};

constexpr Tile Warpgroups(int rows, int columns, int stages) {
  return {kWgmma, 2, columns / 16, rows / 2, 4, 1, 2, stages};
}

constexpr Tile kHalfWarpgroupTiles[] = {Warpgroups(128, 256, 4), Warpgroups(128, 192, 4),
                                        Warpgroups(128, 128, 3), Warpgroups(64, 192, 3),
                                        Warpgroups(64, 128, 3),  Warpgroups(64, 96, 4),
                                        Warpgroups(64, 64, 4)};
constexpr Tile kFloatWarpgroupTiles[] = {Warpgroups(64, 128, 2), Warpgroups(64, 96, 3),
                                         Warpgroups(64, 64, 3), Warpgroups(64, 32, 3)};

// Phones are sensitive to the shape of a work-group, and trying another compiles nothing.
constexpr Tile kPhoneTiles[] = {
    {kDirect, 4, 2, 16, 4},   {kDirect, 4, 2, 32, 4},    {kDirect, 4, 2, 64, 1},
    {kDirect, 4, 2, 4, 16},   {kDirect, 2, 2, 16, 4},    {kDirect, 2, 2, 32, 4},
    {kDirect, 2, 2, 4, 16},   {kDirect, 4, 1, 64, 1},    {kDirect, 4, 1, 16, 4},
    {kDirect, 2, 1, 16, 4},   {kDirect, 2, 1, 64, 1},    {kDirect, 2, 1, 4, 16},
    {kDirect, 2, 1, 8, 2, 4}, {kDirect, 1, 1, 1, 4, 16}, {kDirect, 1, 1, 1, 64},
};

constexpr Tile kCpuTiles[] = {{kDirect, 8, 4}, {kDirect, 4, 4}, {kDirect, 4, 1}, {kDirect, 1, 4}};

int64_t LocalBytes(const Tile& tile, const Problem& problem) {
  const int64_t units = int64_t{tile.depth} * tile.splits;
  int64_t vectors = 0;
  if (tile.algorithm == kTiled) {
    vectors = 2 * (tile.Rows() * (units + 1) + tile.Slices() * (4 * units + 1));
  }
  if (tile.splits > 1)
    vectors = std::max<int64_t>(vectors, tile.Threads() * tile.rows * tile.slices);
  return vectors * 4 * problem.SumBytes();
}

double GroupsOf(const Tile& tile, const Geometry& g) {
  return static_cast<double>(CeilDiv(g.rows, tile.Rows()) *
                             CeilDiv(g.column_slices, tile.Slices())) *
         g.parts;
}

// The units that one work-item goes through, idle turns included.
double UnitsOf(const Tile& tile, const Geometry& g) {
  const auto turns = [&](int64_t units, int64_t step) {
    return static_cast<double>(CeilDiv(units, step * tile.splits) * step);
  };
  switch (tile.algorithm) {
    case kDirect:
      return g.taps * turns(g.slices.value, 1);
    case kTiled:
      return turns(g.units, tile.depth);

    default:
      return turns(g.units, 8);
  }
}

// In multiplications. A work-item pays for its loads too, and a device that is not full runs no
// faster for it.
double SmallDeviceCost(const DeviceInfo& info, const Tile& tile, const Problem& problem) {
  const Geometry& g = problem.geometry;
  const bool is_cpu = ClassOf(info) == DeviceClass::kCpu;
  // Adreno's few compute units are each far wider than those of other phones.
  const double full = info.compute_units * (is_cpu                           ? 1.0
                                            : info.vendor == Vendor::kAdreno ? 2048
                                                                             : 512);
  const double sums = tile.rows * (is_cpu && tile.algorithm == kDirect ? 4 : tile.slices);
  const double loads = tile.rows + 4 * tile.slices;
  const double item = UnitsOf(tile, g) * (16 * sums + 8 * loads) + 64 * sums + 16 * tile.splits;
  // A small product is not worth the second that a CPU's driver needs to build a large tile.
  const double building = is_cpu ? 2e5 * (tile.rows + 4) * tile.slices : 0;
  return item * std::max(GroupsOf(tile, g) * tile.Threads(), full) + building;
}

// What one step of the main loop asks of a desktop GPU.
struct StepCost {
  double units;         // Of each split.
  double instructions;  // Of each warp.
  double math_cycles;   // Of the core's arithmetic, for each warp.
  double cache_cycles;  // Of the core's local memory or first cache, for each warp.
  double unit_bytes;    // From memory, for each row and column.
  double registers;
};

StepCost StepOf(const Tile& tile, const Problem& problem) {
  const double sums = 4.0 * tile.rows * tile.slices;
  const double addressing = problem.window_axes > 0 ? 12 : 5;
  // Spread slices take four loads.
  const double data_fetch = addressing + (problem.data.whole_slices ? 0 : 16);
  const double weight_fetch = problem.weights.whole_slices ? 4 : 20;

  if (tile.algorithm == kMma) {
    const double data = tile.rows / 2.0;
    const double weights = 4.0 * tile.slices;
    const double instructions = 20 + sums / 2 +
                                data * data_fetch * (problem.data.whole_slices ? 1 : 3) +
                                weights * weight_fetch;
    return {8,
            instructions,
            std::max(0.8 * sums, instructions / 3),
            8 * data + 4 * weights,
            8,
            35 + sums + 4 * (data + weights) * tile.ahead};
  }
  const double reads = tile.rows + 4.0 * tile.slices;
  if (tile.algorithm == kTiled) {
    const double fetched_data = 1.0 * tile.rows * tile.depth / tile.column_lanes;
    const double fetched_weights = 4.0 * tile.slices * tile.depth / tile.row_lanes;
    const double instructions = 25 + tile.depth * (4 * sums + reads) + fetched_data * data_fetch +
                                fetched_weights * weight_fetch;
    return {1.0 * tile.depth,
            instructions,
            instructions / 3.4,
            2 * reads * tile.depth + 2 * (fetched_data + fetched_weights),
            16,
            50 + sums + 4 * tile.rows + 4 * (fetched_data + fetched_weights) * tile.ahead};
  }

  const double instructions = 4 * sums + tile.rows * data_fetch + 4 * tile.slices * weight_fetch;
  return {1, instructions, instructions / 3, 8 * reads, 16, 40 + sums + 4 * reads};
}

// In cycles, with constants fitted to tests/bench/product_variants.cc on an H200. A core is bound
// either by the work of all its groups, or by the chain of waits of each set of groups that it
// holds at once.
double DesktopCost(const DeviceInfo& info, const Tile& tile, const Problem& problem) {
  constexpr double kBytesPerCycle = 128;
  constexpr double kMemoryDelay = 900;
  constexpr double kCoreRegisters = 65536;
  constexpr double kCoreLocalBytes = 200'000;

  const StepCost step = StepOf(tile, problem);
  const double steps = UnitsOf(tile, problem.geometry) / step.units;
  const double warps = tile.Threads() / 32.0;
  const double bytes =
      step.unit_bytes * step.units * tile.splits * (tile.Rows() + 4 * tile.Slices());
  const double step_cycles =
      std::hypot(warps * step.math_cycles, warps * step.cache_cycles, bytes / kBytesPerCycle);
  const double ends = 370 + (tile.splits > 1 ? 27.0 : 17.0) * tile.rows * tile.slices;

  const double groups =
      std::ceil(GroupsOf(tile, problem.geometry) / static_cast<double>(CoresOf(info)));
  const double held = std::max(
      1.0,
      std::floor(std::min(kCoreRegisters / step.registers / tile.Threads(),
                          kCoreLocalBytes / static_cast<double>(LocalBytes(tile, problem) + 1))));
  const double step_delay = std::max(kMemoryDelay / tile.ahead, 1.5 * step.instructions);
  return std::hypot(groups * (steps * step_cycles + warps * ends / 3),
                    std::ceil(groups / held) * (steps * step_delay + 2 * kMemoryDelay + 3 * ends));
}

// The same for kWgmma, whose step is 128 bytes of each row.
double WarpgroupCost(const DeviceInfo& info, const Tile& tile, const Problem& problem) {
  constexpr double kBytesPerCycle = 32;
  constexpr double kStepDelay = 400;
  constexpr double kCoreLocalBytes = 227 * 1024;

  const bool is_half = problem.data.half;
  const double rows = tile.Rows();
  const double columns = 4.0 * tile.Slices();
  const auto steps = static_cast<double>(CeilDiv(problem.geometry.units, is_half ? 16 : 8));
  const double math_cycles = rows * columns * (is_half ? 1 : 3) / 32;
  const double weight_bytes = (is_half ? 128 : 256) * columns;
  const double bytes = 128 * rows + weight_bytes;

  const double groups =
      std::ceil(GroupsOf(tile, problem.geometry) / static_cast<double>(CoresOf(info)));
  const double held = std::floor(kCoreLocalBytes / tile.ahead / (is_half ? bytes : weight_bytes));
  return std::hypot(
      groups * (steps * std::hypot(math_cycles, bytes / kBytesPerCycle) + rows * columns / 4),
      std::ceil(groups / held) * (steps * (kStepDelay + math_cycles) + 16 * columns));
}

std::vector<Tile> DepthwiseTiles(const DeviceInfo& info, const Problem& problem) {
  const Geometry& g = problem.geometry;
  const DeviceClass device = ClassOf(info);
  const int lanes = device == DeviceClass::kCpu ? 16 : device == DeviceClass::kPhone ? 64 : 128;
  const int lines = g.taps <= 9                       ? g.taps / g.window_x.value
                    : device == DeviceClass::kDesktop ? 2
                                                      : 1;
  const auto tile = [&](int rows) {
    return Tile{.algorithm = kDepthwise, .rows = rows, .row_lanes = lanes, .ahead = lines};
  };
  if (g.dilation.x != 1 || g.stride.x > 2) return {tile(1)};

  // Longer runs share more loads, but leave fewer work-items.
  const int64_t items = int64_t{g.rows} * g.column_slices;
  const int64_t enough = device == DeviceClass::kCpu ? 0 : 2048 * CoresOf(info);
  if (items < enough || g.grid_x.value < 3) return {tile(1), tile(2), tile(4)};
  if (device == DeviceClass::kPhone) return {tile(2), tile(4), tile(1)};
  return {tile(4), tile(2), tile(1)};
}

}  // namespace

DeviceClass ClassOf(const DeviceInfo& info) {
  if (info.is_cpu) return DeviceClass::kCpu;
  const bool is_desktop = info.vendor == Vendor::kAmd || info.vendor == Vendor::kIntel ||
                          info.vendor == Vendor::kNvidia;
  return is_desktop ? DeviceClass::kDesktop : DeviceClass::kPhone;
}

int64_t CoresOf(const DeviceInfo& info) {
  const int64_t lanes = info.vendor == Vendor::kIntel ? 8 : info.vendor == Vendor::kAmd ? 64 : 128;
  return std::max<int64_t>(info.compute_units * lanes / 128, 1);
}

bool Tile::CanShrink() const { return algorithm == kDirect || algorithm == kDepthwise; }

std::string Tile::Name() const {
  static constexpr const char* kNames[] = {"direct", "tiled", "depthwise", "mma", "wgmma"};
  std::string name = fmt::format("{} {}x{} by {}x{}", kNames[static_cast<int>(algorithm)], Rows(),
                                 4 * Slices(), rows, 4 * slices);
  if (splits > 1) name += fmt::format(" split {}", splits);
  if (depth > 1) name += fmt::format(" depth {}", depth);
  if (ahead > 1 && algorithm != kDepthwise) name += fmt::format(" ahead {}", ahead);
  return name;
}

bool FillsWarpgroups(const DeviceInfo& info, int64_t rows, const WeightShape& shape, bool is_half) {
  constexpr int64_t kWorkPerCore = 1'500'000;
  const int64_t tiles = CeilDiv(rows, 64) * CeilDiv(shape.columns, 64);
  return 4 * tiles >= 3 * CoresOf(info) && shape.columns >= (is_half ? 64 : 32) &&
         rows >= kWorkPerCore * CoresOf(info) / shape.GroupStride();
}

std::vector<Tile> RankTiles(const DeviceInfo& info, const Problem& problem) {
  if (problem.depthwise) return DepthwiseTiles(info, problem);

  const DeviceClass device = ClassOf(info);
  const auto largest_group =
      static_cast<int>(std::min(info.max_work_group_size, info.max_work_item_sizes[0]));
  std::vector<Tile> tiles;
  std::vector<double> costs;
  const auto consider = [&](std::span<const Tile> table) {
    for (const Tile& tile : table) {
      if (LocalBytes(tile, problem) > info.local_memory_bytes) continue;
      if (tile.Threads() > largest_group && !tile.CanShrink()) continue;
      // It fetches its first weights without a test.
      if (tile.algorithm == kTiled && problem.geometry.units == 0) continue;
      const double cost = tile.algorithm == kWgmma          ? WarpgroupCost(info, tile, problem)
                          : device == DeviceClass::kDesktop ? DesktopCost(info, tile, problem)
                                                            : SmallDeviceCost(info, tile, problem);
      const auto place = std::upper_bound(costs.begin(), costs.end(), cost) - costs.begin();
      costs.insert(costs.begin() + place, cost);
      tiles.insert(tiles.begin() + place, tile);
    }
  };
  if (problem.order == WeightOrder::kGranules) {
    consider(problem.data.half ? std::span<const Tile>(kHalfWarpgroupTiles) : kFloatWarpgroupTiles);
  } else if (problem.order == WeightOrder::kFragments) {
    consider(kTensorCoreTiles);
  } else if (device == DeviceClass::kCpu) {
    consider(kCpuTiles);
  } else if (device == DeviceClass::kPhone) {
    consider(kPhoneTiles);
  } else {
    consider(kDesktopTiles);
  }

  return tiles;
}

}  // namespace tensorrt::gpu
