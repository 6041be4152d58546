#pragma once

#include <tensorrt/options.h>

#include <map>
#include <mutex>
#include <unordered_map>

#include "gpu/driver.h"
#include "gpu/opencl/launch/program_cache.h"

namespace tensorrt::opencl {

struct Function : gpu::Function {
  cl_program handle = nullptr;
};

class Driver final : public gpu::Driver {
 public:
  Driver(const ExecutorOptions& options, PlanCache plan);

  DLDevice Device() const override { return device_.Name(); }
  const DeviceInfo& Info() const override { return device_.Info(); }
  const DiskCache& Disk() const override { return programs_.Disk(); }
  void Request(const gpu::Program& program) override;
  const Function& Find(const gpu::Program& program, std::string_view function) override;
  int ProgramsCompiled() const override { return programs_.ProgramsCompiled(); }
  std::unique_ptr<Queue> CreateQueue() override;
  std::unique_ptr<Launch> Bind(gpu::DispatchList dispatches, Queue& queue) override;
  std::unique_ptr<Launch> BindTextureCopy(const Call& call, Queue& queue) override;

  opencl::Device& GetDevice() const { return device_; }

  /// For kernels that come as source text.
  ProgramCache& Programs() { return programs_; }
  void BuildRequested() { programs_.BuildRequested(progress_); }

 private:
  opencl::Device& device_;
  ProgressCallback progress_;
  ProgramCache programs_;

  std::mutex mutex_;
  /// By the key of a program that has been requested, and then by name.
  std::unordered_map<std::string, std::map<std::string, Function, std::less<>>> functions_;
};

}  // namespace tensorrt::opencl
