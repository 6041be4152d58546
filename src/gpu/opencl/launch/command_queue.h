#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "gpu/dispatch.h"
#include "gpu/opencl/launch/driver.h"
#include "gpu/opencl/launch/fault_buffer.h"

namespace tensorrt::opencl {

class RecordedLaunches;

using gpu::Grid;

/// The kernel objects of one function that no launch is using. Creating one is slow on some
/// drivers, and the VM makes new launches at every shape.
struct KernelPool {
  const Function& function;
  std::vector<KernelHandle> idle{};
  size_t created = 0;

  KernelHandle Take();
};

/// The backend's `Queue`. It serves one thread at a time.
class CommandQueue final : public Queue {
 public:
  explicit CommandQueue(Driver& driver);

  /// For the queue that `Kernel::Specialize` receives.
  static CommandQueue& From(Queue& queue) { return static_cast<CommandQueue&>(queue); }

  StreamHandle Stream() const override { return Current().Id(); }
  bool IsSharedWithApp() const override;
  void Finish() override;
  double Time(FunctionRef<void()> launches) override;
  std::unique_ptr<Recording> Record(FunctionRef<void()> launches) override;

  Driver& GetDriver() const { return driver_; }
  KernelPool& PoolOf(const gpu::Function& function);
  void Enqueue(cl_kernel kernel, const Grid& grid);

  /// During `Record`, what launches must be added to instead. Otherwise null.
  RecordedLaunches* Recorded() const { return recorded_; }

  /// Where kernels report an index out of range, in indices.cl, or an overflow, in tensor.cl.
  cl_mem Faults();
  gpu::FaultNames& Names() { return names_; }

  cl_mem ArrivalCounts();

  /// Makes the next `Finish` look into the fault buffer. Other runs do not pay for the read.
  void ExpectFaults() { expects_faults_ = true; }

 private:
  opencl::Stream& Current() const { return timed_events_ != nullptr ? *timing_stream_ : *stream_; }

  Driver& driver_;
  int flush_interval_;
  std::shared_ptr<opencl::Stream> stream_;
  std::map<const gpu::Function*, KernelPool> pools_;
  int launches_since_flush_ = 0;

  NDArray arrivals_;
  std::optional<FaultBuffer> faults_;
  gpu::FaultNames names_;
  bool expects_faults_ = false;

  // Profiling slows a queue down, so `Time` has its own.
  std::shared_ptr<opencl::Stream> timing_stream_;
  std::vector<EventHandle>* timed_events_ = nullptr;  ///< Set during `Time`.
  RecordedLaunches* recorded_ = nullptr;              ///< Set during `Record`.
};

}  // namespace tensorrt::opencl
