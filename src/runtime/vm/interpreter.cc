#include "runtime/vm/interpreter.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/vm/sequences.h"

namespace tensorrt::vm {
namespace {

constexpr uint64_t kIterationsBetweenWaits = 64;

void RequireSameBytes(const TensorObject& tensor, const ShapeTable::Resolved& type) {
  const Region& region = tensor.region;
  if (region.bytes != type.footprint.bytes) {
    Fail(ErrorCode::kInvalidArgument, "cannot reshape {} to {}", ToString(tensor.shape),
         ToString(type.shape));
  }
  if (IsTexture(region.scope) || IsTexture(type.footprint.scope) ||
      region.on_host != type.on_host) {
    Fail(ErrorCode::kInvalidModel, "a view must stay in one buffer");
  }
}

}  // namespace

Interpreter::Interpreter(const Executable& executable, const Program& program, Queues& queues)
    : executable_(executable),
      program_(program),
      shapes_(executable, AllocationLimits::Of(program.Target().Device())),
      workspace_(executable, program, queues, shapes_.Limits()) {
  for (const NDArray& constant : executable.constants) {
    constants_.emplace_back(workspace_.Borrow(constant));
  }
  sites_.reserve(executable.kernels.size());
  for (const Node* node : executable.kernels) {
    KernelSite& site = sites_.emplace_back(program.Prepared(*node), queues.For(node->device));
    try {
      if (site.IsStatic()) site.For(shapes_);
    } catch (...) {
      RethrowWithContext(Mention(*node));
    }
  }
}

void Interpreter::Run(RunContext& context) {
  context_ = &context;
  try {
    // Only a wait suspends a run, and that is the last thing that an instruction does.
    std::exchange(is_suspended_, false) ? workspace_.Drain() : Start();
    while (frame_.function != nullptr) {
      const Instruction& instruction = frame_.function->code[frame_.pc++];
      origin_ = instruction.origin;
      Execute(instruction);
    }
    Finish();
  } catch (const Suspension&) {
    is_suspended_ = true;
    throw;
  } catch (...) {
    ClearRegisters();
    workspace_.AbandonRun();
    RethrowWithContext(origin_ == kAbsent ? "run" : executable_.origins[origin_]);
  }
}

void Interpreter::Start() {
  origin_ = kAbsent;
  iterations_ = 0;
  has_output_.assign(program_.GetSignature().Outputs().size(), false);
  for (size_t i = 0; i < context_->symbols.size(); ++i) shapes_.Set(i, context_->symbols[i]);
  frame_ = {&executable_.functions[0]};
  registers_.resize(frame_.function->registers);
  for (size_t i = 0; i < context_->inputs.size(); ++i) registers_[i] = BorrowInput(i);
}

void Interpreter::Finish() {
  origin_ = kAbsent;
  if (std::find(has_output_.begin(), has_output_.end(), false) != has_output_.end()) {
    Fail(ErrorCode::kInvalidModel, "the bytecode returned without all of the outputs");
  }
  workspace_.EndRun();
}

void Interpreter::ClearRegisters() noexcept {
  registers_.clear();
  callers_.clear();
  arguments_.clear();
}

void Interpreter::Execute(const Instruction& instruction) {
  const Fields f = instruction.fields;
  const auto set = [&](Object object) { Register(f[0]) = std::move(object); };
  switch (instruction.opcode) {
    case Opcode::kMove:
      return set(Read(f[1]));
    case Opcode::kKill:
      for (int32_t field : f) Register(field) = {};
      return;
    case Opcode::kAllocStorage: {
      const ShapeTable::Resolved& type = shapes_.Resolve(f[1]);
      return set(workspace_.NewStorage(type.footprint, type.stored_dtype, type.on_host));
    }
    case Opcode::kAllocTensor:
      return set(AllocTensor(As<StorageObject>(Read(f[1])), f[2], f[3]));
    case Opcode::kAllocOutput:
      return set(AllocOutput(f[1], f[2], f[3]));
    case Opcode::kReshapeTensor:
      return set(Reshape(*Tensor(f[1]), f[2]));
    case Opcode::kInvokeKernel:
      return InvokeKernel(f[0], f.subspan(1));
    case Opcode::kDeviceCopy:
      return DeviceCopy(Tensor(f[0]), *Tensor(f[1]));
    case Opcode::kBindDims:
      return BindDims(*Tensor(f[0]), f.subspan(1));
    case Opcode::kBindExtent:
      return shapes_.Bind(f[0], ExtentOf(*Tensor(f[1]), f[2]));
    case Opcode::kBindJoinedExtent:
      return shapes_.Bind(f[0], JoinedExtent(List(f[1]), f[2], f[3]));
    case Opcode::kCheckShape:
      return CheckShape(*Tensor(f[0]), f[1]);
    case Opcode::kMakeList:
      return set(MakeList(f.subspan(1)));
    case Opcode::kGetField:
      return set(GetField(List(f[1]), f[2]));
    case Opcode::kSequenceInsert:
      return Insert(UnsharedList(f[0]), Tensor(f[1]), OptionalTensor(f[2]));
    case Opcode::kSequenceErase:
      return Erase(UnsharedList(f[0]), OptionalTensor(f[1]));
    case Opcode::kSequenceAt:
      return set(At(List(f[1]), *Tensor(f[2])));
    case Opcode::kSequenceLength:
      return WriteInteger(*Tensor(f[1]), std::ssize(List(f[0]).items));
    case Opcode::kSequenceConcat:
      return Join(List(f[0]), f[1], *Tensor(f[2]), workspace_);
    case Opcode::kIf:
      if (ReadInteger(*Tensor(f[0])) == 0) Jump(f[1]);
      return;
    case Opcode::kGoto:
      return Jump(f[0]);
    case Opcode::kInvoke:
      return Invoke(executable_.functions[f[1]], {}, f.subspan(2));
    case Opcode::kRet:
      return Return(f[0]);
    default:
      return ExecuteDialect(instruction);
  }
}

// ---- Objects ----

Ref<TensorObject> Interpreter::AllocTensor(const Ref<StorageObject>& storage, int64_t offset,
                                           int32_t type) {
  const ShapeTable::Resolved& resolved = shapes_.Resolve(type);
  const Footprint& footprint = resolved.footprint;
  Region region = storage->region;
  const AllocationCache::Allocation* texture =
      IsTexture(region.scope) ? storage->allocation : nullptr;
  const bool fits = texture == nullptr ? offset == 0 || offset % workspace_.Alignment() == 0
                                       : offset == 0 && texture->dtype == resolved.stored_dtype &&
                                             footprint.extent.width <= texture->extent.width &&
                                             footprint.extent.height <= texture->extent.height;
  if (!fits || footprint.bytes > region.bytes - offset || footprint.scope != region.scope ||
      resolved.on_host != region.on_host) {
    Fail(ErrorCode::kInvalidModel, "a tensor of {} bytes at offset {} does not fit its storage",
         footprint.bytes, offset);
  }
  region.buffer.offset += offset;
  region.bytes = footprint.bytes;
  Ref<TensorObject> tensor = workspace_.NewTensor(region, resolved.dtype, resolved.shape);
  tensor->storage = storage;
  return tensor;
}

Ref<TensorObject> Interpreter::AllocOutput(size_t index, int32_t output_type, int32_t type) {
  const ShapeTable::Resolved& output = shapes_.Resolve(output_type);
  const ShapeTable::Resolved& view = shapes_.Resolve(type);
  const TensorInfo& declared = program_.GetSignature().Outputs()[index];
  if (has_output_[index] || !SameDataType(ToDLDataType(output.dtype), declared.dtype) ||
      output.shape.size() != declared.shape.size() ||
      output.footprint.bytes != ElementCount(output.shape) * SizeOf(output.dtype) ||
      view.on_host != IsHost(program_.Target().Device())) {
    Fail(ErrorCode::kInvalidModel, "output {} is made twice, or with the wrong type", index);
  }
  Ref<TensorObject> tensor = workspace_.NewTensor(
      {{}, view.footprint.bytes, view.on_host, view.footprint.scope, /*is_writable=*/true},
      view.dtype, view.shape);
  RequireSameBytes(*tensor, output);
  const Buffer buffer = context_->ReserveOutput(index, output.shape);
  if (tensor->region.bytes > 0) tensor->region.buffer = buffer;
  has_output_[index] = true;
  return tensor;
}

Ref<TensorObject> Interpreter::Reshape(const TensorObject& tensor, int32_t type) {
  const ShapeTable::Resolved& resolved = shapes_.Resolve(type);
  RequireSameBytes(tensor, resolved);
  Ref<TensorObject> view = workspace_.NewTensor(tensor.region, resolved.dtype, resolved.shape);
  view->storage = tensor.storage;
  return view;
}

Ref<ListObject> Interpreter::MakeList(Fields items, int32_t tag, int32_t function) {
  Ref<ListObject> list = workspace_.NewList();
  list->tag = tag;
  list->function = function;
  for (int32_t field : items) list->items.push_back(Read(field));
  return list;
}

Object Interpreter::GetField(const ListObject& list, size_t index) {
  if (index >= list.items.size()) {
    Fail(ErrorCode::kInvalidModel, "a list of {} has no field {}", list.items.size(), index);
  }
  return list.items[index];
}

ListObject& Interpreter::UnsharedList(int32_t field) {
  if (const Ref<ListObject>& list = As<ListObject>(Register(field)); list.IsShared()) {
    Ref<ListObject> copy = workspace_.NewList();
    *copy = *list;
    Register(field) = std::move(copy);
  }
  return *As<ListObject>(Register(field));
}

// ---- Work ----

void Interpreter::InvokeKernel(size_t index, Fields operands) {
  context_->ThrowIfCancelled();
  const Node& node = *executable_.kernels[index];
  KernelSite& site = sites_[index];
  const KernelSite::Specialization& chosen = site.For(shapes_);
  if (chosen.launch == nullptr) return;

  const bool on_host = IsHost(node.device);
  const size_t input_count = chosen.call.inputs.size();
  buffers_.assign(operands.size(), Buffer{});
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] == kAbsent) continue;
    const Region& region = Tensor(operands[i])->region;
    const Footprint& wanted = chosen.operands[i];
    if (region.bytes != wanted.bytes || region.scope != wanted.scope || region.on_host != on_host ||
        (i >= input_count && !region.is_writable)) {
      Fail(ErrorCode::kInvalidModel, "the kernel cannot take {} as operand {}",
           Describe(*Tensor(operands[i])), i);
    }
    buffers_[i] = region.buffer;
  }

  const std::span<const Buffer> buffers = buffers_;
  const Arguments arguments{buffers.first(input_count), buffers.subspan(input_count),
                            workspace_.Scratch(on_host, chosen.scratch_bytes)};
  if (context_->tracer != nullptr) {
    context_->tracer->Run(node, chosen.call, *chosen.launch, arguments, site.GetQueue());
  } else {
    chosen.launch->Run(arguments);
  }
}

void Interpreter::DeviceCopy(const Ref<TensorObject>& from, const TensorObject& to) {
  const int64_t bytes = std::max(from->region.bytes, to.region.bytes);
  workspace_.Copy(from, 0, to, 0, bytes);
  if (bytes == 0 || from->region.on_host || !to.region.on_host) return;
  origin_ = kAbsent;  // A fault that shows now is an earlier kernel's.
  workspace_.Drain();
}

// ---- Shapes ----

void Interpreter::BindDims(const TensorObject& values, Fields symbols) {
  for (size_t i = 0; i < symbols.size(); ++i) {
    shapes_.Bind(symbols[i], ReadInteger(values, i, symbols.size()));
  }
}

void Interpreter::CheckShape(const TensorObject& tensor, int32_t type) {
  const ShapeTable::Resolved& resolved = shapes_.Resolve(type);
  if (tensor.dtype == resolved.dtype && tensor.shape == resolved.shape) return;
  Fail(ErrorCode::kInvalidArgument, "got {} where the model expects {}{}", Describe(tensor),
       NameOf(resolved.dtype), ToString(resolved.shape));
}

// ---- Control ----

void Interpreter::Jump(size_t target) {
  if (target < std::exchange(frame_.pc, target)) CountIteration();
}

void Interpreter::Return(int32_t result) {
  Object object = result == kAbsent ? Object{} : Read(result);
  registers_.resize(frame_.base);
  if (callers_.empty()) {
    frame_ = {};
    return;
  }
  frame_ = callers_.back();
  callers_.pop_back();
  Register(frame_.function->code[frame_.pc - 1].fields[0]) = std::move(object);
}

void Interpreter::CountIteration() {
  context_->ThrowIfCancelled();
  if (++iterations_ % kIterationsBetweenWaits == 0) workspace_.Tidy();
}

}  // namespace tensorrt::vm
