#pragma once

#include "graph/call.h"

namespace tensorrt::gpu {

/// Whether this Concat can work on images as they are, at every shape that it may have.
bool CanConcatPixels(const Call& call);

}  // namespace tensorrt::gpu
