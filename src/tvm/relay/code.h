#pragma once

#include <tensorrt/tensor_info.h>

#include <cstdint>
#include <vector>

#include "runtime/imported_code.h"
#include "runtime/vm/bytecode.h"

namespace tensorrt::tvm::relay {

/// A translated Relay executable. The constants are on the host, and the virtual devices name only
/// types of device.
struct Code final : ImportedCode {
  vm::Executable executable{};
  std::vector<int32_t> constant_devices{};  ///< Index `Executable::devices`.
  std::vector<TensorInfo> inputs{};
  std::vector<TensorInfo> outputs{};

  /// Returns the field that names it.
  int32_t AddConstant(NDArray value, int32_t device);

  Signature GetSignature() const override { return {inputs, outputs}; }
  std::unique_ptr<Session> StartSession(const Backends& backends, const ExecutorOptions& options,
                                        uint64_t memory_limit) const override;

  /// With the constants on `target` where they belong there. Throws if the code was compiled for
  /// another type of device.
  vm::Executable MoveTo(DLDevice target, const MemoryBudget& budget) const;
};

}  // namespace tensorrt::tvm::relay
