#include "gpu/opencl/launch/command_queue.h"

#include <algorithm>

#include "base/error.h"
#include "gpu/opencl/launch/recording.h"

namespace tensorrt::opencl {
namespace {

// Sets a pointer until the end of a scope.
template <typename T>
class ScopedPointer {
 public:
  ScopedPointer(T*& pointer, T* value) : pointer_(pointer) { pointer_ = value; }
  ScopedPointer(const ScopedPointer&) = delete;
  ScopedPointer& operator=(const ScopedPointer&) = delete;
  ~ScopedPointer() { pointer_ = nullptr; }

 private:
  T*& pointer_;
};

}  // namespace

KernelHandle KernelPool::Take() {
  if (idle.empty()) {
    idle.reserve(++created);  // So that giving one back cannot throw.
    return KernelHandle(TENSORRT_CL_CREATE(clCreateKernel, function.handle, function.name.c_str()));
  }
  KernelHandle kernel = std::move(idle.back());
  idle.pop_back();
  return kernel;
}

CommandQueue::CommandQueue(Driver& driver)
    : driver_(driver),
      flush_interval_(gpu::DefaultsFor(driver.Info()).flush_interval),
      stream_(driver.GetDevice().StreamForRuns()) {}

KernelPool& CommandQueue::PoolOf(const gpu::Function& function) {
  return pools_.try_emplace(&function, KernelPool{static_cast<const Function&>(function)})
      .first->second;
}

void CommandQueue::Enqueue(cl_kernel kernel, const Grid& grid) {
  const bool is_timed = timed_events_ != nullptr;
  cl_event event = nullptr;
  TENSORRT_CL(clEnqueueNDRangeKernel, Current().Use(), kernel, grid.rank, nullptr,
              grid.global.data(), grid.local.data(), 0, nullptr, is_timed ? &event : nullptr);
  if (is_timed) return timed_events_->push_back(EventHandle(event));

  if (flush_interval_ > 0 && ++launches_since_flush_ == flush_interval_) {
    launches_since_flush_ = 0;
    TENSORRT_CL(clFlush, stream_->Id());
  }
}

cl_mem CommandQueue::Faults() {
  if (!faults_) faults_.emplace(driver_.GetDevice());
  return faults_->Memory();
}

cl_mem CommandQueue::ArrivalCounts() {
  if (!arrivals_.Defined()) {
    const std::vector<cl_int> zeros(gpu::kArrivalCounts);
    const NDArray fresh =
        NDArray::Empty({gpu::kArrivalCounts}, {kDLInt, 32, 1}, driver_.GetDevice().Name());
    fresh.CopyFromBytes(zeros.data(), fresh.ByteSize());
    arrivals_ = fresh;
  }
  return static_cast<cl_mem>(arrivals_->data);
}

bool CommandQueue::IsSharedWithApp() const {
  return stream_.get() == &driver_.GetDevice().DefaultStream();
}

void CommandQueue::Finish() {
  launches_since_flush_ = 0;
  if (!std::exchange(expects_faults_, false)) return stream_->Finish();
  if (const Fault fault = faults_->Take(*stream_); fault.HasHappened()) names_.Throw(fault);
}

double CommandQueue::Time(FunctionRef<void()> launches) {
  if (!timing_stream_) timing_stream_ = driver_.GetDevice().CreateStream(CL_QUEUE_PROFILING_ENABLE);
  stream_->Finish();
  std::vector<EventHandle> events;
  try {
    const ScopedPointer timing(timed_events_, &events);
    launches();
  } catch (...) {
    Cl().clFinish(timing_stream_->Id());
    throw;
  }
  timing_stream_->Finish();
  Finish();

  cl_ulong nanoseconds = 0;
  for (const EventHandle& event : events) {
    const auto at = [&](cl_profiling_info point) {
      return TENSORRT_CL_INFO(cl_ulong, clGetEventProfilingInfo, event.get(), point);
    };
    nanoseconds += at(CL_PROFILING_COMMAND_END) - at(CL_PROFILING_COMMAND_START);
  }
  return static_cast<double>(nanoseconds) / 1000;
}

std::unique_ptr<Recording> CommandQueue::Record(FunctionRef<void()> launches) {
  auto recording = std::make_unique<RecordedLaunches>(*this);
  const ScopedPointer scope(recorded_, recording.get());
  launches();
  recording->Finalize(*stream_);
  return recording;
}

}  // namespace tensorrt::opencl
