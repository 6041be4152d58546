#pragma once

#include <tensorrt/device_api.h>

#include <string>

namespace tensorrt::opencl {

/// The first call of any of these opens the driver.
int DeviceCount();

/// Empty if there is a device.
std::string WhyMissing();

/// Throws, saying why, unless `device_id` exists.
DeviceAPI& GetDeviceAPI(int device_id);

}  // namespace tensorrt::opencl
