#pragma once

#include <tensorrt/options.h>

#include <cstdint>
#include <memory>

#include "backend/backend.h"
#include "base/function_ref.h"

namespace tensorrt::cpu {

/// The CPU's queue. Work is done when a call returns, and the calling thread takes part in it.
/// Tasks neither throw nor use the pool themselves. Only starting the threads allocates.
class ThreadPool final : public Queue {
 public:
  /// With an `external` pool, that one runs the tasks and no threads are started.
  explicit ThreadPool(int threads, tensorrt::ParallelFor external = {});
  ~ThreadPool() override;

  static ThreadPool& Of(Queue& queue) { return static_cast<ThreadPool&>(queue); }

  int Threads() const { return threads_; }

  /// Runs `task(index, worker)` for each index in [0, count). Tasks that run at the same time have
  /// different workers, all below both `Threads()` and `count`. Each worker starts on its own
  /// contiguous share, which keeps data in one core's cache between kernels, and then helps others.
  void ParallelFor(int64_t count, FunctionRef<void(int64_t index, int worker)> task);

  /// Covers [0, count) with ranges. An item takes about as long as copying `cost` floats; work too
  /// small to repay other threads is one range, on this thread.
  void ParallelRanges(int64_t count, int64_t cost,
                      FunctionRef<void(int64_t begin, int64_t end, int worker)> task);

 private:
  class Job;
  class Helpers;

  /// Forgets helpers that exist only in the process that this one was forked from.
  void AbandonInheritedHelpers();

  int threads_;
  tensorrt::ParallelFor external_;
  std::unique_ptr<Job> job_;
  std::unique_ptr<Helpers> helpers_;
};

}  // namespace tensorrt::cpu
