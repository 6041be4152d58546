#pragma once

#include "graph/op.h"

namespace tensorrt::test {

/// A window that is the same along each of its axes.
inline op::Window Square(int64_t size, int64_t stride = 1, int64_t pad = 0, int64_t dilation = 1,
                         size_t axes = 2) {
  return {Extents(axes, size), Extents(axes, stride), Extents(axes, dilation), Dims(axes, pad),
          Dims(axes, pad)};
}

}  // namespace tensorrt::test
