#include "tvm/relay/packed_calls.h"

#include <tensorrt/data_type.h>

#include "base/error.h"

namespace tensorrt::tvm::relay {

PackedCalls::PackedCalls(const vm::Executable& executable, const PackedLibrary& library,
                         DLDevice target, Queues& queues, const vm::Workspace& workspace)
    : executable_(executable), library_(library), queues_(queues), workspace_(workspace) {
  library.Prepare(target, queues.Target());
}

void PackedCalls::Begin() {
  operands_.clear();
  outputs_ = 0;
  device_ = kHost;
  has_work_ = has_unchecked_input_ = false;
}

void PackedCalls::Add(const vm::Object& operand, bool is_output) {
  const auto* tuple = std::get_if<vm::Ref<vm::ListObject>>(&operand);
  if (tuple == nullptr) return Add(*vm::As<vm::TensorObject>(operand), is_output);
  for (const vm::Object& item : (*tuple)->items) Add(*vm::As<vm::TensorObject>(item), is_output);
}

void PackedCalls::Add(const vm::TensorObject& tensor, bool is_output) {
  DLTensor& added = operands_.emplace_back(workspace_.ToDLTensor(tensor));
  if (!tensor.strides.empty()) {
    // Kernels that ignore extents still check strides, which tell all the extents but the first.
    added.strides = const_cast<int64_t*>(tensor.strides.data());
    has_unchecked_input_ = true;
  }
  if (!tensor.region.on_host) device_ = added.device;
  if (!is_output) return;
  if (!tensor.region.is_writable) {
    Fail(ErrorCode::kInvalidModel, "a kernel would write to an input or a constant");
  }
  ++outputs_;
  has_work_ |= tensor.region.bytes > 0;
}

void PackedCalls::Call(size_t kernel, Tracer* tracer) {
  if (outputs_ > 0 && !has_work_) return;
  Queue& queue = queues_.For(device_);
  const size_t inputs = operands_.size() - outputs_;
  const auto call_on = [&](std::span<DLTensor> operands) {
    library_.Call(kernel, operands, inputs, device_, queue);
  };
  const auto call = [&] { call_on(operands_); };
  try {
    if (has_unchecked_input_ && library_.IsCompiled(kernel)) {
      trials_.Require(kernel, operands_, inputs, queue, call_on);
    }
    if (tracer == nullptr) return call();
    tracer->RunPacked(executable_.packed_kernels[kernel], call, std::span(operands_).last(outputs_),
                      queue);
  } catch (const Error&) {
    Blame(kernel);
  }
}

// Nothing has checked the model's inputs, so a kernel is the first to object to a wrong one.
void PackedCalls::Blame(size_t kernel) const {
  std::string types;
  for (const DLTensor& input : std::span(operands_).first(operands_.size() - outputs_)) {
    types += fmt::format("{}{}{}", types.empty() ? "" : ", ", DataTypeName(input.dtype),
                         ToString(ShapeOf(input)));
  }
  RethrowWithContext(
      fmt::format("kernel {}, given ({})", Quoted(executable_.packed_kernels[kernel]), types));
}

}  // namespace tensorrt::tvm::relay
