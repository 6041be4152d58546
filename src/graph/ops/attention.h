#pragma once

#include "graph/ops/description.h"

// Attention, and the cache that it reads.

namespace tensorrt::op {

/// Where the rows of an attention operand lie in its input, in elements. A row is contiguous.
struct HeadView {
  Dim offset;
  Dim batch_stride;
  Dim head_stride;
  Dim row_stride;
  static auto Fields(auto& self) {
    return std::tie(self.offset, self.batch_stride, self.head_stride, self.row_stride);
  }
};

/// (float32 q, k, v, optional mask): softmax(scale * q k' + mask) v. The operands are read through
/// views, so one projection can hold all three. The float32 mask has rank 4 and broadcasts to
/// [batch, heads, queries, keys]. Head h uses key head h / (heads / key_heads). The output is
/// [batch, queries, heads, value_depth].
struct Attention {
  static constexpr std::string_view kName = "attention";
  Dim batch, heads, key_heads, queries, keys, depth, value_depth;
  HeadView q, k, v;
  float scale = 1;
  bool zero_masked_rows = false;  ///< A row whose scores are all -inf gives 0 instead of NaN.
  bool mask_replaces =
      false;  ///< Where it is `kHidden` or less, the mask is the score, not a term.
  bool zero_nan_rows = false;  ///< A row whose softmax is NaN for any reason gives 0.

  /// Adding this much swallows any ordinary score, but not a NaN or an infinity.
  static constexpr float kHidden = -1e30f;
  /// A mask of this or less takes the place of its score. NaN if none does.
  float ReplacingMask() const {
    return mask_replaces ? kHidden : std::numeric_limits<float>::quiet_NaN();
  }

  static auto Fields(auto& self) {
    return std::tie(self.batch, self.heads, self.key_heads, self.queries, self.keys, self.depth,
                    self.value_depth, self.q, self.k, self.v, self.scale, self.zero_masked_rows,
                    self.mask_replaces, self.zero_nan_rows);
  }
};
TensorType Infer(const Attention&, const Call& call);

}  // namespace tensorrt::op
