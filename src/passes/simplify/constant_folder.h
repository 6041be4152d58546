#pragma once

#include <tensorrt/ndarray.h>

#include <cstdint>
#include <vector>

#include "backend/backend.h"
#include "graph/graph.h"

namespace tensorrt {

/// Decides which nodes are worth computing at load, and computes them.
class ConstantFolder {
 public:
  ConstantFolder(const Backend& backend, uint64_t max_growth)
      : backend_(backend), max_growth_(max_growth) {}

  /// The node's outputs, or nothing if it is left to the run.
  std::vector<NDArray> Fold(const Graph& graph, const Node& node);

  /// Keep the budget in step with constants that passes make and drop.
  void Charge(const NDArray& constant) { growth_ += static_cast<int64_t>(constant.ByteSize()); }
  void Forget(const NDArray& constant) { growth_ -= static_cast<int64_t>(constant.ByteSize()); }

  /// Until this is called, quantised weights and large transposed or 16-bit ones are left for
  /// products to absorb. Afterwards only large quantised ones are left.
  void FoldLeftovers() { is_last_chance_ = true; }

 private:
  bool IsWorthFolding(const Graph& graph, const Node& node) const;

  const Backend& backend_;
  uint64_t max_growth_;
  int64_t growth_ = 0;
  bool is_last_chance_ = false;
};

}  // namespace tensorrt
