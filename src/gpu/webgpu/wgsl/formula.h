#pragma once

#include <string>

#include "gpu/program.h"

namespace tensorrt::webgpu {

/// The WGSL type in which a dtype computes: f32, i32, u32, or vec2u for 64 bits.
std::string_view ValueType(DType dtype);
/// Four of those.
std::string QuadType(DType dtype);

/// The formula as a function of scalars, and under its name + "4" as one of quads. They call the
/// functions of scalar.wgsl.
std::string FunctionsOf(const gpu::Program::Formula& formula);

}  // namespace tensorrt::webgpu
