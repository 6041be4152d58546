

#include "tvm/relay/dialect.h"
#include <numeric>
#include "base/error.h"
#include "runtime/signature.h"
#include "runtime/vm/interpreter.h"
#include "tvm/relay/dynamic_tensors.h"

namespace tensorrt::tvm::relay {

namespace {

class Interpreter final : public vm::Interpreter {
 public:
  Interpreter(const vm::Executable& executable, const Program& program, Queues& queues,
              const PackedLibrary& library)
      : vm::Interpreter(executable, program, queues),
        packed_calls_(executable, library, program.Target().Device(), queues, workspace_) {}

 private:
  vm::Ref<vm::TensorObject> BorrowInput(size_t index) override;
  void ExecuteDialect(const vm::Instruction& instruction) override;
  vm::Ref<vm::TensorObject> ViewStorage(const vm::Ref<vm::StorageObject>& storage, Fields fields);
  void InvokePacked(size_t index, size_t outputs, Fields operands);
  void InvokeClosure(const vm::ListObject& closure, Fields arguments);
  void StoreOutput(size_t index, const vm::Ref<vm::TensorObject>& tensor);

  PackedCalls packed_calls_;
  Extents shape_;
};

// Strides mark an input whose shape nothing has checked.
vm::Ref<vm::TensorObject> Interpreter::BorrowInput(size_t index) {
  vm::Ref<vm::TensorObject> input = vm::Interpreter::BorrowInput(index);
  const TensorInfo& info = program_.GetSignature().Input(static_cast<int>(index));
  if (!info.is_typed && info.shape.empty() && !IsTexture(input->region.scope)) {
    input->strides.resize(input->shape.size());
    std::exclusive_scan(input->shape.rbegin(), input->shape.rend(), input->strides.rbegin(),
                        int64_t{1}, std::multiplies());
  }
  return input;
}

void Interpreter::ExecuteDialect(const vm::Instruction& instruction) {
  const Fields f = instruction.fields;
  const auto set = [&](vm::Object object) { Register(f[0]) = std::move(object); };
  const auto integer = [&](int32_t field) { return FetchInteger(Tensor(field), workspace_); };
  switch (Number(instruction.opcode)) {
    case Number(added::kAllocBytes): {
      const int64_t bytes = integer(f[1]);
      if (bytes < 0) Fail(ErrorCode::kInvalidArgument, "cannot allocate {} bytes", bytes);
      const bool on_host = IsHost(executable_.devices[f[2]].device);
      return set(workspace_.NewStorage({bytes}, DType::kUInt8, on_host));
    }
    case Number(added::kViewStorage):
      return set(ViewStorage(vm::As<vm::StorageObject>(Read(f[1])), f.subspan(2)));
    case Number(added::kReshapeTo):
      FetchShape(Tensor(f[2]), workspace_, shape_);
      return set(ReshapeTo(*Tensor(f[1]), shape_, workspace_));
    case Number(added::kShapeOf):
      return set(NewIntegers(Tensor(f[1])->shape, DType::kInt64, workspace_));
    case Number(added::kCopyTo): {
      const vm::VirtualDevice& target = executable_.devices[f[2]];
      return set(CopyTo(Tensor(f[1]), IsHost(target.device), target.scope, workspace_));
    }
    case Number(added::kInvokePacked):
      return InvokePacked(f[0], f[1], f.subspan(2));
    case Number(added::kStoreOutput):
      return StoreOutput(f[0], Tensor(f[1]));
    case Number(added::kMakeTagged):
      return set(MakeList(f.subspan(2), f[1]));
    case Number(added::kGetTag): {
      const int64_t tag = List(f[1]).tag;
      return set(NewIntegers({&tag, 1}, DType::kInt32, workspace_));
    }
    case Number(added::kMakeClosure):
      return set(MakeList(f.subspan(2), /*tag=*/0, f[1]));
    case Number(added::kInvokeClosure):
      return InvokeClosure(List(f[1]), f.subspan(2));
    case Number(added::kIfEqual):
      if (static_cast<int32_t>(integer(f[0])) != static_cast<int32_t>(integer(f[1]))) Jump(f[2]);
      return;
    default:
      Fail(ErrorCode::kInvalidArgument, "the model has no case for this value");
  }
}

// The fields are the offset, the dtype, and then a shape tensor or else the extents.
vm::Ref<vm::TensorObject> Interpreter::ViewStorage(const vm::Ref<vm::StorageObject>& storage,
                                                   Fields fields) {
  if (fields[2] == vm::kAbsent) {
    shape_.assign(fields.begin() + 3, fields.end());
  } else {
    FetchShape(Tensor(fields[2]), workspace_, shape_);
  }
  return relay::ViewStorage(storage, FetchInteger(Tensor(fields[0]), workspace_),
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

void Interpreter::StoreOutput(size_t index, const vm::Ref<vm::TensorObject>& tensor) {
  const TensorInfo& declared = program_.GetSignature().Outputs()[index];
  const DLDataType dtype = ToDLDataType(tensor->dtype);
  if (has_output_[index] || (declared.is_typed && (!SameDataType(dtype, declared.dtype) ||
                                                   !ShapeFits(tensor->shape, declared.shape)))) {
    Fail(ErrorCode::kInvalidArgument, "output {} cannot be {}; check the types of the inputs",
         index, vm::Describe(*tensor));
  }
  context_->SetOutputType(index, dtype);
  const vm::Region region{context_->ReserveOutput(index, tensor->shape), tensor->region.bytes,
                          IsHost(program_.Target().Device())};
  workspace_.CopyWhole(tensor, *workspace_.NewTensor(region, tensor->dtype, tensor->shape));
  has_output_[index] = true;
}

void Interpreter::InvokeClosure(const vm::ListObject& closure, Fields arguments) {
  if (closure.function == vm::kAbsent) vm::ThrowWrongKind();
  const vm::Function& function = executable_.functions[closure.function];
  const int64_t count = std::ssize(closure.items) + std::ssize(arguments);
  if (count != function.parameters) {
    Fail(ErrorCode::kInvalidModel, "function {} takes {} arguments, but its closure has {}",
         Quoted(function.name), function.parameters, count);
  }
  Invoke(function, closure.items, arguments);
}

class Dialect final : public vm::Dialect {
 public:
  explicit Dialect(std::shared_ptr<const PackedLibrary> library) : library_(std::move(library)) {}

  std::span<const vm::Signature> Signatures() const override {
    using enum vm::Field;
    // In the order of their numbers.
    static constexpr vm::Signature kSignatures[] = {
        {"alloc_bytes", {kNewStorage, kTensor, kDevice}},
        {"view_storage", {kNewTensor, kStorage, kTensor, kDType, kOptionalTensor}, kNumber},
        {"reshape_to", {kNewTensor, kTensor, kTensor}},
        {"shape_of", {kNewTensor, kTensor}},
        {"copy_to", {kNewTensor, kTensor, kDevice}},
        {"invoke_packed", {kPackedKernel, kNumber}, kObject},
        {"store_output", {kOutput, kTensor}},
        {"make_tagged", {kNewList, kTag}, kObject},
        {"get_tag", {kNewTensor, kList}},
        {"make_closure", {kNewList, kFunction}, kObject},
        {"invoke_closure", {kNewObject, kList}, kObject},
        {"if_equal", {kTensor, kTensor, kTarget}},
        {"fail", {}, kNone, false},
    };
    return kSignatures;
  }

  const char* WhyInvalid(const vm::Instruction& instruction,
                         const vm::Executable& executable) const override {
    const std::vector<int32_t>& fields = instruction.fields;
    if (instruction.opcode == added::kMakeClosure &&
        std::ssize(fields) - 2 > executable.functions[fields[1]].parameters) {
      return "a closure captures more than its function takes";
    }
    const bool lacks_operands =
        instruction.opcode == added::kInvokePacked && fields[1] > std::ssize(fields) - 2;
    return lacks_operands ? "there are more outputs than operands" : nullptr;
  }

  std::unique_ptr<vm::Interpreter> CreateInterpreter(const vm::Executable& executable,
                                                     const Program& program,
                                                     Queues& queues) const override {
    return std::make_unique<Interpreter>(executable, program, queues, *library_);
  }

 private:
  std::shared_ptr<const PackedLibrary> library_;
};

}  // namespace

std::shared_ptr<const vm::Dialect> CreateDialect(std::shared_ptr<const PackedLibrary> library) {
  return std::make_shared<Dialect>(std::move(library));
}

}  // namespace tensorrt::tvm::relay
