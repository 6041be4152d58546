#include "opencl/command_queue.h"

#include <algorithm>

#include "base/error.h"
#include "opencl/recording.h"

namespace tensorrt::opencl {
namespace {

// The content of the fault buffer, as indices.cl and tensor.cl write it.
struct Fault {
  int32_t happened = 0;
  int32_t extent = 0;
  int64_t index = 0;
  int32_t overflowed_node = 0;
};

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
    return KernelHandle(TENSORRT_CL_CREATE(clCreateKernel, program, name.c_str()));
  }
  KernelHandle kernel = std::move(idle.back());
  idle.pop_back();
  return kernel;
}

CommandQueue::CommandQueue(const Context& context)
    : context_(context), stream_(context.GetDevice().StreamForRuns()) {}

KernelPool& CommandQueue::PoolOf(cl_program program, const char* name) {
  KernelPool& pool = pools_[{program, name}];
  if (pool.group_limit == 0) {
    pool.program = program;
    pool.name = name;
    KernelHandle kernel = pool.Take();
    const auto limit = TENSORRT_CL_INFO(size_t, clGetKernelWorkGroupInfo, kernel.get(),
                                        context_.GetDevice().Id(), CL_KERNEL_WORK_GROUP_SIZE);
    const auto local_bytes = TENSORRT_CL_INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel.get(),
                                              context_.GetDevice().Id(), CL_KERNEL_LOCAL_MEM_SIZE);
    if (std::cmp_greater(local_bytes, context_.Info().local_memory_bytes)) {
      pool.idle.push_back(std::move(kernel));
      throw UnusableProgram(
          fmt::format("OpenCL kernel {}: needs {} bytes of local memory, but {} has {}", name,
                      local_bytes, context_.Info().name, context_.Info().local_memory_bytes));
    }
    pool.group_limit = static_cast<int64_t>(std::min(limit, context_.Info().max_work_group_size));
    pool.idle.push_back(std::move(kernel));
  }
  return pool;
}

void CommandQueue::Enqueue(cl_kernel kernel, const Grid& grid) {
  const bool is_timed = timed_events_ != nullptr;
  cl_event event = nullptr;
  TENSORRT_CL(clEnqueueNDRangeKernel, Current().Use(), kernel, grid.rank, nullptr,
              grid.global.data(), grid.local.data(), 0, nullptr, is_timed ? &event : nullptr);
  if (is_timed) return timed_events_->push_back(EventHandle(event));

  const int interval = context_.Defaults().flush_interval;
  if (interval > 0 && ++launches_since_flush_ == interval) {
    launches_since_flush_ = 0;
    TENSORRT_CL(clFlush, stream_->Id());
  }
}

cl_mem CommandQueue::ZerosIn(NDArray& array, int64_t bytes) const {
  if (!array.Defined()) {
    const NDArray fresh = NDArray::Empty({bytes}, {kDLUInt, 8, 1}, context_.GetDevice().Name());
    fresh.CopyFromBytes(std::string(bytes, '\0').data(), bytes);
    array = fresh;
  }
  return static_cast<cl_mem>(array->data);
}

cl_mem CommandQueue::FaultBuffer() { return ZerosIn(faults_, sizeof(Fault)); }

int CommandQueue::NumberOf(const std::string& node) {
  return node_numbers_.try_emplace(node, std::ssize(node_numbers_) + 1).first->second;
}

cl_mem CommandQueue::ArrivalCounts() { return ZerosIn(arrivals_, kArrivalCounts * sizeof(cl_int)); }

bool CommandQueue::IsSharedWithApp() const {
  return stream_.get() == &context_.GetDevice().DefaultStream();
}

void CommandQueue::Finish() {
  launches_since_flush_ = 0;
  if (std::exchange(expects_faults_, false)) return ThrowIfFaulted();
  stream_->Finish();
}

void CommandQueue::ThrowIfFaulted() {
  // The read is the run's one wait: it leaves the stream with nothing more to wait for.
  Fault fault;
  TENSORRT_CL(clEnqueueReadBuffer, stream_->Use(), FaultBuffer(), CL_TRUE, 0, sizeof fault, &fault,
              0, nullptr, nullptr);
  stream_->Finish();
  if (fault.happened == 0 && fault.overflowed_node == 0) return;

  const Fault none;
  faults_.CopyFromBytes(&none, sizeof none);
  for (const auto& [name, number] : node_numbers_) {
    if (number != fault.overflowed_node) continue;
    Fail(ErrorCode::kLimitExceeded,
         "node {}: a result passes 65504, the most that fp16 holds; run this model in fp32",
         Quoted(name));
  }
  Fail(ErrorCode::kInvalidArgument, "index {} is out of range for an axis of {} elements",
       fault.index, fault.extent);
}

double CommandQueue::Time(FunctionRef<void()> launches) {
  if (!timing_stream_)
    timing_stream_ = context_.GetDevice().CreateStream(CL_QUEUE_PROFILING_ENABLE);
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
