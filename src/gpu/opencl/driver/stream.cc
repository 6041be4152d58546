#include "gpu/opencl/driver/stream.h"

#include <algorithm>

namespace tensorrt::opencl {

void Stream::Finish() {
  const uint64_t ticket = uses_;
  TENSORRT_CL(clFinish, Id());
  uint64_t finished = finished_uses_;
  while (finished < ticket && !finished_uses_.compare_exchange_weak(finished, ticket)) {
  }
}

EventHandle Stream::Mark() const {
  cl_event event = nullptr;
  TENSORRT_CL(clEnqueueMarkerWithWaitList, Id(), 0, nullptr, &event);
  EventHandle marker(event);
  TENSORRT_CL(clFlush, Id());
  return marker;
}

void Stream::WaitFor(cl_event event) {
  TENSORRT_CL(clEnqueueBarrierWithWaitList, Use(), 1, &event, nullptr);
}

void Stream::NoteDownload(const void* target, size_t bytes) {
  const auto begin = reinterpret_cast<uintptr_t>(target);
  const std::lock_guard lock(download_mutex_);
  const bool alone = IsFinished(download_ticket_);
  download_begin_ = alone ? begin : std::min(download_begin_, begin);
  download_end_ = alone ? begin + bytes : std::max(download_end_, begin + bytes);
  download_ticket_ = Ticket();
}

void Stream::AwaitDownloadsInto(const void* source, size_t bytes) {
  const auto begin = reinterpret_cast<uintptr_t>(source);
  std::unique_lock lock(download_mutex_);
  if (IsFinished(download_ticket_) || begin >= download_end_ || begin + bytes <= download_begin_) {
    return;
  }
  lock.unlock();
  Finish();
}

}  // namespace tensorrt::opencl
