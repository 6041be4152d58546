// The devices of the process: the machine's adapters, each opened when it is first used, and then
// those that were added.

#include "base/error.h"
#include "gpu/webgpu/backend.h"
#include "gpu/webgpu/device.h"

namespace tensorrt::webgpu {
namespace {

struct Registry {
  Registry() {
    try {
      adapters = FindAdapters();
    } catch (const Error& error) {
      why_missing = error.what();
    }
    devices.resize(adapters.size());
  }

  std::vector<Opener> adapters;
  std::string why_missing;
  std::mutex mutex;
  std::vector<std::unique_ptr<Device>> devices;
};

Registry& TheRegistry() {
  // Never destroyed, because an array in an app's global may be freed after this library's statics.
  static auto* const registry = new Registry;
  return *registry;
}

}  // namespace

Device& Device::Get(int id) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (id < 0 || id >= std::ssize(registry.devices)) {
    Fail(ErrorCode::kDevice, "there is no device webgpu:{}: {}", id,
         registry.devices.empty()
             ? registry.why_missing
             : fmt::format("the last is webgpu:{}", registry.devices.size() - 1));
  }
  std::unique_ptr<Device>& device = registry.devices[id];
  if (!device)
    device = std::make_unique<Device>(DLDevice{kDLWebGPU, id}, registry.adapters[id](false));
  return *device;
}

Device& Device::Add(std::unique_ptr<Connection> connection) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const DLDevice name{kDLWebGPU, static_cast<int>(registry.devices.size())};
  return *registry.devices.emplace_back(std::make_unique<Device>(name, std::move(connection)));
}

int DeviceCount() {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  return static_cast<int>(registry.devices.size());
}

std::string WhyMissing() { return DeviceCount() == 0 ? TheRegistry().why_missing : ""; }

DeviceAPI& GetDeviceAPI(int id) { return Device::Get(id); }

}  // namespace tensorrt::webgpu
