#pragma once

#include "graph/ops/arithmetic.h"

namespace tensorrt::op {

/// (float32 x [N, F], int32 nodes [M, 4], int32 roots [T], float32 leaves [L, W]): float32
/// [N, columns]. Each row of x descends each decision tree, and `kind`, a sum, minimum or maximum,
/// combines the leaves that it reaches. Indices are clamped, and a descent ends after M steps.
struct Trees {
  static constexpr std::string_view kName = "trees";

  /// The last L nodes stand for the leaves, and lead to themselves.
  struct Node {
    uint32_t feature;
    union {
      float threshold;
      uint32_t first_column;  ///< Of the W that a leaf counts for.
    };
    uint32_t next[2];  ///< The second if the feature is at most the threshold.
  };

  int64_t columns = 1;
  ReduceKind kind = ReduceKind::kSum;
  static auto Fields(auto& self) { return std::tie(self.columns, self.kind); }
};
TensorType Infer(const Trees&, const Call& call);

}  // namespace tensorrt::op
