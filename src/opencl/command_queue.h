#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/backend.h"
#include "opencl/context.h"
#include "opencl/fault_buffer.h"

namespace tensorrt::opencl {

class RecordedLaunches;

/// Work-items in all, and in one work-group.
struct Grid {
  cl_uint rank = 1;
  std::array<size_t, 3> global{1, 1, 1};
  std::array<size_t, 3> local{1, 1, 1};
};

/// The kernel objects of one function that no launch is using. Creating one is slow on some
/// drivers, and the VM makes new launches at every shape.
struct KernelPool {
  cl_program program = nullptr;
  std::string name;
  int64_t group_limit = 0;
  std::vector<KernelHandle> idle{};
  size_t created = 0;

  KernelHandle Take();
};

/// The backend's `Queue`. It serves one thread at a time.
class CommandQueue final : public Queue {
 public:
  explicit CommandQueue(const Context& context);

  /// For the queue that `Kernel::Specialize` receives.
  static CommandQueue& From(Queue& queue) { return static_cast<CommandQueue&>(queue); }

  StreamHandle Stream() const override { return Current().Id(); }
  bool IsSharedWithApp() const override;
  void Finish() override;
  double Time(FunctionRef<void()> launches) override;
  std::unique_ptr<Recording> Record(FunctionRef<void()> launches) override;

  const Context& GetContext() const { return context_; }
  KernelPool& PoolOf(cl_program program, const char* name);
  void Enqueue(cl_kernel kernel, const Grid& grid);

  /// During `Record`, what launches must be added to instead. Otherwise null.
  RecordedLaunches* Recorded() const { return recorded_; }

  /// Where kernels report an index out of range, in indices.cl, or an overflow, in tensor.cl.
  cl_mem Faults();
  /// What a kernel reports to have that node named. Never 0.
  int NumberOf(const std::string& node);

  /// That many ints, which are zero between launches.
  static constexpr int64_t kArrivalCounts = 1024;
  cl_mem ArrivalCounts();

  /// Makes the next `Finish` look into the fault buffer. Other runs do not pay for the read.
  void ExpectFaults() { expects_faults_ = true; }

 private:
  opencl::Stream& Current() const { return timed_events_ != nullptr ? *timing_stream_ : *stream_; }
  void ThrowIfFaulted();

  const Context& context_;
  std::shared_ptr<opencl::Stream> stream_;
  std::map<std::pair<cl_program, std::string>, KernelPool> pools_;
  int launches_since_flush_ = 0;

  NDArray arrivals_;
  std::optional<FaultBuffer> faults_;
  std::map<std::string, int> node_numbers_;
  bool expects_faults_ = false;

  // Profiling slows a queue down, so `Time` has its own.
  std::shared_ptr<opencl::Stream> timing_stream_;
  std::vector<EventHandle>* timed_events_ = nullptr;  ///< Set during `Time`.
  RecordedLaunches* recorded_ = nullptr;              ///< Set during `Record`.
};

}  // namespace tensorrt::opencl
