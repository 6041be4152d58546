#include "runtime/vm/imported_code.h"

#include <algorithm>

#include "backend/packing.h"
#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::vm {

int32_t ImportedCode::AddConstant(NDArray value, int32_t device) {
  executable.constants.push_back(std::move(value));
  constant_devices.push_back(device);
  return ConstantField(static_cast<int32_t>(constant_devices.size()) - 1);
}

Executable ImportedCode::MoveTo(DLDevice target, const MemoryBudget& budget) const {
  const bool is_for_host =
      std::all_of(executable.devices.begin(), executable.devices.end(),
                  [](const VirtualDevice& place) { return IsHost(place.device); });
  if (is_for_host != IsHost(target)) {
    Fail(ErrorCode::kUnsupported, "the model was compiled for {}, so it cannot run on {}",
         is_for_host ? "the CPU" : "an OpenCL device", DeviceName(target));
  }
  Executable moved = executable;
  const auto settle = [target](DLDevice& device) { device = IsHost(device) ? kHost : target; };
  for (VirtualDevice& place : moved.devices) settle(place.device);
  for (NodePlacement& call : moved.packed_calls) settle(call.device);
  for (size_t i = 0; i < moved.constants.size(); ++i) {
    const VirtualDevice& place = moved.devices[constant_devices[i]];
    try {
      budget.Require(moved.own_constant_bytes += moved.constants[i].ByteSize());
      moved.constants[i] = tensorrt::MoveTo(moved.constants[i], place.device, place.scope);
    } catch (const std::exception&) {
      RethrowWithContext(fmt::format("constant {}", i));
    }
  }
  return moved;
}

}  // namespace tensorrt::vm
