#pragma once

#include <cstdint>
#include <utility>

#include "base/dtype.h"

namespace tensorrt::onnx {

inline constexpr int64_t kStringCode = 8;

/// An ONNX element type as graphs hold it.
struct ElementType {
  DType dtype = DType::kFloat32;
  int narrow_bits = 0;  ///< 2 or 4 for an integer that is widened to 8 bits; otherwise 0.

  /// The lowest and the highest value of a bool or of an integer of up to 32 bits.
  std::pair<int64_t, int64_t> Range() const;
};

/// From a `TensorProto.DataType`. Throws for strings, complex numbers and 4- or 8-bit floats.
ElementType ToElementType(int64_t code);

}  // namespace tensorrt::onnx
