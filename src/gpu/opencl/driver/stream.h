#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "gpu/opencl/driver/cl_api.h"

namespace tensorrt::opencl {

/// An in-order command queue that knows whether it may have unfinished work, so that freed memory
/// waits only for the streams that could still be using it. Thread-safe.
class Stream {
 public:
  explicit Stream(QueueHandle queue) : queue_(std::move(queue)) {}

  /// The queue, for enqueueing. Ask again for each call instead of keeping the result: this is how
  /// the stream learns that it is busy.
  cl_command_queue Use() {
    uses_.fetch_add(1, std::memory_order_relaxed);
    return queue_.get();
  }

  /// The queue as an identity, for queries, and as a `StreamHandle`.
  cl_command_queue Id() const { return queue_.get(); }

  /// The queue for the app, which may enqueue on it at any time from now on.
  cl_command_queue Expose() {
    exposed_ = true;
    return queue_.get();
  }

  /// Waits for all work.
  void Finish();

  /// Stands for the work enqueued so far.
  uint64_t Ticket() { return exposed_ ? ++uses_ : uses_.load(); }

  /// Whether a `Finish` has covered that work.
  bool IsFinished(uint64_t ticket) const { return finished_uses_ >= ticket; }

  bool HasUnfinishedUses() const { return !IsFinished(uses_); }
  bool MayBeBusy() const { return exposed_ || HasUnfinishedUses(); }

  /// An event that completes after the work enqueued so far, which it sends to the device.
  EventHandle Mark() const;

  /// Makes later work wait for `event`, without blocking the host.
  void WaitFor(cl_event event);

  /// NVIDIA reads ordinary host memory when an upload is enqueued, before an earlier download has
  /// filled it. So downloads are noted, and an upload of their bytes first waits for the stream.
  void NoteDownload(const void* target, size_t bytes);
  void AwaitDownloadsInto(const void* source, size_t bytes);

 private:
  QueueHandle queue_;
  std::atomic<uint64_t> uses_ = 0;
  std::atomic<uint64_t> finished_uses_ = 0;
  std::atomic<bool> exposed_ = false;

  // The host addresses that enclose all unfinished downloads, and the ticket of the last.
  std::mutex download_mutex_;
  uintptr_t download_begin_ = 0;
  uintptr_t download_end_ = 0;
  uint64_t download_ticket_ = 0;
};

}  // namespace tensorrt::opencl
