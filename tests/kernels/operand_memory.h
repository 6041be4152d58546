#pragma once

#include <tensorrt/ndarray.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "backend/backend.h"

namespace tensorrt::test {

/// Memory for one operand, laid out so that a kernel's mistakes show. It starts with every bit set,
/// which is NaN in each float type, and has margins that must stay so. On the CPU it ends at a page
/// that cannot be touched; on a device a buffer starts at an offset, and a texture is larger than
/// its tensor.
class OperandMemory {
 public:
  /// `stored` is static, and `alignment` in bytes.
  OperandMemory(DLDevice device, const TensorType& stored, MemoryScope scope, int64_t alignment);

  Buffer AsBuffer() const { return buffer_; }

  void Write(const NDArray& stored);

  /// Fails the test if anything around the tensor has changed.
  NDArray Read() const;

 private:
  TensorType type_;
  NDArray whole_;
  Buffer buffer_;

  // The tensor within `whole_`, in bytes.
  int64_t start_ = 0;
  int64_t rows_ = 1;
  int64_t row_bytes_ = 0;
  int64_t pitch_ = 0;
};

}  // namespace tensorrt::test
