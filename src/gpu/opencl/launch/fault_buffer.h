#pragma once

#include <tensorrt/ndarray.h>

#include <cstdint>

#include "gpu/faults.h"
#include "gpu/opencl/driver/device.h"

namespace tensorrt::opencl {

using gpu::Fault;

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
