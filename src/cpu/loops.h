#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/extents.h"
#include "base/function_ref.h"
#include "cpu/threads/thread_pool.h"
#include "graph/call.h"

// Turns shapes and layouts into loops. Only what is here knows how a layout orders the axes.

namespace tensorrt::cpu {

inline bool IsChannelsLast(const Operand& operand) {
  return operand.format.layout == Layout::kChannelsLast;
}

/// The logical axes, from the outermost in memory to the innermost.
std::vector<int> AxisOrder(const Operand& operand);

/// By logical axis, in elements.
Extents StridesOf(const Operand& operand);

/// A tensor's memory as [outer, extent, inner], where `extent` is that of one logical axis.
struct AxisSplit {
  int64_t outer = 1;
  int64_t extent = 1;
  int64_t inner = 1;
};

AxisSplit SplitAt(const Operand& operand, int axis);

/// Walks several strided operands together, as a stack of planes that are cut into tiles.
class LoopNest {
 public:
  struct Tile {
    int64_t plane, row, column, rows, columns;
  };

  /// `strides` are by operand, then by axis. Loops follow the memory order of operand 0, whose
  /// strides are positive, and are merged where they can be. The last two span a plane.
  LoopNest(const Extents& shape, const std::vector<Extents>& strides);

  int64_t Columns() const { return loops_.back().extent; }
  int64_t Rows() const { return loops_.end()[-2].extent; }
  int64_t ColumnStride(size_t operand) const { return loops_.back().strides[operand]; }
  int64_t RowStride(size_t operand) const { return loops_.end()[-2].strides[operand]; }

  /// Makes the rows of a plane a loop along which `operand` is contiguous, if there is one.
  bool MakeRowsContiguous(size_t operand);

  /// By default, tiles are whole rows or parts of one, of a few thousand elements.
  void SetTile(int64_t rows, int64_t columns);

  /// An element takes about as long as copying `cost` floats.
  void ForEachTile(ThreadPool& pool, int64_t cost,
                   FunctionRef<void(const Tile& tile, int worker)> visit) const;

  /// Of a tile's first element.
  int64_t Offset(const Tile& tile, size_t operand) const;

 private:
  struct Loop {
    int64_t extent;
    Extents strides;
  };

  /// Finding a plane takes longer than copying fewer elements.
  static constexpr int64_t kSmallestPlane = 64;

  void LengthenRows();
  void SetDefaultTile();

  std::vector<Loop> loops_;  // Outermost first; at least two.
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
};

}  // namespace tensorrt::cpu
