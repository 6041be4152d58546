#pragma once

#include <algorithm>
#include <array>

#include "cpu/loops.h"

namespace tensorrt::cpu {

/// A batch in channels-last order. A plain tensor is one too, with an image for every channel.
struct Images {
  explicit Images(const Operand& operand) {
    const Extents shape = operand.Shape();
    channels = IsChannelsLast(operand) ? shape[1] : 1;
    count = IsChannelsLast(operand) ? shape[0] : shape[0] * shape[1];
    std::copy_backward(shape.begin() + 2, shape.end(), extents.end());
  }

  int64_t Width() const { return extents[2]; }
  int64_t Height() const { return extents[1]; }
  int64_t RowSize() const { return Width() * channels; }

  int64_t count;
  int64_t channels;
  std::array<int64_t, 3> extents{1, 1, 1};  // Depth, height and width.
};

}  // namespace tensorrt::cpu
