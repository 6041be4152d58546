#pragma once

#include <cstdint>

#include "graph/call.h"

namespace tensorrt::cpu {

/// One spatial axis of a convolution, or of a transposed one.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  ///< Before the start.

  /// The input position that a tap of an ordinary convolution reads for an output position.
  int64_t Source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }
  bool Contains(int64_t source) const {
    return static_cast<uint64_t>(source) < static_cast<uint64_t>(input);
  }
};

/// A line is the pixels that differ in x alone. Lines are numbered through all images.
struct LinePosition {
  int64_t image;
  int64_t z;
  int64_t y;
};

/// The sizes of a static Conv or ConvTranspose. An image has a depth of 1.
struct ConvGeometry {
  explicit ConvGeometry(const Call& call);

  int64_t Taps() const { return z.size * y.size * x.size; }
  int64_t InputLines() const { return images * z.input * y.input; }
  int64_t OutputLines() const { return images * z.output * y.output; }

  LinePosition OutputPosition(int64_t line) const {
    const int64_t plane = line / y.output;
    return {plane / z.output, plane % z.output, line % y.output};
  }

  /// The number of a line of the input, or -1 for one in the padding.
  int64_t InputLine(const LinePosition& at) const {
    if (!z.Contains(at.z) || !y.Contains(at.y)) return -1;
    return (at.image * z.input + at.z) * y.input + at.y;
  }

  int64_t images;
  int64_t input_channels;
  int64_t channels;
  int64_t groups;
  WindowAxis z, y, x;
};

}  // namespace tensorrt::cpu
