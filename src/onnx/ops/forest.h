#pragma once

#include <cstdint>
#include <vector>

#include "onnx/tensor.h"

namespace tensorrt::onnx {

/// Decision trees as ONNX describes them. A place is the index of a split, or the complement of the
/// index of a leaf.
struct Forest {
  /// Numbered as in TreeEnsemble.
  enum Test { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember };

  struct Split {
    int64_t feature;
    Test test;
    std::vector<double> values;  ///< One, unless the test is for members.
    bool missing_passes;
    int64_t if_passed;
    int64_t if_failed;
  };

  struct Weight {
    int64_t leaf;
    int64_t column;
    double value;
  };

  std::vector<int64_t> roots{};
  std::vector<Split> splits{};
  int64_t leaves = 0;
  std::vector<Weight> weights{};
};

/// float32 [rows, columns]: the weights of the leaves that each row of `x` reaches, combined.
Tensor Predict(const Forest& forest, Tensor x, int64_t columns, op::ReduceKind kind);

}  // namespace tensorrt::onnx
