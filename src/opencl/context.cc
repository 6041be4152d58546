#include "opencl/context.h"

#include "opencl/untested_paths.h"

namespace tensorrt::opencl {
namespace {

bool DividesExactly(const Device& device) {
  const auto config = TENSORRT_CL_INFO(cl_device_fp_config, clGetDeviceInfo, device.Id(),
                                       CL_DEVICE_SINGLE_FP_CONFIG);
  return (config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
}

}  // namespace

Context::Context(const ExecutorOptions& options, PlanCache plan)
    : device_(Device::Get(options.device.device_id)),
      options_(options),
      defaults_(DefaultsFor(device_.Info())),
      formats_(device_.Info(), defaults_, options),
      divides_exactly_(DividesExactly(device_)),
      programs_(device_, options.cache_dir, std::move(plan)),
      tuner_(options_, programs_.Disk()) {}

std::string Context::BuildOptions(const ProgramSource& source) const {
  // Some drivers print a count of their warnings on the app's standard error.
  std::string options =
      fmt::format("-w -DMAX_GROUP_SIZE={} -DSORT_TILE={} -DTRANSPOSE_TILE={}",
                  defaults_.max_group_size, defaults_.sort_tile, defaults_.transpose_tile);
  if (source.WantsExactDivision()) {
    options += divides_exactly_ ? " -cl-fp32-correctly-rounded-divide-sqrt" : " -DREFINE_DIVISION";
  }
  if (TakesUntestedPath(Info(), "cl_khr_fp16", "TENSORRT_OPENCL_NATIVE_HALF")) {
    options += " -DHAS_HALF_TYPE";
  }
  return options;
}

void Context::Request(const ProgramSource& source) const {
  RequireDriver();
  const std::lock_guard lock(mutex_);
  if (by_key_.try_emplace(source.Key()).second) {
    programs_.Request(source.Text(), BuildOptions(source));
  }
}

cl_program Context::GetProgram(const ProgramSource& source) const {
  RequireDriver();
  const std::string key = source.Key();
  {
    const std::lock_guard lock(mutex_);
    if (cl_program program = by_key_[key]) return program;
  }
  programs_.BuildRequested(options_.progress);
  cl_program program = programs_.Get(source.Text(), BuildOptions(source));
  const std::lock_guard lock(mutex_);
  return by_key_[key] = program;
}

}  // namespace tensorrt::opencl
