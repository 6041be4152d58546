#pragma once

#include <string>
#include <vector>

#include "gpu/opencl/driver/cl_api.h"

namespace tensorrt::opencl {

/// Finds the OpenCL library and returns its functions. Throws, saying what was tried. The library
/// is never closed, since drivers have threads of their own.
ClApi LoadOpenCL();

/// The functions of the first of these libraries that has them all.
ClApi LoadFirstOf(const std::vector<std::string>& libraries);

}  // namespace tensorrt::opencl
