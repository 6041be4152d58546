#pragma once

#include <dlpack/dlpack.h>

#include <memory>
#include <span>
#include <vector>

#include "backend/backend.h"

namespace tensorrt {

/// The code behind an `op::External`, which stands in for the backend's own kernels. Immutable.
class ExternalKernel {
 public:
  virtual ~ExternalKernel() = default;

  virtual bool RunsOn(DLDeviceType type) const = 0;

  /// As `Backend::Prepare`, for a backend of a type that it runs on. The result may refer to this
  /// object.
  virtual std::unique_ptr<Kernel> Prepare(const Call& call, const Backend& backend) const = 0;
};

/// The operands of a static call as DLPack tensors: the inputs, then the outputs.
class OperandTensors {
 public:
  OperandTensors(const Call& call, DLDevice device);
  OperandTensors(const OperandTensors&) = delete;
  OperandTensors& operator=(const OperandTensors&) = delete;

  std::span<DLTensor> All() { return tensors_; }

  void PointAt(const Arguments& arguments) {
    DLTensor* tensor = tensors_.data();
    for (const Buffer& buffer : arguments.inputs) Point(*tensor++, buffer);
    for (const Buffer& buffer : arguments.outputs) Point(*tensor++, buffer);
  }

  /// On the CPU, the offset becomes part of the address.
  static void Point(DLTensor& tensor, const Buffer& buffer) {
    const bool on_host = tensor.device.device_type == kDLCPU;
    tensor.data = on_host ? buffer.As<void>() : buffer.data;
    tensor.byte_offset = on_host ? 0 : buffer.offset;
  }

 private:
  std::vector<DLTensor> tensors_;
  Extents extents_;  ///< Of all tensors, end to end.
};

}  // namespace tensorrt
