#pragma once

#include <tensorrt/device_api.h>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/function_ref.h"
#include "gpu/opencl/driver/device.h"
#include "gpu/opencl/memory/memory_layout.h"

namespace tensorrt::opencl {

/// Creates a buffer that `HostAccess` can show to the host as cheaply as the device allows.
MemHandle CreateBuffer(const Device& device, int64_t bytes);

/// Hands one buffer back and forth between the host and the device. Thread-safe.
///
/// A buffer starts hidden from the host, and handing it over costs nothing. Once it is shown, the
/// host owns it except while someone has acquired it. On unified memory the host's side is a
/// mapping of the buffer; elsewhere it is a mirror in pinned memory.
class HostAccess {
 public:
  HostAccess(Device& device, cl_mem buffer, int64_t capacity)
      : device_(device), buffer_(buffer), capacity_(capacity) {}

  /// Unless `IsPlain`, waits for the hand-overs that are still queued.
  ~HostAccess();

  /// Returns the host's pointer. The first call waits for the work that uses the buffer.
  void* Show();

  /// For the buffer's next owner, once all work has ended. A mirror is kept, being costly to make.
  void Hide();

  /// Whether the buffer is all there is, with no mapping or mirror.
  bool IsPlain() const { return mapping_ == nullptr && !mirror_; }
  int64_t MirrorBytes();

  void Acquire(ByteRange range, Access access, const std::shared_ptr<Stream>& stream);
  void Release(ByteRange range, Access access, const std::shared_ptr<Stream>& stream);

  /// If the host owns the buffer, calls `use` with the host's pointer and returns true.
  bool TryOnHost(FunctionRef<void(std::byte*)> use);

 private:
  enum class Mode { kHidden, kMapped, kMirrored };

  struct Hold {
    ByteRange range;
    Access access;
    const Stream* stream;
    std::thread::id thread;
  };

  /// Work on the buffer that may not have ended.
  struct Work {
    std::weak_ptr<Stream> stream;
    uint64_t ticket;
  };

  bool TryMapInPlace();
  void FillMirror();
  void Map(Stream& stream, cl_bool blocking);
  void Unmap(Stream& stream);
  void MapAgain(Stream& stream);

  /// Visits the parts of `range` outside the holds from number `first` on, or outside only those
  /// that write.
  void ForEachGap(ByteRange range, bool writers_only, size_t first,
                  FunctionRef<void(size_t offset, size_t bytes)> visit) const;

  void NoteWork(const std::shared_ptr<Stream>& stream);
  void OrderAfterOtherStreams(Stream& stream);
  void WaitForWork();

  Device& device_;
  cl_mem buffer_;
  int64_t capacity_;

  std::mutex mutex_;
  std::condition_variable released_;
  Mode mode_ = Mode::kHidden;
  std::byte* pointer_ = nullptr;  ///< What `Show` has promised.
  void* mapping_ = nullptr;       ///< Of the buffer, as of the last command enqueued.
  MemHandle mirror_;              ///< Always mapped, and never seen by a kernel.
  std::byte* mirror_pointer_ = nullptr;
  std::vector<Hold> holds_;
  std::vector<Work> work_;
};

}  // namespace tensorrt::opencl
