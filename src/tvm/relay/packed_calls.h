#pragma once

#include <span>
#include <vector>

#include "runtime/engine.h"
#include "runtime/vm/bytecode.h"
#include "runtime/vm/objects.h"
#include "runtime/vm/workspace.h"
#include "tvm/relay/input_trials.h"

namespace tensorrt::tvm::relay {

/// Kernels that were compiled elsewhere, and learn their shapes from each call. Thread-safe.
class PackedLibrary {
 public:
  virtual ~PackedLibrary() = default;

  /// Does what must precede the first call on a queue, such as building programs.
  virtual void Prepare(DLDevice device, Queue& queue) const = 0;

  /// False for the app's own function, which is called once for each call in the model.
  virtual bool IsCompiled(size_t kernel) const = 0;

  /// `kernel` indexes `Executable::packed_kernels`. The operands are `inputs` inputs and then
  /// the outputs: on the host at multiples of 64 bytes, and on a device at the start of an
  /// allocation.
  virtual void Call(size_t kernel, std::span<DLTensor> operands, size_t inputs, DLDevice device,
                    Queue& queue) const = 0;
};

/// Makes one VM's calls of packed kernels.
class PackedCalls {
 public:
  PackedCalls(const vm::Executable& executable, const PackedLibrary& library, DLDevice target,
              Queues& queues, const vm::Workspace& workspace);

  void Begin();

  /// A tensor, or a tuple of tensors. It must live until `Call` returns.
  void Add(const vm::Object& operand, bool is_output);

  void Call(size_t kernel, Tracer* tracer);

 private:
  void Add(const vm::TensorObject& tensor, bool is_output);
  [[noreturn]] void Blame(size_t kernel) const;

  const vm::Executable& executable_;
  const PackedLibrary& library_;
  Queues& queues_;
  const vm::Workspace& workspace_;
  std::vector<DLTensor> operands_;
  size_t outputs_ = 0;
  DLDevice device_{};
  bool has_work_ = false;
  bool has_unchecked_input_ = false;
  InputTrials trials_;
};

}  // namespace tensorrt::tvm::relay
