#pragma once

#include "runtime/program.h"
#include "runtime/vm/bytecode.h"

namespace tensorrt::vm {

/// The result refers to the nodes of `program`.
Executable Compile(const Program& program);

}  // namespace tensorrt::vm
