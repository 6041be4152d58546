#pragma once

#include <span>
#include <vector>

#include "runtime/engine.h"
#include "runtime/vm/bytecode.h"
#include "runtime/vm/kernel_site.h"
#include "runtime/vm/objects.h"
#include "runtime/vm/shape_table.h"
#include "runtime/vm/workspace.h"

namespace tensorrt::vm {

/// Runs a verified executable, which must outlive it.
class Interpreter {
 public:
  /// Specialises the kernels whose shapes are static.
  Interpreter(const Executable& executable, const Program& program, Queues& queues);

  virtual ~Interpreter() = default;

  void Run(RunContext& context);

  /// As many as `Executable::kernels`.
  const std::vector<KernelSite>& Sites() const { return sites_; }
  const AllocationLimits& Limits() const { return shapes_.Limits(); }
  MemoryReport Memory() const { return workspace_.Memory(); }

 protected:
  using Fields = std::span<const int32_t>;

  struct Frame {
    const Function* function = nullptr;
    size_t pc = 0;    ///< The next instruction.
    size_t base = 0;  ///< Its first register.
  };

  void Start();
  void Execute(const Instruction& instruction);
  virtual Ref<TensorObject> BorrowInput(size_t index) {
    return workspace_.Borrow(context_->inputs[index]);
  }
  virtual void ExecuteDialect(const Instruction& /*instruction*/) {}
  void Finish();
  void ClearRegisters() noexcept;

  Object& Register(int32_t field) { return registers_[frame_.base + field]; }
  const Object& Read(int32_t field) {
    return IsConstantField(field) ? constants_[ConstantIndex(field)] : Register(field);
  }
  const Ref<TensorObject>& Tensor(int32_t field) { return As<TensorObject>(Read(field)); }
  const TensorObject* OptionalTensor(int32_t field) {
    return field == kAbsent ? nullptr : &*Tensor(field);
  }
  const ListObject& List(int32_t field) { return *As<ListObject>(Read(field)); }
  ListObject& UnsharedList(int32_t field);

  Ref<TensorObject> AllocTensor(const Ref<StorageObject>& storage, int64_t offset, int32_t type);
  Ref<TensorObject> AllocOutput(size_t index, int32_t output_type, int32_t type);
  Ref<TensorObject> Reshape(const TensorObject& tensor, int32_t type);

  Ref<ListObject> MakeList(Fields items, int32_t tag = 0, int32_t function = kAbsent);
  Object GetField(const ListObject& list, size_t index);
  void InvokeKernel(size_t index, Fields operands);

  void DeviceCopy(const Ref<TensorObject>& from, const TensorObject& to);
  void BindDims(const TensorObject& values, Fields symbols);
  void CheckShape(const TensorObject& tensor, int32_t type);
  void Jump(size_t target);
  void Invoke(const Function& function, std::span<const Object> captured, Fields arguments);

  bool IsTailCall() const;
  void Return(int32_t result);
  void CountIteration();

  const Executable& executable_;
  const Program& program_;
  ShapeTable shapes_;
  Workspace workspace_;
  std::vector<KernelSite> sites_;

  std::vector<Object> constants_;

  // The run in progress.
  RunContext* context_ = nullptr;
  std::vector<Object> registers_;
  Frame frame_;
  std::vector<Frame> callers_;
  std::vector<bool> has_output_;
  std::vector<Buffer> buffers_;
  std::vector<Object> arguments_;

  uint64_t iterations_ = 0;
  bool is_suspended_ = false;
  int32_t origin_ = kAbsent;  ///< What to blame for a failure.
};

}  // namespace tensorrt::vm
