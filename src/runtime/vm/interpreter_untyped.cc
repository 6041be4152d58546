// The instructions for code that states no types, such as a translated Relay executable.

#include "base/error.h"
#include "runtime/signature.h"
#include "runtime/vm/dynamic_tensors.h"
#include "runtime/vm/interpreter.h"

namespace tensorrt::vm {

void Interpreter::ExecuteUntyped(const Instruction& instruction) {
  const Fields f = instruction.fields;
  const auto set = [&](Object object) { Register(f[0]) = std::move(object); };
  const auto integer = [&](int32_t field) { return FetchInteger(Tensor(field), workspace_); };
  switch (instruction.opcode) {
    case Opcode::kAllocBytes: {
      const int64_t bytes = integer(f[1]);
      if (bytes < 0) Fail(ErrorCode::kInvalidArgument, "cannot allocate {} bytes", bytes);
      const bool on_host = IsHost(executable_.devices[f[2]].device);
      return set(workspace_.NewStorage({bytes}, DType::kUInt8, on_host));
    }
    case Opcode::kViewStorage:
      return set(ViewStorage(As<StorageObject>(Read(f[1])), f.subspan(2)));
    case Opcode::kReshapeTo:
      FetchShape(Tensor(f[2]), workspace_, shape_);
      return set(ReshapeTo(*Tensor(f[1]), shape_, workspace_));
    case Opcode::kShapeOf:
      return set(NewIntegers(Tensor(f[1])->shape, DType::kInt64, workspace_));
    case Opcode::kCopyTo: {
      const VirtualDevice& target = executable_.devices[f[2]];
      return set(CopyTo(Tensor(f[1]), IsHost(target.device), target.scope, workspace_));
    }
    case Opcode::kInvokePacked:
      return InvokePacked(f[0], f[1], f.subspan(2));
    case Opcode::kStoreOutput:
      return StoreOutput(f[0], Tensor(f[1]));
    case Opcode::kMakeTagged:
      return set(MakeList(f.subspan(2), f[1]));
    case Opcode::kGetTag: {
      const int64_t tag = List(f[1]).tag;
      return set(NewIntegers({&tag, 1}, DType::kInt32, workspace_));
    }
    case Opcode::kMakeClosure:
      return set(MakeList(f.subspan(2), /*tag=*/0, f[1]));
    case Opcode::kInvokeClosure:
      return InvokeClosure(List(f[1]), f.subspan(2));
    case Opcode::kIfEqual:
      if (static_cast<int32_t>(integer(f[0])) != static_cast<int32_t>(integer(f[1]))) Jump(f[2]);
      return;
    default:
      Fail(ErrorCode::kInvalidArgument, "the model has no case for this value");
  }
}

// The fields are the offset, the dtype, and then a shape tensor or else the extents.
Ref<TensorObject> Interpreter::ViewStorage(const Ref<StorageObject>& storage, Fields fields) {
  if (fields[2] == kAbsent) {
    shape_.assign(fields.begin() + 3, fields.end());
  } else {
    FetchShape(Tensor(fields[2]), workspace_, shape_);
  }
  return vm::ViewStorage(storage, FetchInteger(Tensor(fields[0]), workspace_),
                         static_cast<DType>(fields[1]), shape_, workspace_);
}

void Interpreter::InvokePacked(size_t index, size_t outputs, Fields operands) {
  context_->ThrowIfCancelled();
  packed_calls_.Begin();
  for (size_t i = 0; i < operands.size(); ++i) {
    packed_calls_.Add(Read(operands[i]), /*is_output=*/i + outputs >= operands.size());
  }
  packed_calls_.Call(index, context_->tracer);
}

void Interpreter::StoreOutput(size_t index, const Ref<TensorObject>& tensor) {
  const TensorInfo& declared = program_.GetSignature().Outputs()[index];
  const DLDataType dtype = ToDLDataType(tensor->dtype);
  if (has_output_[index] || (declared.is_typed && (!SameDataType(dtype, declared.dtype) ||
                                                   !ShapeFits(tensor->shape, declared.shape)))) {
    Fail(ErrorCode::kInvalidArgument, "output {} cannot be {}; check the types of the inputs",
         index, Describe(*tensor));
  }
  context_->SetOutputType(index, dtype);
  const Region region{context_->ReserveOutput(index, tensor->shape), tensor->region.bytes,
                      IsHost(program_.Target().Device())};
  workspace_.CopyWhole(tensor, *workspace_.NewTensor(region, tensor->dtype, tensor->shape));
  has_output_[index] = true;
}

}  // namespace tensorrt::vm
