#include "gpu/opencl/driver/device_info.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <vector>

namespace tensorrt::opencl {
namespace {

// From cl_nv_device_attribute_query.
constexpr cl_device_info kComputeCapabilityMajor = 0x4000;
constexpr cl_device_info kComputeCapabilityMinor = 0x4001;

template <typename T>
T Query(cl_device_id device, cl_device_info what) {
  return TENSORRT_CL_INFO(T, clGetDeviceInfo, device, what);
}

// Drivers pad names with spaces.
std::string QueryText(cl_device_id device, cl_device_info what) {
  std::string text = Query<std::string>(device, what);
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

int64_t QueryBytes(cl_device_id device, cl_device_info what) {
  return static_cast<int64_t>(
      std::min<cl_ulong>(Query<cl_ulong>(device, what), std::numeric_limits<ptrdiff_t>::max()));
}

Vendor VendorOf(const DeviceInfo& info) {
  static constexpr struct {
    std::string_view word;
    Vendor vendor;
  } kWords[] = {
      {"Adreno", Vendor::kAdreno},   {"QUALCOMM", Vendor::kAdreno},
      {"Mali", Vendor::kMali},       {"Immortalis", Vendor::kMali},
      {"PowerVR", Vendor::kPowerVr}, {"Imagination", Vendor::kPowerVr},
      {"NVIDIA", Vendor::kNvidia},   {"Intel", Vendor::kIntel},
      {"AMD", Vendor::kAmd},         {"Advanced Micro Devices", Vendor::kAmd},
  };
  if (info.is_cpu) return Vendor::kOther;
  const std::string names = info.name + ' ' + info.vendor_name;
  for (const auto& [word, vendor] : kWords) {
    if (names.find(word) != std::string::npos) return vendor;
  }
  return Vendor::kOther;
}

}  // namespace

bool DeviceInfo::HasExtension(std::string_view extension) const {
  return (' ' + extensions + ' ').find(' ' + std::string(extension) + ' ') != std::string::npos;
}

std::string DeviceInfo::Identity() const {
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}-bit\n", name, vendor_name, version, driver_version,
                     platform_version, 8 * sizeof(void*));
}

DeviceInfo QueryDeviceInfo(cl_device_id device) {
  DeviceInfo info;
  info.is_opencl = true;
  info.platform = Query<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  info.name = QueryText(device, CL_DEVICE_NAME);
  info.vendor_name = QueryText(device, CL_DEVICE_VENDOR);
  info.version = QueryText(device, CL_DEVICE_VERSION);
  info.driver_version = QueryText(device, CL_DRIVER_VERSION);
  info.platform_version =
      TENSORRT_CL_INFO(std::string, clGetPlatformInfo, info.platform, CL_PLATFORM_VERSION);
  info.extensions = QueryText(device, CL_DEVICE_EXTENSIONS);

  const auto type = Query<cl_device_type>(device, CL_DEVICE_TYPE);
  info.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
  info.is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0 && !info.is_gpu;
  info.vendor = VendorOf(info);
  info.unified_memory = Query<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE;
  // Layered drivers pass on the card's name, and PoCL its attributes, but they take no PTX.
  if (TENSORRT_CL_INFO(std::string, clGetPlatformInfo, info.platform, CL_PLATFORM_NAME) ==
          "NVIDIA CUDA" &&
      info.HasExtension("cl_nv_device_attribute_query")) {
    info.compute_capability =
        static_cast<int>(10 * Query<cl_uint>(device, kComputeCapabilityMajor) +
                         Query<cl_uint>(device, kComputeCapabilityMinor));
  }
  info.compute_units = static_cast<int>(Query<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));

  info.max_work_group_size = Query<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  std::vector<size_t> item_sizes(
      std::max<cl_uint>(3, Query<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)), 1);
  TENSORRT_CL(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES,
              item_sizes.size() * sizeof(size_t), item_sizes.data(), nullptr);
  std::copy_n(item_sizes.begin(), 3, info.max_work_item_sizes);

  info.local_memory_bytes = QueryBytes(device, CL_DEVICE_LOCAL_MEM_SIZE);
  info.memory_bytes = QueryBytes(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_allocation_bytes = QueryBytes(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.base_alignment_bytes = Query<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  info.has_float64 = info.HasExtension("cl_khr_fp64");
  info.divides_exactly = (Query<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                          CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  if (Query<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE) {
    info.max_image_width = static_cast<int64_t>(Query<size_t>(device, CL_DEVICE_IMAGE2D_MAX_WIDTH));
    info.max_image_height =
        static_cast<int64_t>(Query<size_t>(device, CL_DEVICE_IMAGE2D_MAX_HEIGHT));
  }
  return info;
}

}  // namespace tensorrt::opencl
