#include "backend/external_kernel.h"

namespace tensorrt {

OperandTensors::OperandTensors(const Call& call, DLDevice device) {
  tensors_.reserve(call.inputs.size() + call.outputs.size());
  for (const auto* operands : {&call.inputs, &call.outputs}) {
    for (const Operand& operand : *operands) {
      tensors_.push_back({.device = device,
                          .ndim = operand.type.Rank(),
                          .dtype = ToDLDataType(operand.type.dtype)});
      for (const Dim& dim : operand.type.shape) extents_.push_back(dim.Value());
    }
  }
  int64_t* shape = extents_.data();
  for (DLTensor& tensor : tensors_) {
    tensor.shape = shape;
    shape += tensor.ndim;
  }
}

}  // namespace tensorrt
