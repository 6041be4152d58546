#include "cpu/loops.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"

namespace tensorrt::cpu {

std::vector<int> AxisOrder(const Operand& operand) {
  std::vector<int> order(operand.type.Rank());
  std::iota(order.begin(), order.end(), 0);
  if (IsChannelsLast(operand) && order.size() > 2) {
    std::iota(order.begin() + 1, order.end(), 2);
    order.back() = 1;
  }
  return order;
}

Extents StridesOf(const Operand& operand) {
  const std::vector<int> order = AxisOrder(operand);
  Extents strides(order.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride = CheckedMul(stride, operand.type.shape[*axis].Value());
  }
  return strides;
}

AxisSplit SplitAt(const Operand& operand, int axis) {
  AxisSplit split;
  int64_t* part = &split.outer;
  for (int other : AxisOrder(operand)) {
    const int64_t extent = operand.type.shape[other].Value();
    if (other == axis) {
      split.extent = extent;
      part = &split.inner;
    } else {
      *part = CheckedMul(*part, extent);
    }
  }
  return split;
}

[[gnu::cold]] LoopNest::LoopNest(const Extents& shape, const std::vector<Extents>& strides) {
  std::vector<size_t> order;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const auto is_inner = [&](size_t other) { return strides[0][other] < strides[0][axis]; };
    order.insert(std::find_if(order.begin(), order.end(), is_inner), axis);
  }

  // Two loops of one turn come first, to stand in for any that a plane lacks.
  loops_.reserve(order.size() + 2);
  loops_.assign(2, {1, Extents(strides.size())});
  for (size_t axis : order) {
    Loop loop{shape[axis], Extents(strides.size())};
    bool continues = loops_.size() > 2;
    for (size_t i = 0; i < strides.size(); ++i) {
      loop.strides[i] = strides[i][axis];
      continues = continues && loops_.back().strides[i] == loop.strides[i] * loop.extent;
    }
    if (continues) {
      loop.extent *= loops_.back().extent;
      loops_.pop_back();
    }
    loops_.push_back(std::move(loop));
  }
  loops_.erase(loops_.begin(), loops_.begin() + std::min<ptrdiff_t>(2, std::ssize(loops_) - 2));
  if (loops_.size() > 2 && (Rows() * Columns() < kSmallestPlane || Rows() < 4)) LengthenRows();
  SetDefaultTile();
}

// A factor of the loop around the plane becomes its rows. It is small enough to stay in the cache.
[[gnu::cold]] void LoopNest::LengthenRows() {
  Loop& around = loops_.end()[-3];
  int64_t factor = std::min(around.extent, 4096 / std::max<int64_t>(Rows() * Columns(), 1));
  while (factor > Rows() && around.extent % factor != 0) --factor;
  if (factor <= Rows()) return;
  Loop rows{factor, around.strides};
  around.extent /= factor;
  for (int64_t& stride : around.strides) stride *= factor;
  loops_.insert(loops_.end() - 1, std::move(rows));
}

[[gnu::cold]] bool LoopNest::MakeRowsContiguous(size_t operand) {
  const auto rows = loops_.end() - 2;
  for (auto loop = loops_.begin(); loop <= rows; ++loop) {
    if (loop->strides[operand] != 1 || loop->extent * Columns() < kSmallestPlane) continue;
    for (; loop < rows; ++loop) std::swap(loop[0], loop[1]);
    SetDefaultTile();
    return true;
  }
  return false;
}

void LoopNest::SetDefaultTile() {
  // Starting a tile takes time, but a plane must have enough of them to share evenly.
  const int64_t elements = 4096 * std::clamp<int64_t>(Rows() * Columns() >> 18, 1, 8);
  SetTile(elements / std::max<int64_t>(Columns(), 1), elements);
}

void LoopNest::SetTile(int64_t rows, int64_t columns) {
  tile_rows_ = std::max<int64_t>(1, std::min(rows, Rows()));
  tile_columns_ = std::max<int64_t>(1, std::min(columns, Columns()));
}

void LoopNest::ForEachTile(ThreadPool& pool, int64_t cost,
                           FunctionRef<void(const Tile&, int)> visit) const {
  const int64_t rows = Rows();
  const int64_t columns = Columns();
  const int64_t across = CeilDiv(columns, tile_columns_);
  const int64_t per_plane = across * CeilDiv(rows, tile_rows_);
  int64_t count = per_plane;
  for (size_t i = 0; i + 2 < loops_.size(); ++i) count *= loops_[i].extent;

  const auto visit_range = [&](int64_t begin, int64_t end, int worker) {
    Tile tile{begin / per_plane, begin % per_plane / across * tile_rows_,
              begin % across * tile_columns_};
    for (int64_t i = begin; i < end; ++i) {
      tile.rows = std::min(tile_rows_, rows - tile.row);
      tile.columns = std::min(tile_columns_, columns - tile.column);
      visit(tile, worker);
      if ((tile.column += tile.columns) < columns) continue;
      tile.column = 0;
      if ((tile.row += tile.rows) < rows) continue;
      tile.row = 0;
      ++tile.plane;
    }
  };
  constexpr int64_t kTileOverhead = 128;
  pool.ParallelRanges(count, tile_rows_ * tile_columns_ * cost + kTileOverhead, visit_range);
}

int64_t LoopNest::Offset(const Tile& tile, size_t operand) const {
  int64_t offset = tile.row * RowStride(operand) + tile.column * ColumnStride(operand);
  int64_t plane = tile.plane;
  for (auto loop = loops_.rbegin() + 2; plane != 0; ++loop) {
    offset += plane % loop->extent * loop->strides[operand];
    plane /= loop->extent;
  }
  return offset;
}

}  // namespace tensorrt::cpu
