#pragma once

#include <string>

#include "gpu/opencl/driver/device_info.h"
#include "gpu/program.h"

namespace tensorrt::opencl {

/// The program's .cl file with its slots filled in, and each included file in place of its first
/// mention. Files go by their bare names.
std::string TextOf(const gpu::Program& program);

std::string BuildOptionsOf(const gpu::Program& program, const DeviceInfo& info);

}  // namespace tensorrt::opencl
