#include <tensorrt/device_api.h>

#include <charconv>
#include <utility>

#include "base/error.h"
#include "device/dltensor.h"
#include "device/memory_scope.h"

// `DeviceAPI::Get` and `Register` are in api/, the one place that knows every backend.

namespace tensorrt {

DeviceAPI::~DeviceAPI() = default;

void* DeviceAPI::AllocDataSpace(DLDevice device, int ndim, const int64_t* shape, DLDataType dtype,
                                std::string_view scope) {
  if (IsTexture(ParseMemoryScope(scope))) {
    Fail(ErrorCode::kUnsupported, "device {} has no textures, so it cannot allocate in scope {}",
         DeviceName(device), Quoted(scope));
  }
  const DLTensor tensor{nullptr, device, ndim, dtype, const_cast<int64_t*>(shape), nullptr, 0};
  const int64_t bytes = ByteSizeOf(tensor);
  if (!std::in_range<size_t>(bytes)) {
    Fail(ErrorCode::kOutOfMemory, "{} bytes exceed the address space", bytes);
  }
  return AllocDataSpace(device, static_cast<size_t>(bytes), 64, dtype);
}

void* DeviceAPI::AllocWorkspace(DLDevice device, size_t bytes, DLDataType type_hint) {
  return AllocDataSpace(device, bytes, 64, type_hint);
}

void DeviceAPI::FreeWorkspace(DLDevice device, void* data) { FreeDataSpace(device, data); }

StreamHandle DeviceAPI::CreateStream(DLDevice) { return nullptr; }
void DeviceAPI::FreeStream(DLDevice, StreamHandle) {}
void DeviceAPI::StreamSync(DLDevice, StreamHandle) {}

MemoryOrigin DeviceAPI::Locate(DLDevice, void* data) { return {data}; }

void* DeviceAPI::GetNativePtr(DLDevice device, void*) {
  Fail(ErrorCode::kUnsupported, "memory on device {} is not visible to the host",
       DeviceName(device));
}

void DeviceAPI::AcquireForDevice(const DLTensor&, Access, StreamHandle) {}
void DeviceAPI::ReleaseToHost(const DLTensor&, Access, StreamHandle) {}

DeviceMemoryStats DeviceAPI::GetMemoryStats(DLDevice) { return {}; }
void DeviceAPI::SetPoolLimit(DLDevice, uint64_t) {}
void DeviceAPI::TrimPools(DLDevice) {}

std::string DeviceName(DLDevice device) {
  if (SameDevice(device, kHost)) return "cpu";
  switch (static_cast<int>(device.device_type)) {
    case kDLCPU:
      return fmt::format("cpu:{}", device.device_id);
    case kDLOpenCL:
      return fmt::format("opencl:{}", device.device_id);
    case kDLWebGPU:
      return fmt::format("webgpu:{}", device.device_id);
    case kDLExtDev:
      return fmt::format("external:{}", device.device_id);
    default:
      return fmt::format("type{}:{}", static_cast<int>(device.device_type), device.device_id);
  }
}

DLDevice ParseDevice(std::string_view name) {
  if (name == "cpu") return kHost;
  const std::string_view kind = name.substr(0, name.find(':'));
  int id = kind == name ? 0 : -1;
  const char* end = name.data() + name.size();
  if ((kind == "opencl" || kind == "webgpu") &&
      (kind == name || std::from_chars(name.data() + kind.size() + 1, end, id).ptr == end) &&
      id >= 0) {
    return {kind == "opencl" ? kDLOpenCL : kDLWebGPU, id};
  }
  Fail(ErrorCode::kInvalidArgument,
       "unknown device {}; expected cpu, opencl, opencl:N, webgpu or webgpu:N", Quoted(name));
}

}  // namespace tensorrt
