#pragma once

#include <vector>

#include "gpu/opencl/driver/cl_api.h"

namespace tensorrt::opencl {

/// The usable devices of all platforms, GPUs first. Throws, saying why, if there is none.
std::vector<cl_device_id> DiscoverDevices();

}  // namespace tensorrt::opencl
