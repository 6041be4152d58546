#pragma once

#include <optional>

#include "graph/ops/description.h"
#include "graph/ops/products.h"

// Windows that slide over images.

namespace tensorrt::op {

/// A sliding window, with one entry for each of 2 or 3 spatial axes. Importers give 1-D operators a
/// height of 1.
struct Window {
  Extents size;
  Extents strides;
  Extents dilations;
  Dims pad_before;
  Dims pad_after;
  static auto Fields(auto& self) {
    return std::tie(self.size, self.strides, self.dilations, self.pad_before, self.pad_after);
  }
};

/// float32 or 8-bit data [N, C, spatial...] and weights [channels, C / groups, window...].
struct Conv {
  static constexpr std::string_view kName = "conv";
  Window window;
  int64_t groups = 1;
  Expr activation{};
  static auto Fields(auto& self) { return std::tie(self.window, self.groups, self.activation); }
};
TensorType Infer(const Conv&, const Call& call);

/// (x, weights, optional bias, weights, optional bias), all float32: `second` of `first` of x. Only
/// a backend creates it, when it claims the two.
struct ConvPair {
  static constexpr std::string_view kName = "conv_pair";
  static constexpr size_t kSecondWeights = 3;
  static constexpr size_t kSecondBias = 4;
  Conv first;
  Conv second;
  static auto Fields(auto& self) { return std::tie(self.first, self.second); }
};
TensorType Infer(const ConvPair&, const Call& call);
ValueIds Decompose(const ConvPair&, const Call& call, GraphBuilder& builder);

/// The ConvPair of two calls in a row, if they are float32 convolutions without residuals.
std::optional<Call> JoinPair(const Call& first, const Call& second);

/// The inverse. The tensor between the two has the default format.
std::array<Call, 2> SplitPair(const Call& pair);

/// float32 data [N, C, spatial...] and weights [C, channels / groups, window...]. Padding crops the
/// output; a negative amount extends it with positions that no input reaches.
struct ConvTranspose {
  static constexpr std::string_view kName = "conv_transpose";
  Window window;
  int64_t groups = 1;
  Expr activation{};
  static auto Fields(auto& self) { return std::tie(self.window, self.groups, self.activation); }
};
TensorType Infer(const ConvTranspose&, const Call& call);

enum class PoolKind : uint8_t {
  kMax,                 ///< Of the positions inside the input; -inf or the lowest byte without any.
  kAverage,             ///< Divides by the positions inside the input.
  kAverageWithPadding,  ///< Divides by the positions inside the input and its padding.
};
constexpr PoolKind LastOf(PoolKind) { return PoolKind::kAverageWithPadding; }

/// (float32 x [N, C, spatial...], or for kMax also 8-bit). With `ceil_mode` the last window may
/// overhang the padding, if it starts before the input's end.
struct Pool {
  static constexpr std::string_view kName = "pool";
  PoolKind kind = PoolKind::kMax;
  Window window;
  bool ceil_mode = false;
  static auto Fields(auto& self) { return std::tie(self.kind, self.window, self.ceil_mode); }
};
TensorType Infer(const Pool&, const Call& call);

/// Only takes bytes through float32.
ValueIds Decompose(const Pool&, const Call& call, GraphBuilder& builder);

}  // namespace tensorrt::op
