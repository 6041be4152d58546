// The primitive knows one test: whether a float32 feature is at most a threshold, which NaN is
// not. All others come down to it, on features that are also negated, and split in two if they are
// float64.

#include "onnx/ops/forest.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/host_array.h"
#include "onnx/op_context.h"

namespace tensorrt::onnx {
namespace {

using Node = op::Trees::Node;

void CheckPlaces(const Forest& forest) {
  std::vector<int64_t> parents(forest.splits.size());
  const auto enter = [&](int64_t place) {
    Check(place < std::ssize(forest.splits) && ~place < forest.leaves, "a node is missing");
    if (place >= 0) ++parents[place];
  };
  for (const int64_t root : forest.roots) enter(root);
  for (const Forest::Split& split : forest.splits) {
    Check(split.feature >= 0 && split.feature < INT32_MAX / 4, "a feature is out of range");
    enter(split.if_passed);
    enter(split.if_failed);
  }
  std::vector<int64_t> ready = forest.roots;
  for (int64_t i = 0; i < std::ssize(parents); ++i) {
    if (parents[i] == 0) ready.push_back(i), parents[i] = 1;
  }
  size_t reached = 0;
  while (!ready.empty()) {
    const int64_t place = ready.back();
    ready.pop_back();
    if (place < 0 || --parents[place] > 0) continue;
    ++reached;
    ready.insert(ready.end(), {forest.splits[place].if_passed, forest.splits[place].if_failed});
  }
  Check(reached == parents.size(), "a tree has a cycle");
}

class NodeWriter {
 public:
  NodeWriter(const Forest& forest, bool is_wide) : is_wide_(is_wide), nodes_(forest.splits.size()) {
    const auto needs_negation = [](const Forest::Split& split) {
      return split.missing_passes || split.test > Forest::kBelow;
    };
    variants_ = is_wide ? 4 : std::ranges::any_of(forest.splits, needs_negation) ? 2 : 1;
    for (size_t i = 0; i < forest.splits.size(); ++i) {
      Write(forest.splits[i]);
      nodes_[i] = nodes_.back();
      nodes_.pop_back();
    }
  }

  Tensor Features(Tensor x) const {
    const Tensor high = x.Cast(DType::kFloat32);
    if (variants_ == 1) return high;
    Tensors variants{high, -high};
    if (is_wide_) {
      const Tensor low = (x - high.Cast(x.Type())).Cast(DType::kFloat32);
      variants.insert(variants.end(), {low, -low});
    }
    return Stack(variants, 2).Regroup(1, 3, {x.Extent(1) * variants_});
  }

  uint32_t IndexOf(int64_t place) const {
    return static_cast<uint32_t>(place >= 0 ? place : std::ssize(nodes_) + ~place);
  }

  NDArray Finish(const Extents& first_columns) const {
    NDArray array = HostArray({std::ssize(nodes_) + std::ssize(first_columns), 4}, DType::kInt32);
    Node* to = Elements<Node>(array).data();
    for (Node node : nodes_) {
      for (uint32_t& next : node.next) next = IndexOf(static_cast<int32_t>(next));
      *to++ = node;
    }
    for (int64_t leaf = 0; leaf < std::ssize(first_columns); ++leaf) {
      *to = {.next = {IndexOf(~leaf), IndexOf(~leaf)}};
      (to++)->first_column = static_cast<uint32_t>(first_columns[leaf]);
    }
    return array;
  }

 private:
  struct Ways {
    int64_t yes;
    int64_t no;
  };

  // These return the place of the node that they add last, where the test starts.
  int64_t Compare(int64_t column, double limit, bool is_strict, Ways ways) {
    auto threshold = static_cast<float>(limit);
    if (threshold > limit || (is_strict && threshold == limit)) {
      threshold = threshold == -INFINITY ? NAN : std::nextafter(threshold, -INFINITY);
    }
    nodes_.push_back({static_cast<uint32_t>(column),
                      {threshold},
                      {static_cast<uint32_t>(ways.no), static_cast<uint32_t>(ways.yes)}});
    return std::ssize(nodes_) - 1;
  }

  // Bit 0 of a column negates it.
  int64_t Below(int64_t column, double limit, bool is_strict, bool missing_passes, Ways ways) {
    if (missing_passes) return Below(column ^ 1, -limit, !is_strict, false, {ways.no, ways.yes});
    if (!is_wide_ || std::isinf(limit)) return Compare(column, limit, is_strict, ways);
    const auto high = static_cast<float>(limit);
    const int64_t tie = Compare(column + 2, static_cast<float>(limit - high), is_strict, ways);
    return Compare(column, high, false, {Compare(column, high, true, {ways.yes, tie}), ways.no});
  }

  void Write(const Forest::Split& split) {
    const int64_t column = split.feature * variants_;
    Ways ways{split.if_passed, split.if_failed};
    if (split.test <= Forest::kAbove) {
      const int64_t negates = split.test >= Forest::kAtLeast ? 1 : 0;
      Below(column + negates, split.values[0] * static_cast<double>(1 - 2 * negates),
            split.test % 2 == 1, split.missing_passes, ways);
      return;
    }
    if (split.test == Forest::kUnequal) std::swap(ways.yes, ways.no);
    const bool missing_passes = split.missing_passes && split.test != Forest::kUnequal;
    for (const double value : split.values) {
      const int64_t at_least = Below(column + 1, -value, false, missing_passes, ways);
      ways.no = Below(column, value, false, missing_passes, {at_least, ways.no});
    }
  }

  bool is_wide_;
  int64_t variants_;
  std::vector<Node> nodes_;
};

}  // namespace

Tensor Predict(const Forest& forest, Tensor x, int64_t columns, op::ReduceKind kind) {
  Emitter& make = x.Make();
  Check(x.Rank() <= 2 && !forest.roots.empty(), "it needs trees, and rows of features");
  CheckPlaces(forest);
  x = x.WithRank(2);
  int64_t last_feature = 0;
  for (const Forest::Split& split : forest.splits)
    last_feature = std::max(last_feature, split.feature);
  make.Require(IsLess(last_feature, x.Extent(1)), "the trees read more features than there are");

  Extents first_columns(forest.leaves, columns - 1);
  for (const auto& [leaf, column, value] : forest.weights) {
    Check(column >= 0 && column < columns, "a target or class is out of range");
    first_columns[leaf] = std::min(first_columns[leaf], column);
  }
  int64_t width = 1;
  for (const auto& [leaf, column, value] : forest.weights) {
    width = std::max(width, column - first_columns[leaf] + 1);
  }
  for (int64_t& first : first_columns) first = std::min(first, columns - width);
  if (static_cast<uint64_t>(CheckedMul(forest.leaves, width)) >
      forest.weights.size() + make.Bounds().max_folded_bytes / 4) {
    Fail(ErrorCode::kLimitExceeded, "its leaves take too much memory (Limits::max_folded_bytes)");
  }
  const bool sums = kind == op::ReduceKind::kSum;
  const double neutral = sums ? 0 : kind == op::ReduceKind::kMin ? kInfinity : -kInfinity;
  const NDArray leaves = HostArray({forest.leaves, width}, DType::kFloat32);
  std::ranges::fill(Elements<float>(leaves), static_cast<float>(neutral));
  for (const auto& [leaf, column, value] : forest.weights) {
    float& weight = Elements<float>(leaves)[leaf * width + column - first_columns[leaf]];
    weight = static_cast<float>(sums ? weight + value : value);
  }

  const NodeWriter writer(forest, x.Type() == DType::kFloat64);
  Extents roots;
  for (const int64_t root : forest.roots) roots.push_back(writer.IndexOf(root));
  const Tensor y =
      make.Emit(op::Trees{columns, kind},
                {writer.Features(x), make.Constant(writer.Finish(first_columns)),
                 make.Constant(HostArrayOfIntegers({std::ssize(roots)}, DType::kInt32, roots)),
                 make.Constant(leaves)});
  return sums ? y : Where(Equal(y, neutral), 0, y);
}

}  // namespace tensorrt::onnx
