#pragma once

#include "gpu/opencl/driver/cl_api.h"

namespace tensorrt::opencl {

/// Finds the OpenCL library and returns its functions. Throws, saying what was tried. The library
/// is never closed, since drivers have threads of their own.
ClApi LoadOpenCL();

/// Keeps the shared object that holds `address` in the process, even after a `dlclose`.
void KeepLoaded(const void* address);

}  // namespace tensorrt::opencl
