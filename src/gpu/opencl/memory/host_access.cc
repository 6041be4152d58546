#include "gpu/opencl/memory/host_access.h"

#include <algorithm>

#include "base/error.h"
#include "os/memory.h"

namespace tensorrt::opencl {
namespace {

#ifdef TENSORRT_USE_OPENCL_ENABLE_HOST_PTR
constexpr bool kHostPointersEnabled = true;
#else
constexpr bool kHostPointersEnabled = false;
#endif

constexpr cl_map_flags kReadAndWrite = CL_MAP_READ | CL_MAP_WRITE;
constexpr size_t kPageBytes = 4096;

// OpenCL promises a stable mapping only for memory that the host supplies. Phone GPUs would keep a
// second copy of such memory, and share only what they allocate themselves.
bool SharesOnlyDriverMemory(const DeviceInfo& info) {
  return info.vendor == Vendor::kAdreno || info.vendor == Vendor::kMali ||
         info.vendor == Vendor::kPowerVr;
}

MemHandle CreateOverHostMemory(const Device& device, size_t bytes) {
  // Integrated GPUs share memory that starts on a page; a CPU needs only its own alignment.
  const size_t alignment = std::max(static_cast<size_t>(device.Info().base_alignment_bytes),
                                    device.Info().is_cpu ? size_t{64} : kPageBytes);
  void* address = os::AllocateAligned(bytes, alignment);
  if (address == nullptr) {
    Fail(ErrorCode::kOutOfMemory, "the host has no {} bytes left for an OpenCL buffer", bytes);
  }
  std::unique_ptr<void, decltype(&os::FreeAligned)> memory(address, os::FreeAligned);
  MemHandle buffer(TENSORRT_CL_CREATE(clCreateBuffer, device.Context(),
                                      CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, address));
  TENSORRT_CL(
      clSetMemObjectDestructorCallback, buffer.get(),
      [](cl_mem, void* unused) { os::FreeAligned(unused); }, address);
  static_cast<void>(memory.release());
  return buffer;
}

}  // namespace

MemHandle CreateBuffer(const Device& device, int64_t bytes) {
  const auto size = static_cast<size_t>(bytes);
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  if (kHostPointersEnabled && device.Info().unified_memory) {
    if (!SharesOnlyDriverMemory(device.Info())) return CreateOverHostMemory(device, size);
    flags |= CL_MEM_ALLOC_HOST_PTR;
  }
  return MemHandle(TENSORRT_CL_CREATE(clCreateBuffer, device.Context(), flags, size, nullptr));
}

HostAccess::~HostAccess() {
  if (IsPlain()) return;
  try {
    WaitForWork();
  } catch (const std::exception&) {
    // A queue that cannot be waited for has failed, and runs nothing more.
  }
  // Nothing will reuse this memory, so the stream need not count as busy.
  cl_command_queue queue = device_.DefaultStream().Id();
  if (mapping_ != nullptr) {
    Cl().clEnqueueUnmapMemObject(queue, buffer_, mapping_, 0, nullptr, nullptr);
  }
  if (mirror_) {
    Cl().clEnqueueUnmapMemObject(queue, mirror_.get(), mirror_pointer_, 0, nullptr, nullptr);
  }
  Cl().clFlush(queue);
}

void* HostAccess::Show() {
  if (!kHostPointersEnabled) {
    Fail(ErrorCode::kUnsupported,
         "GetNativePtr: the library was built without USE_OPENCL_ENABLE_HOST_PTR");
  }
  std::unique_lock lock(mutex_);
  while (mode_ == Mode::kHidden && !holds_.empty()) {
    for (const Hold& hold : holds_) {
      if (hold.thread != std::this_thread::get_id()) continue;
      Fail(
          ErrorCode::kInvalidArgument,
          "GetNativePtr: the first call cannot be made while the array is acquired for the device");
    }
    released_.wait(lock);
  }
  if (mode_ != Mode::kHidden) return pointer_;

  WaitForWork();
  const bool in_place = device_.Info().unified_memory && !mirror_ && TryMapInPlace();
  if (!in_place) FillMirror();
  pointer_ = in_place ? static_cast<std::byte*>(mapping_) : mirror_pointer_;
  mode_ = in_place ? Mode::kMapped : Mode::kMirrored;
  device_.DefaultStream().Finish();
  return pointer_;
}

bool HostAccess::TryMapInPlace() {
  Stream& stream = device_.DefaultStream();
  Map(stream, CL_TRUE);
  if (!SharesOnlyDriverMemory(device_.Info())) return true;

  // A driver whose mappings move gets a mirror instead.
  const void* first = mapping_;
  Unmap(stream);
  Map(stream, CL_TRUE);
  if (mapping_ == first) return true;
  Unmap(stream);
  return false;
}

void HostAccess::FillMirror() {
  Stream& stream = device_.DefaultStream();
  const auto bytes = static_cast<size_t>(capacity_);
  if (!mirror_) {
    MemHandle mirror(TENSORRT_CL_CREATE(clCreateBuffer, device_.Context(),
                                        CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr));
    mirror_pointer_ = static_cast<std::byte*>(
        TENSORRT_CL_CREATE(clEnqueueMapBuffer, stream.Use(), mirror.get(), CL_TRUE, kReadAndWrite,
                           0, bytes, 0, nullptr, nullptr));
    mirror_ = std::move(mirror);
  }
  TENSORRT_CL(clEnqueueReadBuffer, stream.Use(), buffer_, CL_TRUE, 0, bytes, mirror_pointer_, 0,
              nullptr, nullptr);
}

void HostAccess::Hide() {
  std::lock_guard lock(mutex_);
  if (mapping_ != nullptr) {
    Unmap(device_.DefaultStream());
    device_.DefaultStream().Finish();
  }
  mode_ = Mode::kHidden;
  holds_.clear();
  work_.clear();
}

int64_t HostAccess::MirrorBytes() {
  std::lock_guard lock(mutex_);
  return mirror_ ? capacity_ : 0;
}

void HostAccess::Acquire(ByteRange range, Access access, const std::shared_ptr<Stream>& stream) {
  std::lock_guard lock(mutex_);
  // Once the host has lost the buffer, recording the hold must not fail.
  holds_.reserve(holds_.size() + 1);
  // The next run finds this one's work listed, and must not allocate.
  work_.reserve(holds_.size() + std::max<size_t>(work_.size(), 1) + 1);
  if (mode_ != Mode::kHidden) OrderAfterOtherStreams(*stream);
  if (mapping_ != nullptr) {
    Unmap(*stream);
  } else if (mode_ == Mode::kMirrored && access != Access::kWrite) {
    // What is held already is up to date on the device, and may be newer than the mirror.
    ForEachGap(range, /*writers_only=*/false, 0, [&](size_t offset, size_t bytes) {
      TENSORRT_CL(clEnqueueWriteBuffer, stream->Use(), buffer_, CL_FALSE, offset, bytes,
                  pointer_ + offset, 0, nullptr, nullptr);
    });
  }
  NoteWork(stream);
  holds_.push_back({range, access, stream.get(), std::this_thread::get_id()});
}

void HostAccess::Release(ByteRange range, Access access, const std::shared_ptr<Stream>& stream) {
  std::lock_guard lock(mutex_);
  const auto hold = std::find_if(holds_.begin(), holds_.end(), [&](const Hold& other) {
    return other.range == range && other.access == access && other.stream == stream.get();
  });
  if (hold == holds_.end()) return;
  holds_.erase(hold);
  released_.notify_all();

  if (mode_ == Mode::kMapped && holds_.empty()) {
    MapAgain(*stream);
  } else if (mode_ == Mode::kMirrored && access != Access::kRead) {
    OrderAfterOtherStreams(*stream);
    ForEachGap(range, /*writers_only=*/true, 0, [&](size_t offset, size_t bytes) {
      TENSORRT_CL(clEnqueueReadBuffer, stream->Use(), buffer_, CL_FALSE, offset, bytes,
                  pointer_ + offset, 0, nullptr, nullptr);
    });
  }
  NoteWork(stream);
}

bool HostAccess::TryOnHost(FunctionRef<void(std::byte*)> use) {
  std::lock_guard lock(mutex_);
  const bool host_owns = holds_.empty() && (mode_ == Mode::kMirrored ||
                                            (mode_ == Mode::kMapped && mapping_ == pointer_));
  if (!host_owns) return false;
  WaitForWork();
  use(pointer_);
  return true;
}

void HostAccess::Map(Stream& stream, cl_bool blocking) {
  if (mapping_ != nullptr) return;
  mapping_ = TENSORRT_CL_CREATE(clEnqueueMapBuffer, stream.Use(), buffer_, blocking, kReadAndWrite,
                                0, static_cast<size_t>(capacity_), 0, nullptr, nullptr);
}

void HostAccess::Unmap(Stream& stream) {
  TENSORRT_CL(clEnqueueUnmapMemObject, stream.Use(), buffer_, mapping_, 0, nullptr, nullptr);
  mapping_ = nullptr;
}

void HostAccess::MapAgain(Stream& stream) {
  try {
    OrderAfterOtherStreams(stream);
    Map(stream, CL_FALSE);
  } catch (const Error&) {
    // The app goes on using its pointer whatever happens to this run, so try the slow way too.
    WaitForWork();
    Map(stream, CL_TRUE);
    throw;
  }
  if (mapping_ != pointer_) {
    Fail(ErrorCode::kDevice, "OpenCL: {} moved a mapped buffer, so its native pointer is lost",
         device_.Info().name);
  }
}

void HostAccess::ForEachGap(ByteRange range, bool writers_only, size_t first,
                            FunctionRef<void(size_t, size_t)> visit) const {
  if (range.begin >= range.end) return;
  for (size_t i = first; i < holds_.size(); ++i) {
    const ByteRange held = holds_[i].range;
    if (writers_only && holds_[i].access == Access::kRead) continue;
    if (held.end <= range.begin || held.begin >= range.end) continue;
    ForEachGap({range.begin, held.begin}, writers_only, i + 1, visit);
    ForEachGap({held.end, range.end}, writers_only, i + 1, visit);
    return;
  }
  visit(static_cast<size_t>(range.begin), static_cast<size_t>(range.end - range.begin));
}

void HostAccess::NoteWork(const std::shared_ptr<Stream>& stream) {
  std::erase_if(work_, [&](const Work& work) {
    const std::shared_ptr<Stream> other = work.stream.lock();
    return !other || other == stream || other->IsFinished(work.ticket);
  });
  // Another thread may have finished a shared stream between our `Use` and our command.
  if (mode_ != Mode::kHidden) stream->Use();
  work_.push_back({stream, stream->Ticket()});
}

void HostAccess::OrderAfterOtherStreams(Stream& stream) {
  for (const Work& work : work_) {
    const std::shared_ptr<Stream> other = work.stream.lock();
    if (!other || other.get() == &stream || other->IsFinished(work.ticket)) continue;
    stream.WaitFor(other->Mark().get());
  }
}

void HostAccess::WaitForWork() {
  for (const Work& work : work_) {
    const std::shared_ptr<Stream> stream = work.stream.lock();
    // Not `Stream::Finish`: the stream's owner may be in the middle of enqueueing.
    if (stream && !stream->IsFinished(work.ticket)) TENSORRT_CL(clFinish, stream->Id());
  }
  work_.clear();
}

}  // namespace tensorrt::opencl
