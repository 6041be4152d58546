#include <tensorrt/device_api.h>

#include <mutex>

#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_device_api.h"
#include "gpu/opencl/driver/device_api.h"
#include "gpu/webgpu/backend.h"

namespace tensorrt {
namespace {

// Clear of the ids of the devices that the library finds itself.
constexpr int kFirstRegisteredId = 1000;

class Registry {
 public:
  DLDevice Add(std::shared_ptr<DeviceAPI> api, DLDeviceType type) {
    const std::lock_guard lock(mutex_);
    const DLDevice device{type, kFirstRegisteredId + static_cast<int>(entries_.size())};
    entries_.push_back({device, std::move(api)});
    return device;
  }

  DeviceAPI* Find(DLDevice device) {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (SameDevice(entry.device, device)) return entry.api.get();
    }
    return nullptr;
  }

 private:
  struct Entry {
    DLDevice device;
    std::shared_ptr<DeviceAPI> api;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

Registry& RegisteredDevices() {
  // Never destroyed, because an array in an app's global may be freed after this library's statics.
  static auto* const registry = new Registry;
  return *registry;
}

}  // namespace

DeviceAPI* DeviceAPI::Get(DLDevice device) {
  if (SameDevice(device, kHost)) return &HostDeviceAPI();
  if (device.device_id >= kFirstRegisteredId) {
    if (DeviceAPI* api = RegisteredDevices().Find(device)) return api;
  } else if (device.device_type == kDLOpenCL) {
#ifdef TENSORRT_USE_OPENCL
    return &opencl::GetDeviceAPI(device.device_id);
#else
    Fail(ErrorCode::kDevice, "there is no device {}: {}", DeviceName(device), WhyOpenCLIsMissing());
#endif
  } else if (device.device_type == kDLWebGPU) {
#ifdef TENSORRT_USE_WEBGPU
    return &webgpu::GetDeviceAPI(device.device_id);
#else
    Fail(ErrorCode::kDevice, "there is no device {}: {}", DeviceName(device), WhyWebGPUIsMissing());
#endif
  }
  Fail(ErrorCode::kDevice, "there is no device {}", DeviceName(device));
}

DLDevice DeviceAPI::Register(std::shared_ptr<DeviceAPI> api, DLDeviceType type) {
  if (api == nullptr) Fail(ErrorCode::kInvalidArgument, "cannot register a null DeviceAPI");
  if (type == kDLCPU) {
    Fail(ErrorCode::kInvalidArgument, "cannot register another CPU; use NDArray::Wrap instead");
  }
  return RegisteredDevices().Add(std::move(api), type);
}

std::vector<DLDevice> ListDevices() {
  std::vector<DLDevice> devices{kHost};
#ifdef TENSORRT_USE_OPENCL
  for (int id = 0; id < opencl::DeviceCount(); ++id) devices.push_back({kDLOpenCL, id});
#endif
#ifdef TENSORRT_USE_WEBGPU
  for (int id = 0; id < webgpu::DeviceCount(); ++id) devices.push_back({kDLWebGPU, id});
#endif
  return devices;
}

std::string WhyWebGPUIsMissing() {
#ifdef TENSORRT_USE_WEBGPU
  return webgpu::WhyMissing();
#else
  return "the library was built with USE_WEBGPU off";
#endif
}

std::string WhyOpenCLIsMissing() {
#ifdef TENSORRT_USE_OPENCL
  return opencl::WhyMissing();
#else
  return "the library was built with USE_OPENCL off";
#endif
}

}  // namespace tensorrt
