#include "gpu/opencl/driver/discovery.h"

#include "base/error.h"

namespace tensorrt::opencl {
namespace {

// What an ICD loader without drivers answers, from cl_khr_icd.
constexpr cl_int kPlatformNotFound = -1001;

std::vector<cl_platform_id> Platforms() {
  cl_uint count = 0;
  const cl_int status = Cl().clGetPlatformIDs(0, nullptr, &count);
  if (status == kPlatformNotFound || (status == CL_SUCCESS && count == 0)) {
    Fail(ErrorCode::kDevice,
         "the OpenCL loader found no driver; install your GPU's, or PoCL to run on the CPU");
  }
  Check(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> platforms(count);
  TENSORRT_CL(clGetPlatformIDs, count, platforms.data(), nullptr);
  return platforms;
}

std::vector<cl_device_id> DevicesOf(cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int status = Cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND) return {};
  Check(status, "clGetDeviceIDs");
  std::vector<cl_device_id> devices(count);
  if (count != 0) {
    TENSORRT_CL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr);
  }
  return devices;
}

void RequireUsable(cl_device_id device) {
  const auto name = TENSORRT_CL_INFO(std::string, clGetDeviceInfo, device, CL_DEVICE_NAME);
  const auto version = TENSORRT_CL_INFO(std::string, clGetDeviceInfo, device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    Fail(ErrorCode::kDevice, "{} offers {}, but 1.2 is needed", name, version);
  }
  static constexpr std::pair<cl_device_info, const char*> kNeeds[] = {
      {CL_DEVICE_AVAILABLE, "is unavailable"},
      {CL_DEVICE_COMPILER_AVAILABLE, "has no compiler"},
      {CL_DEVICE_ENDIAN_LITTLE, "is big-endian"}};
  for (const auto& [need, otherwise] : kNeeds) {
    if (TENSORRT_CL_INFO(cl_bool, clGetDeviceInfo, device, need) != CL_FALSE) continue;
    Fail(ErrorCode::kDevice, "the driver reports that {} {}", name, otherwise);
  }
}

}  // namespace

std::vector<cl_device_id> DiscoverDevices() {
  std::vector<cl_device_id> devices;
  std::ptrdiff_t gpus = 0;
  std::string problem = "the OpenCL drivers that are installed report no device";
  // One broken driver or device must not hide the others.
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      problem = error.what();
    }
  };
  for (cl_platform_id platform : Platforms()) {
    std::vector<cl_device_id> candidates;
    attempt([&] { candidates = DevicesOf(platform); });
    for (cl_device_id device : candidates) {
      attempt([&] {
        RequireUsable(device);
        const auto type = TENSORRT_CL_INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE);
        const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
        devices.insert(is_gpu ? devices.begin() + gpus++ : devices.end(), device);
      });
    }
  }
  if (devices.empty()) throw Error(ErrorCode::kDevice, problem);
  return devices;
}

}  // namespace tensorrt::opencl
