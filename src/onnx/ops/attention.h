#pragma once

#include "onnx/op_context.h"

namespace tensorrt::onnx {

// Operands are [batch, heads, rows, depth]; keys and values may have fewer heads than queries.

/// From [batch, rows, heads * depth], and back.
Tensor SplitHeads(Tensor x, const Dim& heads);
Tensor JoinHeads(Tensor x);

/// The bool [queries, keys] that lets query i see the keys up to i + `offset`.
Tensor CausalMask(Tensor queries, Tensor keys, const Arg& offset);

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

/// What becomes of a NaN or an infinity in a key that the bias hides.
enum class HiddenKeys { kSpread, kIgnored };

/// Reads `scale` and `softcap` from the node. `bias` is optional.
Tensor Attend(const OpContext& c, Tensor q, Tensor k, Tensor v, Tensor bias, HiddenKeys hidden);

/// Rotates the first 2 * cos.Extent(-1) elements of each row of `x` in pairs.
Tensor Rotate(Tensor x, Tensor cos, Tensor sin, bool interleaved);

}  // namespace tensorrt::onnx
