#pragma once

#include <memory>

#include "runtime/engine.h"

namespace tensorrt::vm {

struct Executable;

/// Compiles `program` to bytecode, and verifies that.
std::unique_ptr<Engine> CreateVirtualMachine(const Program& program, Queues& queues);

/// Verifies bytecode from elsewhere, which calls the kernels of `program`.
std::unique_ptr<Engine> CreateVirtualMachine(Executable executable, const Program& program,
                                             Queues& queues);

}  // namespace tensorrt::vm
