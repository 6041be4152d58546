#include "cli/timed_run.h"

#include "cli/inputs.h"

namespace tensorrt::cli {

TimedRun::TimedRun(Executor& executor, std::vector<NDArray> inputs, Transfer transfer)
    : executor_(executor), inputs_(std::move(inputs)), transfer_(transfer) {
  // The host cannot see WebGPU's memory, so an app copies.
  if (transfer == Transfer::kZeroCopy && executor.Device().device_type == kDLWebGPU) {
    transfer_ = Transfer::kCopy;
  }
  for (int i = 0; transfer_ != Transfer::kCopy && i < std::ssize(inputs_); ++i) {
    if (!inputs_[i].Defined()) continue;
    const NDArray array = DeviceArrayLike(inputs_[i]);
    array.CopyFrom(inputs_[i]);
    executor_.SetInputZeroCopy(i, array);
  }
}

double TimedRun::operator()() {
  const bool copies = transfer_ == Transfer::kCopy;
  const double milliseconds = Milliseconds([&] {
    if (copies) SetInputs(executor_, inputs_);
    executor_.Run();
    for (int i = 0; copies && i < std::ssize(outputs_); ++i) {
      executor_.GetOutput(i).CopyTo(outputs_[i]);
    }
  });
  if (outputs_.empty()) PrepareOutputs();
  return milliseconds;
}

NDArray TimedRun::DeviceArrayLike(const NDArray& array) const {
  NDArray like = NDArray::Empty(array.Shape(), array.DType(), executor_.Device());
  // From this call on, every run hands the array from the host to the device and back.
  if (transfer_ == Transfer::kZeroCopy) like.GetNativePtr();
  return like;
}

// Only the first run reveals dynamic shapes.
void TimedRun::PrepareOutputs() {
  for (int i = 0; i < std::ssize(executor_.Outputs()); ++i) {
    const NDArray result = executor_.GetOutput(i);
    if (transfer_ == Transfer::kCopy) {
      outputs_.push_back(NDArray::Empty(result.Shape(), result.DType()));
    } else {
      executor_.SetOutputZeroCopy(i, outputs_.emplace_back(DeviceArrayLike(result)));
    }
  }
}

}  // namespace tensorrt::cli
