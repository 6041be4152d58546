#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "cpu/launches.h"

namespace tensorrt::cpu {
namespace {

using Node = op::Trees::Node;

// Each step of a descent waits for two loads, so several go on side by side.
constexpr int kDescents = 8;

// These share a tree while it is in the cache.
constexpr int64_t kRowsAtOnce = 128;

struct Forest {
  int64_t features, nodes, trees, leaves, width, columns;
  op::ReduceKind kind;
};

void Descend(const Forest& forest, const Node* nodes, const float* const (&rows)[kDescents],
             uint32_t (&ends)[kDescents]) {
  const auto last_node = static_cast<uint32_t>(forest.nodes - 1);
  const auto last_feature = static_cast<uint32_t>(forest.features - 1);
  const auto first_leaf = static_cast<uint32_t>(forest.nodes - forest.leaves);
  uint32_t lowest = 0;
  for (uint32_t step = 0; lowest < first_leaf && step < first_leaf; ++step) {
    lowest = first_leaf;
#pragma GCC unroll 8
    for (int i = 0; i < kDescents; ++i) {
      const Node& node = nodes[std::min(ends[i], last_node)];
      ends[i] = node.next[rows[i][std::min(node.feature, last_feature)] <= node.threshold];
      lowest = std::min(lowest, ends[i]);
    }
  }
}

void Combine(op::ReduceKind kind, const float* leaf, int64_t width, float* to) {
  for (int64_t i = 0; i < width; ++i) {
    to[i] = kind == op::ReduceKind::kSum   ? to[i] + leaf[i]
            : kind == op::ReduceKind::kMin ? std::min(to[i], leaf[i])
                                           : std::max(to[i], leaf[i]);
  }
}

void Predict(const Forest& forest, const Arguments& arguments, int64_t begin, int64_t end) {
  const auto* nodes = arguments.inputs[1].As<Node>();
  auto* out = arguments.outputs[0].As<float>();
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::fill(out + begin * forest.columns, out + end * forest.columns,
            forest.kind == op::ReduceKind::kSum   ? 0
            : forest.kind == op::ReduceKind::kMin ? kInfinity
                                                  : -kInfinity);
  const int64_t first_leaf = forest.nodes - forest.leaves;
  for (int64_t tree = 0, row = begin; tree < forest.trees;) {
    const float* rows[kDescents];
    float* sums[kDescents];
    uint32_t ends[kDescents];
    int count = 0;
    for (int i = 0; i < kDescents; ++i) {
      rows[i] = arguments.inputs[0].As<float>() + row * forest.features;
      sums[i] = out + row * forest.columns;
      ends[i] = tree < forest.trees ? arguments.inputs[2].As<uint32_t>()[tree] : first_leaf;
      count += tree < forest.trees ? 1 : 0;
      if (++row == end) row = begin, ++tree;
    }
    Descend(forest, nodes, rows, ends);
    for (int i = 0; i < count; ++i) {
      const int64_t leaf = std::clamp<int64_t>(ends[i], first_leaf, forest.nodes - 1);
      Combine(forest.kind, arguments.inputs[3].As<float>() + (leaf - first_leaf) * forest.width,
              forest.width,
              sums[i] + std::min<int64_t>(nodes[leaf].first_column, forest.columns - forest.width));
    }
  }
}

}  // namespace

std::unique_ptr<Launch> SpecializeTrees(const Call& call, const Machine& machine) {
  const auto extent = [&](size_t input, size_t axis) {
    return call.inputs[input].type.shape[axis].Value();
  };
  const op::Trees& trees = *call.op.As<op::Trees>();
  const Forest forest{extent(0, 1), extent(1, 0),  extent(2, 0), extent(3, 0),
                      extent(3, 1), trees.columns, trees.kind};
  const auto body = [forest, rows = extent(0, 0)](const Arguments& arguments, ThreadPool& pool) {
    pool.ParallelRanges(rows, forest.trees * 200, [&](int64_t begin, int64_t end, int) {
      for (; begin < end; begin += kRowsAtOnce) {
        Predict(forest, arguments, begin, std::min(end, begin + kRowsAtOnce));
      }
    });
  };
  return MakeLaunch("trees", machine, 0, body);
}

}  // namespace tensorrt::cpu
