#include <algorithm>

#include "base/error.h"
#include "gpu/webgpu/native/native_connection.h"

namespace tensorrt::webgpu {
namespace {

using wgpu::Api;

struct Adapter {
  wgpu::Handle handle;
  wgpu::AdapterInfo info;
};

std::string VendorOf(const wgpu::AdapterInfo& info) {
  constexpr std::pair<uint32_t, const char*> kVendors[] = {
      {0x1002, "amd"}, {0x1010, "img-tec"},  {0x106b, "apple"}, {0x10de, "nvidia"},
      {0x13b5, "arm"}, {0x5143, "qualcomm"}, {0x8086, "intel"}};
  for (const auto& [id, name] : kVendors) {
    if (id == info.vendor_id) return name;
  }
  return std::string(info.vendor.Text());
}

std::unique_ptr<Connection> Open(const Adapter& adapter, bool only_defaults) {
  const wgpu::AdapterInfo& info = adapter.info;
  Abilities abilities{.name = std::string(info.device.Text()),
                      .vendor = VendorOf(info),
                      .driver = std::string(info.description.Text()),
                      .is_software = info.type == wgpu::kCpu,
                      .is_integrated = info.type == wgpu::kIntegrated};
  wgpu::Limits limits{};
  Api().AdapterGetLimits(adapter.handle, &limits);
  limits.immediate_bytes = 0;

  std::vector<wgpu::Feature> features;
  if (only_defaults)
    return std::make_unique<NativeConnection>(adapter.handle, abilities, features, nullptr);

  const auto take = [&](wgpu::Feature feature) {
    if (Api().AdapterHasFeature(adapter.handle, feature) == 0) return false;
    features.push_back(feature);
    return true;
  };
  take(wgpu::kTimestampQuery);
  abilities.has_f16 = take(wgpu::kShaderF16);
  abilities.subgroup_size = take(wgpu::kSubgroup) ? info.subgroup_min_size : 0;
  abilities.has_packed_dots = true;
  abilities.binding_bytes =
      static_cast<int64_t>(std::min(limits.storage_binding_bytes, limits.buffer_bytes));
  abilities.storage_buffers = limits.storage_buffers;
  abilities.offset_alignment = limits.storage_alignment;
  abilities.local_memory_bytes = limits.workgroup_bytes;
  abilities.group_size = std::min(limits.invocations, limits.workgroup_size[0]);
  return std::make_unique<NativeConnection>(adapter.handle, abilities, features, &limits);
}

}  // namespace

// The instance and its adapters last as long as the process.
std::vector<Opener> FindAdapters() {
  const wgpu::InstanceExtras extras;
  const wgpu::InstanceDescriptor descriptor{&extras};
  static const wgpu::Handle instance = Api().CreateInstance(&descriptor);
  std::vector<wgpu::Handle> handles(Api().InstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (handles.empty())
    Fail(ErrorCode::kDevice, "wgpu-native found no adapter; install a Vulkan driver");
  Api().InstanceEnumerateAdapters(instance, nullptr, handles.data());

  std::vector<Adapter> adapters;
  for (wgpu::Handle handle : handles) {
    Api().AdapterGetInfo(handle, &adapters.emplace_back(Adapter{handle, {}}).info);
  }
  std::vector<Opener> openers;
  for (const wgpu::AdapterType type :
       {wgpu::kDiscrete, wgpu::kIntegrated, wgpu::kUnknown, wgpu::kCpu}) {
    for (const Adapter& adapter : adapters) {
      if (adapter.info.type != type) continue;
      openers.emplace_back([adapter](bool only_defaults) { return Open(adapter, only_defaults); });
    }
  }
  return openers;
}

}  // namespace tensorrt::webgpu
