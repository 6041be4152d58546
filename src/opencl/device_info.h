#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "opencl/cl_api.h"

namespace tensorrt::opencl {

/// Who designed the GPU. Every CPU device is `kOther`.
enum class Vendor { kOther, kAdreno, kMali, kPowerVr, kIntel, kAmd, kNvidia };

/// What the driver reports about a device.
struct DeviceInfo {
  cl_platform_id platform = nullptr;
  std::string name;
  std::string vendor_name;
  std::string version;  ///< "OpenCL 3.0 ...".
  std::string driver_version;
  std::string platform_version;
  std::string extensions;
  Vendor vendor = Vendor::kOther;
  bool is_gpu = false;
  bool is_cpu = false;
  bool unified_memory = false;
  int compute_capability = 0;  ///< Under NVIDIA's own driver: 80 for 8.0, 90 for 9.0. Otherwise 0.
  int compute_units = 0;

  size_t max_work_group_size = 0;  ///< A kernel's own limit may be far lower.
  size_t max_work_item_sizes[3] = {};
  int64_t local_memory_bytes = 0;
  int64_t memory_bytes = 0;
  int64_t max_allocation_bytes = 0;
  int64_t base_alignment_bytes = 0;  ///< Of a sub-buffer's origin.
  int64_t max_image_width = 0;       ///< 0 on a device without images.
  int64_t max_image_height = 0;

  bool HasExtension(std::string_view extension) const;
};

DeviceInfo QueryDeviceInfo(cl_device_id device);

}  // namespace tensorrt::opencl
