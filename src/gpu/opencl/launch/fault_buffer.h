#pragma once

#include <tensorrt/ndarray.h>

#include <cstdint>

#include "gpu/opencl/driver/device.h"

namespace tensorrt::opencl {

/// What indices.cl and tensor.cl report.
struct Fault {
  int32_t has_bad_index = 0;
  int32_t extent = 0;
  int64_t index = 0;
  int32_t overflowed_node = 0;
};

/// Where kernels report what they cannot throw.
class FaultBuffer {
 public:
  explicit FaultBuffer(Device& device);

  cl_mem Memory() const { return static_cast<cl_mem>(array_->data); }

  /// Waits for the stream's work, and returns and clears what that has reported.
  Fault Take(Stream& stream);

 private:
  NDArray array_;
  const Fault* on_host_ = nullptr;  ///< The buffer itself, if it lies in the host's memory.
};

}  // namespace tensorrt::opencl
