#include "gpu/opencl/launch/bound_launch.h"

#include <algorithm>

#include "gpu/dispatch_launch.h"

#include "gpu/opencl/launch/recording.h"

namespace tensorrt::opencl {
namespace {

using gpu::Argument;

class BoundDispatch {
 public:
  BoundDispatch(gpu::Dispatch dispatch, const gpu::DispatchList& list, CommandQueue& queue)
      : dispatch_(std::move(dispatch)), queue_(queue), pool_(queue.PoolOf(dispatch_.function)) {
    for (const Argument& argument : dispatch_.arguments) {
      may_fault_ |= argument.kind == Argument::kFaults;
      if (argument.kind == Argument::kNode) node_ = queue.Names().NumberOf(list.call.node);
    }
    TakeKernel();
  }

  ~BoundDispatch() {
    if (kernel_) pool_.idle.push_back(std::move(kernel_));
  }

  void Run(const Arguments& arguments) {
    const std::optional<size_t> copied = dispatch_.copied_input;
    if (copied && arguments.inputs[*copied] == arguments.outputs[*copied]) return;
    if (!kernel_) TakeKernel();
    RecordedLaunches* recording = queue_.Recorded();
    for (Binding& binding : bindings_) {
      const auto [memory, offset] = binding.argument->In(arguments);
      if (recording != nullptr) recording->Retain(static_cast<cl_mem>(memory));
      // An equal handle proves nothing: a driver reuses the handle of released memory, and may have
      // taken the address when the argument was set.
      TENSORRT_CL(clSetKernelArg, kernel_.get(), binding.position, sizeof memory, &memory);
      if (binding.argument->is_texture || offset == binding.offset) continue;
      TENSORRT_CL(clSetKernelArg, kernel_.get(), binding.position + 1, sizeof offset, &offset);
      binding.offset = offset;
    }
    if (recording != nullptr)
      return recording->Add({std::move(kernel_), dispatch_.grid}, may_fault_);
    if (may_fault_) queue_.ExpectFaults();
    queue_.Enqueue(kernel_.get(), dispatch_.grid);
  }

 private:
  struct Binding {
    const Argument* argument;
    cl_uint position;
    uint64_t offset = UINT64_MAX;  ///< What the kernel has now.
  };

  void TakeKernel() {
    KernelHandle kernel = pool_.Take();
    bindings_.clear();
    cl_uint position = 0;
    const auto set = [&](const void* data, size_t bytes) {
      TENSORRT_CL(clSetKernelArg, kernel.get(), position++, bytes, data);
    };
    for (const Argument& argument : dispatch_.arguments) {
      if (argument.kind == Argument::kUniform) {
        set(&dispatch_.uniforms[argument.index], argument.bytes);
      } else if (argument.kind == Argument::kNode) {
        set(&node_, sizeof node_);
      } else if (argument.kind == Argument::kFaults || argument.kind == Argument::kArrivals) {
        cl_mem memory =
            argument.kind == Argument::kFaults ? queue_.Faults() : queue_.ArrivalCounts();
        set(&memory, sizeof(cl_mem));
      } else {
        bindings_.push_back({&argument, position});
        position += argument.is_texture ? 1 : 2;
      }
    }
    kernel_ = std::move(kernel);
  }

  gpu::Dispatch dispatch_;
  CommandQueue& queue_;
  KernelPool& pool_;
  KernelHandle kernel_;  ///< Null once a recording has taken it.
  std::vector<Binding> bindings_;
  cl_int node_ = 0;
  bool may_fault_ = false;
};

}  // namespace

std::unique_ptr<Launch> BindDispatches(gpu::DispatchList list, CommandQueue& queue) {
  return std::make_unique<gpu::DispatchLaunch<BoundDispatch>>(std::move(list), queue);
}

}  // namespace tensorrt::opencl
