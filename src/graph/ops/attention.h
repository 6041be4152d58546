#pragma once

#include "graph/ops/description.h"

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

enum AttentionInput : size_t { kQueries, kKeys, kValues, kMask, kEnds };

/// softmax(scale * q k' + mask) v, as [batch, queries, heads, value_depth]. The operands are read
/// through views, so one projection can hold all three. They are float32, but keys and values may
/// both be float16. Head h uses key head h / (heads / key_heads).
///
/// The optional float32 mask has rank 4 and broadcasts to [batch, heads, queries, keys].
///
/// The optional ends, int64 [batch] or [1], say how many keys are in use. The rest are never read,
/// and the mask need not cover them. The last query then stands at the last key in use.
struct Attention {
  static constexpr std::string_view kName = "attention";
  Dim batch, heads, key_heads, queries, keys, depth, value_depth;
  HeadView q, k, v;
  float scale = 1;
  bool zero_masked_rows = false;  ///< A row whose scores are all -inf gives 0 instead of NaN.
  bool mask_replaces =
      false;  ///< Where it is `kHidden` or less, the mask is the score, not a term.
  bool zero_nan_rows = false;  ///< A row whose softmax is NaN for any reason gives 0.

  // A query sees the keys in a band around its own position. Causal attention sees none ahead.
  static constexpr int32_t kUnlimited = std::numeric_limits<int32_t>::max();
  int32_t ahead = kUnlimited;
  int32_t behind = kUnlimited;
  Dim first_position{};  ///< Of the first query among the keys, unless there are ends.

  /// Of a key outside the band. A finite score, `kHidden` or less, counts in a row whose other keys
  /// the mask hides. That mask may vary by batch and key only, and `behind` must be unlimited.
  float hidden_score = -std::numeric_limits<float>::infinity();

  /// Adding this much swallows any ordinary score, but not a NaN or an infinity.
  static constexpr float kHidden = -1e30f;
  /// A mask of this or less takes the place of its score. NaN if none does.
  float ReplacingMask() const {
    return mask_replaces ? kHidden : std::numeric_limits<float>::quiet_NaN();
  }

  static auto Fields(auto& self) {
    return std::tie(self.batch, self.heads, self.key_heads, self.queries, self.keys, self.depth,
                    self.value_depth, self.q, self.k, self.v, self.scale, self.zero_masked_rows,
                    self.mask_replaces, self.zero_nan_rows, self.ahead, self.behind,
                    self.first_position, self.hidden_score);
  }
};
TensorType Infer(const Attention&, const Call& call);

/// Of a static call: how many keys can be in use, and the mask's strides, which are 0 where it
/// repeats or is absent.
int64_t MostKeysOf(const Call& attention);
Extents MaskStridesOf(const Call& attention);

/// For inference. `extents` are those of the batch, heads, rows and depth.
void CheckHeadView(const HeadView& view, const Dims& extents, const TensorType& input,
                   std::string_view what);
void CheckEnds(const TensorType& ends, const Dim& batch);

}  // namespace tensorrt::op
