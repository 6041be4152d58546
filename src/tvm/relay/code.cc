#include "tvm/relay/code.h"

#include <algorithm>

#include "backend/packing.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "runtime/vm/virtual_machine.h"
#include "tvm/abi.h"

namespace tensorrt::tvm::relay {

int32_t Code::AddConstant(NDArray value, int32_t device) {
  executable.constants.push_back(std::move(value));
  constant_devices.push_back(device);
  return vm::ConstantField(static_cast<int32_t>(constant_devices.size()) - 1);
}

std::unique_ptr<Session> Code::StartSession(const Backends& backends,
                                            const ExecutorOptions& options,
                                            uint64_t memory_limit) const {
  if (options.kind == ExecutorKind::kGraph) {
    Fail(ErrorCode::kUnsupported, "a Relay VM executable needs the VM, not the graph executor");
  }
  if (!options.state.empty())
    Fail(ErrorCode::kUnsupported, "a Relay VM executable cannot keep state");
  Graph ports{.foreign_needs = kKernelNeeds};
  for (const TensorInfo& input : inputs) {
    ports.main.parameters.push_back(ports.AddValue(input.name, {}));
    ports.values.back().device = options.device;
  }
  return std::make_unique<Session>(
      std::make_shared<const Program>(std::move(ports), GetSignature(), backends, memory_limit),
      [&](const Program& program, Queues& queues) {
        return vm::CreateVirtualMachine(MoveTo(options.device, queues.Budget()), program, queues);
      });
}

vm::Executable Code::MoveTo(DLDevice target, const MemoryBudget& budget) const {
  const bool is_for_host =
      std::all_of(executable.devices.begin(), executable.devices.end(),
                  [](const vm::VirtualDevice& place) { return IsHost(place.device); });
  if (is_for_host != IsHost(target)) {
    Fail(ErrorCode::kUnsupported, "the model was compiled for {}, so it cannot run on {}",
         is_for_host ? "the CPU" : "an OpenCL device", DeviceName(target));
  }
  vm::Executable moved = executable;
  const auto settle = [target](DLDevice& device) { device = IsHost(device) ? kHost : target; };
  for (vm::VirtualDevice& place : moved.devices) settle(place.device);
  for (NodePlacement& call : moved.packed_calls) settle(call.device);
  for (size_t i = 0; i < moved.constants.size(); ++i) {
    const vm::VirtualDevice& place = moved.devices[constant_devices[i]];
    try {
      budget.Require(moved.own_constant_bytes += moved.constants[i].ByteSize());
      moved.constants[i] = tensorrt::MoveTo(moved.constants[i], place.device, place.scope);
    } catch (const std::exception&) {
      RethrowWithContext(fmt::format("constant {}", i));
    }
  }
  return moved;
}

}  // namespace tensorrt::tvm::relay
