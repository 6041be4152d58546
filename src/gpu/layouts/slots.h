#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "gpu/program.h"

// Ways of filling in a program that several primitives share.

namespace tensorrt::gpu {

/// `file`, with the call's first input as `src` and its first output as `dst`.
Program UnarySource(std::string_view file, const Call& call);

/// Declares an operand of a kernel that only moves elements. Unless it converts between float and
/// half, all dtypes of one size share a program.
void DeclareMoved(Program& source, std::string_view name, const Call& call, const Operand& operand);

/// `UnarySource` for such a kernel.
Program MoverSource(std::string_view file, const Call& call);

/// "x0", "x1", ...: the tensors that `Program::kInputCount` counts.
std::string InputName(size_t index);

/// What combine.cl needs.
void DefineCombining(Program& source, DType dtype);

}  // namespace tensorrt::gpu
