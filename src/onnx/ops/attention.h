#pragma once

#include "onnx/op_context.h"

namespace tensorrt::onnx {

// Operands are [batch, heads, rows, depth]; keys and values may have fewer heads than queries.

/// From [batch, rows, heads * depth], and back.
Tensor SplitHeads(Tensor x, const Dim& heads);
Tensor JoinHeads(Tensor x);

/// Which keys a query may see, as in `op::Attention`.
struct Band {
  int64_t ahead = -1;  ///< For both, a negative number is no limit.
  int64_t behind = -1;
  Dim first_position{};
  Tensor ends{};
};

/// The terms that are added to the scores. It keeps masks as small as they come.
class ScoreBias {
 public:
  explicit ScoreBias(DType dtype) : dtype_(dtype) {}

  void Add(Tensor term);
  void HideUnless(Tensor visible, double penalty = -kInfinity);
  Tensor Total() const { return total_; }

 private:
  DType dtype_;
  Tensor total_;
};

/// Reads `scale` and `softcap` from the node. `bias` is optional. Keys and values are converted to
/// the dtype of the queries.
Tensor Attend(const OpContext& c, Tensor q, Tensor k, Tensor v, Tensor bias, const Band& band);

/// Rotates the first 2 * cos.Extent(-1) elements of each row of `x` in pairs.
Tensor Rotate(Tensor x, Tensor cos, Tensor sin, bool interleaved);

}  // namespace tensorrt::onnx
