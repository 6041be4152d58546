#include "support/webgpu_devices.h"

#ifdef TENSORRT_USE_WEBGPU

#include "gpu/webgpu/device.h"
#include "gpu/webgpu/native/native_connection.h"

namespace tensorrt::test {

DLDevice OpenWebGpuDevice(const WebGpuDevice& wanted) {
  static const auto& adapters = *new std::vector(webgpu::FindAdapters());  // They are never freed.
  std::unique_ptr<webgpu::Connection> connection = adapters.at(0)(wanted.only_defaults);
  auto& abilities = const_cast<webgpu::Abilities&>(connection->GetAbilities());
  if (!wanted.vendor.empty()) abilities.vendor = wanted.vendor;
  if (wanted.binding_bytes > 0) abilities.binding_bytes = wanted.binding_bytes;
  return webgpu::Device::Add(std::move(connection)).Name();
}

void LoseWebGpuDevice(DLDevice device) {
  const auto& connection =
      static_cast<webgpu::NativeConnection&>(webgpu::Device::Get(device.device_id).Gpu());
  webgpu::wgpu::Api().DeviceDestroy(connection.Handle());
}

}  // namespace tensorrt::test

#endif
