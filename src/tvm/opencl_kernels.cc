#include "tvm/opencl_kernels.h"

#include "base/error.h"

#ifdef TENSORRT_USE_OPENCL
#include "gpu/opencl/launch/command_queue.h"

namespace tensorrt::tvm {
namespace {

// Some drivers print a count of their warnings on the app's standard error.
constexpr char kBuildOptions[] = "-w";

void SetArgument(cl_kernel kernel, cl_uint index, OpenCLKernel::Parameter parameter,
                 const ArgumentValue& value) {
  const auto set = [&](auto narrowed) {
    TENSORRT_CL(clSetKernelArg, kernel, index, sizeof narrowed, &narrowed);
  };
  switch (parameter) {
    case OpenCLKernel::Parameter::kMemory:
      return set(value.pointer);
    case OpenCLKernel::Parameter::kInt32:
      return set(static_cast<int32_t>(value.integer));
    case OpenCLKernel::Parameter::kFloat32:
      return set(static_cast<float>(value.real));
    case OpenCLKernel::Parameter::kInt64:
    case OpenCLKernel::Parameter::kFloat64:
      return set(value);
  }
}

opencl::Grid GridOf(std::span<const OpenCLKernel::LaunchValue> launch,
                    const ArgumentValue* values) {
  opencl::Grid grid;
  for (const auto& [axis, is_group_size] : launch) {
    const auto extent = static_cast<size_t>(std::max<int64_t>(values++->integer, 1));
    if (axis < 0) continue;
    grid.rank = std::max<cl_uint>(grid.rank, axis + 1);
    grid.global[axis] *= extent;
    if (is_group_size) grid.local[axis] = extent;
  }
  return grid;
}

class BuiltKernels final : public OpenCLKernels {
 public:
  BuiltKernels(std::span<const OpenCLKernel> kernels, opencl::CommandQueue& queue)
      : kernels_(kernels), queue_(queue) {
    opencl::RequireDriver();
    opencl::ProgramCache& programs = queue.GetDriver().Programs();
    for (const OpenCLKernel& kernel : kernels) {
      programs.Request(std::string(kernel.source), kBuildOptions);
    }
    queue.GetDriver().BuildRequested();
    for (const OpenCLKernel& kernel : kernels) {
      try {
        handles_.push_back(
            programs.CreateKernel(std::string(kernel.source), kBuildOptions, kernel.name.c_str()));
      } catch (const Error&) {
        RethrowWithContext("kernel " + Quoted(kernel.name));
      }
    }
  }

  void Enqueue(size_t index, const ArgumentList& arguments) override try {
    const OpenCLKernel& kernel = kernels_[index];
    const size_t count = kernel.parameters.size();
    if (static_cast<size_t>(arguments.count) != count + kernel.launch.size()) {
      Fail(ErrorCode::kInvalidModel, "it takes {} arguments, but is given {}",
           count + kernel.launch.size(), arguments.count);
    }
    for (cl_uint i = 0; i < count; ++i) {
      SetArgument(handles_[index].get(), i, kernel.parameters[i], arguments.values[i]);
    }
    queue_.Enqueue(handles_[index].get(), GridOf(kernel.launch, arguments.values + count));
  } catch (const Error&) {
    RethrowWithContext("kernel " + Quoted(kernels_[index].name));
  }

 private:
  std::span<const OpenCLKernel> kernels_;
  opencl::CommandQueue& queue_;
  std::vector<opencl::KernelHandle> handles_;
};

}  // namespace

std::unique_ptr<OpenCLKernels> BuildOpenCLKernels(std::span<const OpenCLKernel> kernels,
                                                  Queue& queue) {
  return std::make_unique<BuiltKernels>(kernels, opencl::CommandQueue::From(queue));
}

}  // namespace tensorrt::tvm
#else
namespace tensorrt::tvm {

std::unique_ptr<OpenCLKernels> BuildOpenCLKernels(std::span<const OpenCLKernel>, Queue&) {
  Fail(ErrorCode::kUnsupported, "the library was built with USE_OPENCL off");
}

}  // namespace tensorrt::tvm
#endif
