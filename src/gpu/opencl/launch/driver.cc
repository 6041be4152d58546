#include "gpu/opencl/launch/driver.h"

#include "base/error.h"
#include "gpu/backend.h"
#include "gpu/opencl/backend.h"
#include "gpu/opencl/launch/bound_launch.h"
#include "gpu/opencl/launch/program_text.h"
#include "gpu/opencl/launch/texture_copy.h"

namespace tensorrt::opencl {

Driver::Driver(const ExecutorOptions& options, PlanCache plan)
    : device_(opencl::Device::Get(options.device.device_id)),
      progress_(options.progress),
      programs_(device_, options.cache_dir, std::move(plan)) {}

void Driver::Request(const gpu::Program& program) {
  RequireDriver();
  const std::lock_guard lock(mutex_);
  if (functions_.try_emplace(program.Key()).second) {
    programs_.Request(TextOf(program), BuildOptionsOf(program, Info()));
  }
}

const Function& Driver::Find(const gpu::Program& program, std::string_view name) {
  RequireDriver();
  {
    const std::lock_guard lock(mutex_);
    const auto& built = functions_[program.Key()];
    if (const auto found = built.find(name); found != built.end()) return found->second;
  }
  BuildRequested();
  // Apart from the braces: GCC destroys an aggregate's base twice if a later member throws.
  cl_program handle = programs_.Get(TextOf(program), BuildOptionsOf(program, Info()));
  Function function{{program, std::string(name)}, handle};
  const KernelHandle kernel(
      TENSORRT_CL_CREATE(clCreateKernel, function.handle, function.name.c_str()));
  const auto local_bytes = TENSORRT_CL_INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel.get(),
                                            device_.Id(), CL_KERNEL_LOCAL_MEM_SIZE);
  // Hopper's own instructions come with more local memory than the driver reports.
  if (program.Name() != "product_wgmma" &&
      std::cmp_greater(local_bytes, Info().local_memory_bytes)) {
    throw UnusableProgram(fmt::format("kernel {}: needs {} bytes of local memory, but {} has {}",
                                      name, local_bytes, Info().name, Info().local_memory_bytes));
  }
  const auto limit = TENSORRT_CL_INFO(size_t, clGetKernelWorkGroupInfo, kernel.get(), device_.Id(),
                                      CL_KERNEL_WORK_GROUP_SIZE);
  function.group_limit = static_cast<int64_t>(std::min(limit, Info().max_work_group_size));
  const std::lock_guard lock(mutex_);
  return functions_[program.Key()].emplace(name, std::move(function)).first->second;
}

std::unique_ptr<Queue> Driver::CreateQueue() { return std::make_unique<CommandQueue>(*this); }

std::unique_ptr<Launch> Driver::Bind(gpu::DispatchList dispatches, Queue& queue) {
  return BindDispatches(std::move(dispatches), CommandQueue::From(queue));
}

std::unique_ptr<Launch> Driver::BindTextureCopy(const Call& call, Queue& queue) {
  return CreateTextureCopy(call, CommandQueue::From(queue));
}

std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options, PlanCache plan) {
  return gpu::CreateBackend(std::make_unique<Driver>(options, std::move(plan)), options);
}

}  // namespace tensorrt::opencl
