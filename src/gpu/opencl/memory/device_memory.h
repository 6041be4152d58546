#pragma once

#include <tensorrt/device_api.h>

#include <memory>

#include "gpu/opencl/driver/device.h"

namespace tensorrt::opencl {

/// The memory, copies and streams of `device`.
std::unique_ptr<DeviceAPI> CreateDeviceAPI(Device& device);

}  // namespace tensorrt::opencl
