#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "base/extents.h"
#include "base/function_ref.h"

namespace tensorrt::tvm::relay {

/// Finds out whether a kernel reads past the end of an input of the model. Imported code states no
/// shapes for its inputs, and not every compiler makes its kernels check them. So a kernel is first
/// tried on padded copies: its results must not depend on the padding.
class InputTrials {
 public:
  using KernelCall = FunctionRef<void(std::span<DLTensor> operands)>;

  /// `operands` are `inputs` inputs and then the outputs; those that have strides are in doubt.
  /// Does nothing if the kernel has passed with operands that were no larger along any axis.
  void Require(size_t kernel, std::span<const DLTensor> operands, size_t inputs, Queue& queue,
               KernelCall call);

 private:
  Extents extents_;
  std::map<size_t, std::vector<Extents>> passed_;
};

}  // namespace tensorrt::tvm::relay
