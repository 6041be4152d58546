#include "cli/timed_run.h"

#include <tensorrt/library_info.h>

#include <algorithm>

#include "cli/inputs.h"

namespace tensorrt::cli {

TimedRun::TimedRun(Executor& executor, std::vector<NDArray> inputs, Transfer transfer)
    : executor_(executor), inputs_(std::move(inputs)), transfer_(transfer) {
  // Where the host cannot see the device's memory, an app copies.
  const DLDeviceType type = executor.Device().device_type;
  const bool is_hidden =
      type == kDLWebGPU ||
      (type == kDLOpenCL && GetLibraryInfo().at("USE_OPENCL_ENABLE_HOST_PTR") == "OFF");
  if (transfer == Transfer::kZeroCopy && is_hidden) transfer_ = Transfer::kCopy;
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
      const NDArray result = executor_.GetOutput(i);
      if (result.Shape() != outputs_[i].Shape())
        outputs_[i] = NDArray::Empty(result.Shape(), result.DType());
      result.CopyTo(outputs_[i]);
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
    const std::vector<int64_t>& declared = executor_.Outputs()[i].shape;
    if (transfer_ == Transfer::kCopy) {
      outputs_.push_back(NDArray::Empty(result.Shape(), result.DType()));
    } else if (std::ranges::count(declared, -1) > 0) {
      // Its size may change with each run, as that of synthesised speech does.
      const auto count = static_cast<int64_t>(result.ByteSize() * 8 / result.DType().bits);
      executor_.SetOutputZeroCopy(
          i, outputs_.emplace_back(DeviceArrayLike(NDArray::Empty({2 * count}, result.DType()))));
    } else {
      executor_.SetOutputZeroCopy(i, outputs_.emplace_back(DeviceArrayLike(result)));
    }
  }
}

}  // namespace tensorrt::cli
