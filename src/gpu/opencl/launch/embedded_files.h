#pragma once

#include <span>

#include "base/embedded_file.h"

namespace tensorrt::opencl {

/// Every .cl file below src/opencl, named without its folder. The build generates the definition.
std::span<const EmbeddedFile> EmbeddedFiles();

}  // namespace tensorrt::opencl
