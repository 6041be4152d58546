#pragma once

#include <array>
#include <cstdint>

#include "graph/call.h"

namespace tensorrt::gpu {

/// Whether the format keeps every four channels of a pixel side by side, padded with zeros.
constexpr bool HasPackedPixels(const Format& format) {
  return format.layout != Layout::kPlain && format.block % 4 == 0;
}

/// A static tensor [N, C, spatial...] as the pixel macros of tensor.cl see it. Its last spatial
/// axis is the width, and the others are folded into the height.
struct ImageShape {
  explicit ImageShape(const Operand& operand);

  int64_t batch = 1;
  int64_t channels = 1;
  int64_t groups = 1;  ///< Of four channels, with those that are only padding.
  int64_t height = 1;
  int64_t width = 1;
};

/// Where the pixels lie: an int8 argument whose last element is the number of channels.
/// - In a buffer: the strides in elements of x, y, the group, n, and a channel within its group.
/// - In a texture: the columns that x, y and the group advance, 0, and the rows that y, the group
///   and n advance.
using ImageView = std::array<int32_t, 8>;

ImageView ViewOf(const Operand& operand);

/// The same, but n, y and x stand still where their extent is 1.
ImageView BroadcastViewOf(const Operand& operand);

}  // namespace tensorrt::gpu
