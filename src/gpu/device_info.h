#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace tensorrt::gpu {

/// Who designed the GPU. Every CPU device is `kOther`.
enum class Vendor { kOther, kAdreno, kMali, kPowerVr, kIntel, kAmd, kNvidia };

/// All that the choice of kernels depends on.
struct DeviceInfo {
  std::string name;
  Vendor vendor = Vendor::kOther;
  bool is_gpu = false;
  bool is_cpu = false;
  bool has_float64 = false;
  bool is_opencl = false;      ///< Some kernels are written in no other language.
  int compute_capability = 0;  ///< Under NVIDIA's own driver: 80 for 8.0, 90 for 9.0. Otherwise 0.
  int compute_units = 0;
  size_t max_work_group_size = 0;  ///< A kernel's own limit may be far lower.
  size_t max_work_item_sizes[3] = {};
  int64_t local_memory_bytes = 0;
  int64_t max_allocation_bytes = 0;
  int64_t max_image_width = 0;  ///< 0 on a device without images.
  int64_t max_image_height = 0;
  int64_t offset_alignment = 16;  ///< Of operands in a buffer. Kernels load four floats at once.

  /// Where a kernel binds only so many buffers of so many bytes, each to read or else to write.
  /// Both are 0 where it does not.
  int64_t max_bindings = 0;
  int64_t max_binding_bytes = 0;
};

}  // namespace tensorrt::gpu
