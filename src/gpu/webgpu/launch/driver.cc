#include "base/error.h"
#include "gpu/backend.h"
#include "gpu/webgpu/backend.h"
#include "gpu/webgpu/launch/bound_launch.h"

namespace tensorrt::webgpu {
namespace {

// A pipeline also depends on its operands and its work-group's size, so none is built before
// `Bind`.
class Driver final : public gpu::Driver {
 public:
  Driver(const ExecutorOptions& options, PlanCache plan)
      : device_(webgpu::Device::Get(options.device.device_id)),
        disk_(options.cache_dir,
              fmt::format("WebGPU\n{}\n{}\n", Info().name, device_.Gpu().GetAbilities().driver),
              std::move(plan)) {}

  DLDevice Device() const override { return device_.Name(); }
  const gpu::DeviceInfo& Info() const override { return device_.Info(); }
  const gpu::DiskCache& Disk() const override { return disk_; }
  void Request(const gpu::Program&) override {}
  int ProgramsCompiled() const override { return built_; }
  std::unique_ptr<Queue> CreateQueue() override { return std::make_unique<CommandQueue>(device_); }

  const gpu::Function& Find(const gpu::Program& program, std::string_view name) override {
    const std::lock_guard lock(mutex_);
    std::string key = program.Key() + std::string(name);
    if (const auto found = functions_.find(key); found != functions_.end()) return found->second;
    const gpu::Function function{program, std::string(name),
                                 static_cast<int64_t>(Info().max_work_group_size)};
    return functions_.emplace(std::move(key), function).first->second;
  }

  std::unique_ptr<Launch> Bind(gpu::DispatchList dispatches, Queue& queue) override {
    return BindDispatches(std::move(dispatches), static_cast<CommandQueue&>(queue), built_);
  }

  std::unique_ptr<Launch> BindTextureCopy(const Call&, Queue&) override {
    Fail(ErrorCode::kUnsupported, "{} has no textures", DeviceName(Device()));
  }

 private:
  webgpu::Device& device_;
  gpu::DiskCache disk_;
  std::atomic<int> built_ = 0;
  std::mutex mutex_;
  std::map<std::string, gpu::Function> functions_;
};

}  // namespace

std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options, PlanCache plan) {
  return gpu::CreateBackend(std::make_unique<Driver>(options, std::move(plan)), options);
}

}  // namespace tensorrt::webgpu
