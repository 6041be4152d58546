#pragma once

#include "graph/ops/description.h"

// What comes before and after a vision network.

namespace tensorrt::op {

/// (uint8 [N, H, row bytes]): float32 [N, 3, H, width], as (pixel - mean) * scale.
struct UnpackPixels {
  static constexpr std::string_view kName = "unpack_pixels";
  Dim width;
  int channels = 3;  ///< Bytes per pixel: 3 or 4.
  std::array<float, 3> mean{};
  std::array<float, 3> scale{};
  static auto Fields(auto& self) {
    return std::tie(self.width, self.channels, self.mean, self.scale);
  }
};
TensorType Infer(const UnpackPixels&, const Call& call);

/// (float32 x [N, C, H, W], int32 rows [OH, A], float32 row weights [OH, A], int32 columns [OW, B],
/// float32 column weights [OW, B]): [N, C, OH, OW], each element a weighted sum of A by B inputs.
/// Indices are clamped. The tables carry every interpolation and coordinate mode.
struct Resample {
  static constexpr std::string_view kName = "resample";
  static auto Fields(auto&) { return std::tie(); }
};
TensorType Infer(const Resample&, const Call& call);

/// (float32 boxes [B, N, 4] as two opposite corners, float32 scores [B, C, N], and one element each
/// of int64 limit, float32 overlap threshold, float32 score threshold): int64 [B, C, N]. Each row
/// lists the boxes that greedy non-maximum suppression keeps, best first, and then -1.
struct Suppress {
  static constexpr std::string_view kName = "suppress";
  static auto Fields(auto&) { return std::tie(); }
};
TensorType Infer(const Suppress&, const Call& call);

}  // namespace tensorrt::op
