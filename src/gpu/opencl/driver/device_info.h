#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "gpu/device_info.h"
#include "gpu/opencl/driver/cl_api.h"

namespace tensorrt::opencl {

using gpu::Vendor;

/// What the driver reports about a device.
struct DeviceInfo : gpu::DeviceInfo {
  cl_platform_id platform = nullptr;
  std::string vendor_name;
  std::string version;  ///< "OpenCL 3.0 ...".
  std::string driver_version;
  std::string platform_version;
  std::string extensions;
  bool unified_memory = false;
  bool divides_exactly = false;
  int64_t memory_bytes = 0;
  int64_t base_alignment_bytes = 0;  ///< Of a sub-buffer's origin.

  bool HasExtension(std::string_view extension) const;

  /// Changes with anything that could make a stored program or timing wrong.
  std::string Identity() const;
};

DeviceInfo QueryDeviceInfo(cl_device_id device);

}  // namespace tensorrt::opencl
