#pragma once

#include "onnx/tensor.h"

namespace tensorrt::onnx {

/// The narrower type, and so the faster, that can count so many elements.
inline DType PositionType(const Dim& count) {
  return count.Highest() <= INT32_MAX ? DType::kInt32 : DType::kInt64;
}

/// For each element of `indices`: the element of `data` at the same position, but for `axis`.
Tensor GatherElements(Tensor data, Tensor indices, int axis);

}  // namespace tensorrt::onnx
