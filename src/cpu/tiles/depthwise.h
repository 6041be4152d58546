#pragma once

#include <cstdint>
#include <span>

#include "cpu/tiles/panel.h"

// Convolution with vectors along the channels, for groups that are no wider than a vector. The last
// vector of a pixel overlaps the one before it, unless there is only one.

namespace tensorrt::cpu {

/// Wider groups are faster as matrix products.
inline constexpr int64_t kMaxGroupChannels = 8;

/// A line of the input that the window meets, and the number of the first tap to fall on it.
struct WindowLine {
  const float* pixels;
  int64_t tap;
};

/// One line of output pixels: clamp(sum + bias).
struct DepthwiseLine {
  /// Whether each word of the input and the weights holds the bytes of four lines, for the quad
  /// products of an integer panel kernel. Sums are then int32, and take neither bias nor clamp.
  bool has_quads = false;

  std::span<const WindowLine> lines;
  const float* upcoming = nullptr;  ///< Any input that only the next line reads.
  int64_t input_width = 0;
  int64_t input_channels = 0;
  int64_t width = 0;
  int64_t channels = 0;
  int64_t window = 0;
  int64_t stride = 0;
  int64_t dilation = 0;
  int64_t padding = 0;
  int64_t taps = 0;

  /// Unless each output channel reads just the input channel of its own number, a vector of outputs
  /// reads the vector of inputs at `origins[vector]`, and each lane `fan_in` adjacent lanes of
  /// that.
  int64_t fan_in = 1;
  const int64_t* origins = nullptr;
  const int32_t* first_lanes = nullptr;  ///< [vectors, lanes]

  const float* weights = nullptr;  ///< [vectors, fan_in, taps, lanes]
  const float* bias = nullptr;
  float* out = nullptr;
  int64_t out_stride = 0;  ///< From pixel to pixel.
  ClampRange clamp = kNoClamp;
};

using DepthwiseFunction = void (*)(const DepthwiseLine&);

/// The kernel for all lines with the geometry of `line`.
DepthwiseFunction DepthwiseFunctionFor(Target target, const DepthwiseLine& line);

}  // namespace tensorrt::cpu
