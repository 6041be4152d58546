#pragma once

#include "runtime/program.h"
#include "runtime/vm/bytecode.h"

namespace tensorrt::vm {

/// Throws, naming the function and the instruction, unless every index is in range, every call has
/// the right arguments, no path leaves a function but by returning, and every register that is read
/// holds an object that can be of the right kind. What depends on shapes is checked as the VM runs.
void Verify(const Executable& executable, const Program& program);

/// The same checks of the code alone, for an executable that is not yet on a device. It has no
/// outputs, and only packed kernels.
void VerifyFunctions(const Executable& executable);

}  // namespace tensorrt::vm
