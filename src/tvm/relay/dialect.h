#pragma once

#include "runtime/vm/bytecode.h"
#include "tvm/relay/packed_calls.h"

// Relay's code states no types, and computes its shapes with kernels. These are the instructions
// that the VM needs for that.

namespace tensorrt::tvm::relay {

namespace added {

constexpr vm::Opcode At(int index) {
  return static_cast<vm::Opcode>(static_cast<int>(vm::Opcode::kFirstOfDialect) + index);
}

inline constexpr vm::Opcode kAllocBytes = At(0), kViewStorage = At(1), kReshapeTo = At(2),
                            kShapeOf = At(3), kCopyTo = At(4), kInvokePacked = At(5),
                            kStoreOutput = At(6), kMakeTagged = At(7), kGetTag = At(8),
                            kMakeClosure = At(9), kInvokeClosure = At(10), kIfEqual = At(11),
                            kFail = At(12);

}  // namespace added

/// For a switch over these and the VM's own.
constexpr int Number(vm::Opcode opcode) { return static_cast<int>(opcode); }

/// Without a library, code can be checked but not run.
std::shared_ptr<const vm::Dialect> CreateDialect(std::shared_ptr<const PackedLibrary> library = {});

}  // namespace tensorrt::tvm::relay
