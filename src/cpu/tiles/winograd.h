#pragma once

#include <cstdint>

#include "cpu/tiles/panel.h"

// The transforms of Winograd's F(m x m, 3 x 3). They take a patch of (m + 2)^2 pixels, and a 3 x 3
// filter, to as many points; the products at those points give m x m pixels of the convolution.
// Vectors run along the channels, of which there must be a whole vector or more.

namespace tensorrt::cpu {

inline constexpr int64_t kMaxWinogradPoints = 64;

struct WinogradInput {
  const std::byte* const* pixels;
  int64_t channels;
  uint8_t flip;  ///< For bytes: the bit that makes them unsigned, and their stored zero point.
  uint8_t zero;
};

/// The pixels of one tile that lie inside the output. Strides are in floats.
struct WinogradOutput {
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t line_stride;
  int64_t pixel_stride;
  const float* bias;      ///< Optional.
  const float* residual;  ///< Optional, with the strides of `out`.
  float* out;
  ClampRange clamp;
};

/// Points lie `point_stride` floats apart.
struct WinogradKernels {
  int64_t tile;  ///< m

  /// From [9, count], where `count` is a number of whole vectors.
  void (*transform_filters)(const float* taps, int64_t count, float* points, int64_t point_stride);
  void (*transform_input)(const WinogradInput& input, float* points, int64_t point_stride);
  void (*transform_output)(const float* points, int64_t point_stride, const WinogradOutput& output);
  /// Whether the first `height` by `width` outputs would keep within backend/winograd_limits.h.
  bool (*is_accurate)(const WinogradInput& input, int64_t height, int64_t width);

  int64_t Side() const { return tile + 2; }
  int64_t Points() const { return Side() * Side(); }
};

/// For a `tile` of 2, 4 or 6.
const WinogradKernels& WinogradKernelsFor(Target target, int64_t tile);

/// A tile of 2, which only adds and so is exact: from two vectors' worth of bytes or more to 16-bit
/// points, and from int32 points, four times too large, to bare sums. It transforms no filters, and
/// has no `is_accurate`.
const WinogradKernels& IntegerWinogradKernels(Target target);

}  // namespace tensorrt::cpu
