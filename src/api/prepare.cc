#include "api/prepare.h"

#include "api/model_access.h"
#include "base/error.h"
#include "cpu/backend.h"
#include "device/dltensor.h"
#include "gpu/opencl/backend.h"
#include "gpu/webgpu/backend.h"
#include "runtime/graph_executor/graph_executor.h"
#include "runtime/imported_code.h"
#include "runtime/vm/virtual_machine.h"

namespace tensorrt {
namespace {

std::shared_ptr<Backend> CreateDeviceBackend(const ExecutorOptions& options,
                                             [[maybe_unused]] const PlanCache& plan) {
  DeviceAPI::Get(options.device);  // Says why, if the device is missing.
#ifdef TENSORRT_USE_OPENCL
  if (options.device.device_type == kDLOpenCL) return opencl::CreateBackend(options, plan);
#endif
#ifdef TENSORRT_USE_WEBGPU
  if (options.device.device_type == kDLWebGPU) return webgpu::CreateBackend(options, plan);
#endif
  Fail(ErrorCode::kUnsupported, "device {} can hold tensors, but has no backend to run models",
       DeviceName(options.device));
}

void CheckOptions(const ExecutorOptions& options) {
  if (!IsHost(options.device)) return;
  if (options.storage == Storage::kTexture) {
    Fail(ErrorCode::kUnsupported, "the CPU has no textures; choose an OpenCL device");
  }
  if (options.precision == Precision::kFloat16) {
    Fail(ErrorCode::kUnsupported,
         "the CPU runs in fp32 only; fp16 needs an OpenCL or WebGPU device");
  }
}

ExecutorKind ChooseKind(const Graph& graph, ExecutorKind wanted) {
  if (wanted == ExecutorKind::kVirtualMachine) return wanted;
  const std::string reason = WhyDynamic(graph);
  if (reason.empty()) return ExecutorKind::kGraph;
  if (wanted == ExecutorKind::kAuto) return ExecutorKind::kVirtualMachine;
  Fail(ErrorCode::kUnsupported,
       "the graph executor needs fixed shapes and no control flow, but {}; fix the input shapes or "
       "use the VM",
       reason);
}

Backends CreateBackends(const ExecutorOptions& options, const PlanCache& plan) {
  CheckOptions(options);
  const std::shared_ptr<Backend> host = cpu::CreateBackend(options);
  return {SameDevice(options.device, kHost) ? host : CreateDeviceBackend(options, plan), host};
}

std::shared_ptr<const Program> PrepareProgram(Model model, const ExecutorOptions& options,
                                              DeviceParts* kept) {
  Plan plan = ModelAccess::PlanOf(model);
  const uint64_t memory_limit = ModelAccess::MemoryLimitOf(Model(std::move(model)));
  const Backends backends = CreateBackends(options, {plan.cache, kept ? &kept->cache : nullptr});
  return std::make_shared<const Program>(std::move(plan.graph), backends.target, backends.host,
                                         options, &plan.weights, kept ? &kept->packed : nullptr,
                                         memory_limit);
}

std::unique_ptr<Session> StartSession(std::shared_ptr<const Program> prepared, ExecutorKind kind) {
  return std::make_unique<Session>(
      std::move(prepared), [kind](const Program& program, Queues& queues) {
        return kind == ExecutorKind::kGraph ? CreateGraphExecutor(program, queues)
                                            : vm::CreateVirtualMachine(program, queues);
      });
}

}  // namespace

PreparedModel PrepareModel(Model model, const ExecutorOptions& options) {
  if (const ImportedCode* code = ModelAccess::CodeOf(model)) {
    return {
        code->StartSession(CreateBackends(options, {}), options, ModelAccess::MemoryLimitOf(model)),
        {.is_imported_code = true}};
  }
  const Plan& plan = ModelAccess::PlanOf(model);
  ModelFacts facts{.plan_binaries = plan.binaries, .allows_binaries = plan.allows_binaries};
  std::shared_ptr<const Program> program = PrepareProgram(std::move(model), options, nullptr);
  facts.kind = ChooseKind(program->GetGraph(), options.kind);
  return {StartSession(std::move(program), facts.kind), facts};
}

DeviceParts PrepareDeviceParts(const Model& model, const ExecutorOptions& options) {
  DeviceParts parts;
  // A device tunes its kernels, and builds their programs, when an engine specialises them.
  if (auto program = PrepareProgram(model, options, &parts); !IsHost(options.device)) {
    StartSession(program, ChooseKind(program->GetGraph(), options.kind));
  }
  return parts;
}

}  // namespace tensorrt
