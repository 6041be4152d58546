#include "gpu/opencl/driver/device.h"

#include "base/error.h"

namespace tensorrt::opencl {

Device::Device(int device_id, cl_device_id id, DeviceInfo info, ContextHandle context,
               QueueHandle app_queue, std::shared_ptr<SharedPrograms> programs)
    : device_id_(device_id),
      id_(id),
      info_(std::move(info)),
      context_(std::move(context)),
      runs_on_app_queue_(app_queue != nullptr),
      programs_(std::move(programs)) {
  default_stream_ = std::make_shared<Stream>(
      runs_on_app_queue_
          ? std::move(app_queue)
          : QueueHandle(TENSORRT_CL_CREATE(clCreateCommandQueue, Context(), id_, 0)));
  if (runs_on_app_queue_) default_stream_->Expose();
  streams_.push_back({default_stream_});
}

std::shared_ptr<Stream> Device::CreateStream(cl_command_queue_properties properties) {
  auto stream = std::make_shared<Stream>(
      QueueHandle(TENSORRT_CL_CREATE(clCreateCommandQueue, Context(), id_, properties)));
  ReleaseDroppedStreams();
  {
    std::lock_guard lock(mutex_);
    streams_.push_back({stream});
  }
  return {stream.get(), [this](const Stream* dropped) { Drop(dropped); }};
}

std::shared_ptr<Stream> Device::StreamForRuns() {
  return runs_on_app_queue_ ? default_stream_ : CreateStream();
}

std::shared_ptr<Stream> Device::FindStream(StreamHandle handle) {
  RequireDriver();
  if (handle == nullptr) return default_stream_;
  std::lock_guard lock(mutex_);
  for (const Entry& entry : streams_) {
    if (entry.stream->Id() == handle && !entry.dropped) return entry.stream;
  }
  Fail(ErrorCode::kInvalidArgument, "the stream does not belong to opencl:{}, or has been freed",
       device_id_);
}

std::vector<EventHandle> Device::MarkBusyStreams() {
  ReleaseDroppedStreams();
  std::vector<EventHandle> marks;
  std::lock_guard lock(mutex_);
  for (const Entry& entry : streams_) {
    if (entry.end) {
      marks.push_back(Retain(entry.end.get()));
    } else if (entry.stream->MayBeBusy()) {
      marks.push_back(entry.stream->Mark());
    }
  }
  return marks;
}

std::vector<std::shared_ptr<Stream>> Device::UnfinishedStreams() {
  std::vector<std::shared_ptr<Stream>> unfinished;
  std::lock_guard lock(mutex_);
  for (const Entry& entry : streams_) {
    if (entry.stream->HasUnfinishedUses()) unfinished.push_back(entry.stream);
  }
  return unfinished;
}

void Device::ReleaseDroppedStreams() {
  std::lock_guard lock(mutex_);
  std::erase_if(streams_, [](const Entry& entry) {
    return entry.dropped && (!entry.end || HasEnded(entry.end.get()));
  });
}

void Device::Drop(const Stream* stream) noexcept {
  if (DriverIsShutOff()) return;
  EventHandle end;
  try {
    if (stream->MayBeBusy()) end = stream->Mark();
  } catch (const std::exception&) {
    Cl().clFinish(stream->Id());
  }
  {
    std::lock_guard lock(mutex_);
    for (Entry& entry : streams_) {
      if (entry.stream.get() != stream) continue;
      entry.dropped = true;
      entry.end = std::move(end);
      break;
    }
  }
  ReleaseDroppedStreams();
}

}  // namespace tensorrt::opencl
