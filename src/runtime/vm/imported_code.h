#pragma once

#include <tensorrt/tensor_info.h>

#include <cstdint>
#include <vector>

#include "runtime/memory_budget.h"
#include "runtime/vm/bytecode.h"

namespace tensorrt::vm {

/// A model that arrives as bytecode, with no graph. It is not yet tied to a device: the constants
/// are on the host, and the virtual devices name only types of device.
struct ImportedCode {
  Executable executable{};
  std::vector<int32_t> constant_devices{};  ///< Index `Executable::devices`.
  std::vector<TensorInfo> inputs{};
  std::vector<TensorInfo> outputs{};

  /// Returns the field that names it.
  int32_t AddConstant(NDArray value, int32_t device);

  /// With the constants on `target` where they belong there. Throws if the code was compiled for
  /// another type of device.
  Executable MoveTo(DLDevice target, const MemoryBudget& budget) const;
};

}  // namespace tensorrt::vm
