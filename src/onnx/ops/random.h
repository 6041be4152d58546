#pragma once

#include "onnx/op_context.h"

namespace tensorrt::onnx {

/// float32 in [0, 1), fresh in each run and iteration. A node's `seed` replaces the executor's.
Tensor Uniform(const OpContext& c, const Dims& shape);

}  // namespace tensorrt::onnx
