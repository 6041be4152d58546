#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/device_api.h>

#include <memory>
#include <mutex>
#include <vector>

#include "gpu/opencl/driver/cl_api.h"
#include "gpu/opencl/driver/device_info.h"
#include "gpu/opencl/driver/stream.h"

namespace tensorrt::opencl {

class SharedPrograms;

/// One OpenCL device with its context and streams. Thread-safe; it lasts as long as the process.
/// A `StreamHandle` is a `cl_command_queue`, and a `DLTensor::data` is a `cl_mem`.
class Device {
 public:
  /// Opens the driver and creates the context on first use. Throws, saying why, if it is missing.
  static Device& Get(int device_id);

  /// `app_queue`, if any, becomes the default stream and carries every run.
  Device(int device_id, cl_device_id id, DeviceInfo info, ContextHandle context,
         QueueHandle app_queue, std::shared_ptr<SharedPrograms> programs);

  DLDevice Name() const { return {kDLOpenCL, device_id_}; }
  cl_device_id Id() const { return id_; }
  cl_context Context() const { return context_.get(); }
  const DeviceInfo& Info() const { return info_; }

  /// Shared by all threads, for work that its caller waits for.
  Stream& DefaultStream() const { return *default_stream_; }

  /// Always a new queue. Dropping the last reference does not wait for its work.
  std::shared_ptr<Stream> CreateStream(cl_command_queue_properties properties = 0);

  /// What an executor runs on: the app's queue if there is one, otherwise a new queue.
  std::shared_ptr<Stream> StreamForRuns();

  /// Null names the default stream. Throws for a queue that is not one of this device's streams.
  std::shared_ptr<Stream> FindStream(StreamHandle handle);

  /// Events that complete after all the work that is now enqueued on any stream.
  std::vector<EventHandle> MarkBusyStreams();

  /// The streams on which the library has work that nobody has waited for.
  std::vector<std::shared_ptr<Stream>> UnfinishedStreams();

  /// Lets go of dropped streams whose work has ended.
  void ReleaseDroppedStreams();

  const std::shared_ptr<SharedPrograms>& Programs() const { return programs_; }

 private:
  struct Entry {
    std::shared_ptr<Stream> stream;
    bool dropped = false;
    EventHandle end{};  ///< A dropped stream stays until this event, or null, says that it is idle.
  };

  void Drop(const Stream* stream) noexcept;

  int device_id_;
  cl_device_id id_;
  DeviceInfo info_;
  ContextHandle context_;
  bool runs_on_app_queue_;
  std::shared_ptr<Stream> default_stream_;
  std::shared_ptr<SharedPrograms> programs_;

  std::mutex mutex_;
  std::vector<Entry> streams_;
};

}  // namespace tensorrt::opencl
