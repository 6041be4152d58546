#include "gpu/opencl/launch/driver.h"

#include "base/error.h"
#include "gpu/backend.h"
#include "gpu/opencl/backend.h"
#include "gpu/opencl/launch/bound_launch.h"
#include "gpu/opencl/launch/joined_programs.h"
#include "gpu/opencl/launch/program_text.h"
#include "gpu/opencl/launch/texture_copy.h"

namespace tensorrt::opencl {
namespace {

bool IsForHopper(const gpu::Program& program) { return program.Name() == "product_wgmma"; }

}  // namespace

// Programs that are stored stay apart, so that any model and any choice of variants finds them.
Driver::Driver(const ExecutorOptions& options, PlanCache plan)
    : device_(opencl::Device::Get(options.device.device_id)),
      progress_(options.progress),
      joins_programs_(Info().compute_capability > 0 && options.cache_dir.empty() &&
                      plan.kept == nullptr && (!plan.saved || plan.saved->empty())),
      programs_(device_, options.cache_dir, std::move(plan)) {}

void Driver::Request(const gpu::Program& program) {
  RequireDriver();
  const std::lock_guard lock(mutex_);
  if (!functions_.try_emplace(program.Key()).second) return;
  if (joins_programs_) return waiting_.push_back(program);
  programs_.Request(TextOf(program), BuildOptionsOf(program, Info()));
}

void Driver::JoinWaiting() {
  const std::lock_guard lock(mutex_);
  std::map<std::pair<std::string, bool>, std::vector<const gpu::Program*>> groups;
  for (const gpu::Program& program : waiting_) {
    groups[{BuildOptionsOf(program, Info()), IsForHopper(program)}].push_back(&program);
  }
  for (const auto& [kind, group] : groups) {
    std::vector<std::string> texts;
    for (const gpu::Program* program : group) texts.push_back(TextOf(*program));
    if (texts.size() == 1) {
      programs_.Request(texts[0], kind.first);
      continue;
    }
    const auto text = std::make_shared<const std::string>(JoinPrograms(texts));
    programs_.Request(*text, kind.first);
    for (size_t i = 0; i < group.size(); ++i) places_[group[i]->Key()] = {text, i};
  }
  waiting_.clear();
}

void Driver::BuildRequested() {
  JoinWaiting();
  programs_.BuildRequested(progress_);
}

Function Driver::Locate(const gpu::Program& program, std::string_view name) {
  // Apart from the braces: GCC destroys an aggregate's base twice if a later member throws.
  Function function{{program, std::string(name)}};
  function.entry = name;
  const std::string options = BuildOptionsOf(program, Info());
  std::unique_lock lock(mutex_);
  const Place place = places_[program.Key()];
  lock.unlock();
  if (place.text) {
    try {
      function.handle = programs_.Get(*place.text, options);
      function.entry = JoinedName(name, place.index);
      return function;
    } catch (const UnusableProgram&) {
      // Perhaps another program is at fault.
    }
  }
  function.handle = programs_.Get(TextOf(program), options);
  return function;
}

const Function& Driver::Find(const gpu::Program& program, std::string_view name) {
  RequireDriver();
  {
    const std::lock_guard lock(mutex_);
    const auto& built = functions_[program.Key()];
    if (const auto found = built.find(name); found != built.end()) return found->second;
  }
  BuildRequested();
  Function function = Locate(program, name);
  const KernelHandle kernel(
      TENSORRT_CL_CREATE(clCreateKernel, function.handle, function.entry.c_str()));
  const auto local_bytes = TENSORRT_CL_INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel.get(),
                                            device_.Id(), CL_KERNEL_LOCAL_MEM_SIZE);
  // Hopper's own instructions come with more local memory than the driver reports.
  if (!IsForHopper(program) && std::cmp_greater(local_bytes, Info().local_memory_bytes)) {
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
