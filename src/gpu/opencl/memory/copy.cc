#include "gpu/opencl/memory/copy.h"

#include <cstring>

#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::opencl {
namespace {

/// One device side of a copy, in the terms of OpenCL's commands.
struct Place {
  cl_mem memory = nullptr;
  HostAccess* host = nullptr;  ///< Null for an image, and for the app's memory.
  MemoryLayout layout{};
  ByteRange range{};
  size_t origin[3] = {0, 0, 0};  ///< With `region`, for an image.
  size_t region[3] = {1, 1, 1};

  size_t Offset() const { return static_cast<size_t>(range.begin); }
  size_t Bytes() const { return static_cast<size_t>(range.end - range.begin); }
};

Place PlaceOf(const DLTensor& tensor, const Device& device, MemoryPool& pool) {
  Place place{static_cast<cl_mem>(tensor.data)};
  Allocation* allocation = pool.Find(place.memory);
  place.layout = allocation != nullptr ? allocation->layout : QueryLayout(device, place.memory);
  place.range = RangeOf(tensor, place.layout);
  if (place.layout.IsImage()) {
    const TextureRegion texels =
        TextureRegionOf(place.layout.extent, place.layout.texel_bytes, place.range.begin,
                        place.range.end - place.range.begin);
    place.origin[0] = static_cast<size_t>(texels.x);
    place.origin[1] = static_cast<size_t>(texels.y);
    place.region[0] = static_cast<size_t>(texels.extent.width);
    place.region[1] = static_cast<size_t>(texels.extent.height);
  } else if (allocation != nullptr) {
    place.host = &allocation->host;
  }
  return place;
}

// Enqueues `commands` while the device owns `place`.
void WithAccess(const Place& place, Access access, const std::shared_ptr<Stream>& stream,
                FunctionRef<void()> commands) {
  if (place.host == nullptr) return commands();
  place.host->Acquire(place.range, access, stream);
  try {
    commands();
  } catch (...) {
    place.host->Release(place.range, access, stream);
    // The caller takes a failed copy to be over.
    stream->Finish();
    throw;
  }
  place.host->Release(place.range, access, stream);
}

std::unique_ptr<std::byte[]> DenseMemoryUnlessDense(const DLTensor& tensor, size_t bytes) {
  return std::unique_ptr<std::byte[]>(IsDense(tensor) ? nullptr : new std::byte[bytes]);
}

void Upload(const DLTensor& from, const Place& to, const std::shared_ptr<Stream>& stream,
            bool wait) {
  const auto gathered = DenseMemoryUnlessDense(from, to.Bytes());
  if (gathered) {
    stream->Finish();  // An earlier copy may yet fill the source.
    GatherStrided(from, gathered.get());
  } else {
    stream->AwaitDownloadsInto(HostAddress(from), to.Bytes());
  }
  const std::byte* source = gathered ? gathered.get() : HostAddress(from);
  const auto write_on_host = [&](std::byte* target) {
    std::memmove(target + to.Offset(), source, to.Bytes());
  };
  if (wait && to.host != nullptr && to.host->TryOnHost(write_on_host)) return;

  const cl_bool blocking = wait || gathered ? CL_TRUE : CL_FALSE;
  WithAccess(to, Access::kWrite, stream, [&] {
    if (to.layout.IsImage()) {
      TENSORRT_CL(clEnqueueWriteImage, stream->Use(), to.memory, blocking, to.origin, to.region, 0,
                  0, source, 0, nullptr, nullptr);
    } else {
      TENSORRT_CL(clEnqueueWriteBuffer, stream->Use(), to.memory, blocking, to.Offset(), to.Bytes(),
                  source, 0, nullptr, nullptr);
    }
  });
  if (wait) stream->Finish();
}

void Download(const Place& from, const DLTensor& to, const std::shared_ptr<Stream>& stream,
              bool wait) {
  const auto dense = DenseMemoryUnlessDense(to, from.Bytes());
  std::byte* target = dense ? dense.get() : HostAddress(to);
  const auto read_on_host = [&](const std::byte* source) {
    std::memmove(target, source + from.Offset(), from.Bytes());
  };
  if (!wait || from.host == nullptr || !from.host->TryOnHost(read_on_host)) {
    const cl_bool blocking = wait || dense ? CL_TRUE : CL_FALSE;
    WithAccess(from, Access::kRead, stream, [&] {
      if (from.layout.IsImage()) {
        TENSORRT_CL(clEnqueueReadImage, stream->Use(), from.memory, blocking, from.origin,
                    from.region, 0, 0, target, 0, nullptr, nullptr);
      } else {
        TENSORRT_CL(clEnqueueReadBuffer, stream->Use(), from.memory, blocking, from.Offset(),
                    from.Bytes(), target, 0, nullptr, nullptr);
      }
    });
    if (!blocking) stream->NoteDownload(target, from.Bytes());
    if (wait) stream->Finish();
  }
  if (dense) ScatterStrided(dense.get(), to);
}

bool OneCommandCanCopy(const Place& from, const Place& to) {
  if (from.memory == to.memory && from.range.begin < to.range.end &&
      to.range.begin < from.range.end) {
    return false;
  }
  return !from.layout.IsImage() || !to.layout.IsImage() ||
         (from.layout.channel_type == to.layout.channel_type && from.region[0] == to.region[0]);
}

void EnqueueCopy(const Place& from, const Place& to, Stream& stream) {
  if (from.layout.IsImage() && to.layout.IsImage()) {
    TENSORRT_CL(clEnqueueCopyImage, stream.Use(), from.memory, to.memory, from.origin, to.origin,
                from.region, 0, nullptr, nullptr);
  } else if (from.layout.IsImage()) {
    TENSORRT_CL(clEnqueueCopyImageToBuffer, stream.Use(), from.memory, to.memory, from.origin,
                from.region, to.Offset(), 0, nullptr, nullptr);
  } else if (to.layout.IsImage()) {
    TENSORRT_CL(clEnqueueCopyBufferToImage, stream.Use(), from.memory, to.memory, from.Offset(),
                to.origin, to.region, 0, nullptr, nullptr);
  } else {
    TENSORRT_CL(clEnqueueCopyBuffer, stream.Use(), from.memory, to.memory, from.Offset(),
                to.Offset(), from.Bytes(), 0, nullptr, nullptr);
  }
}

void CopyOnDevice(const Place& from, const Place& to, MemoryPool& pool,
                  const std::shared_ptr<Stream>& stream, bool wait) {
  const auto free = [&](cl_mem memory) { pool.Free(memory); };
  const int64_t bytes = from.range.end - from.range.begin;
  const std::unique_ptr<std::remove_pointer_t<cl_mem>, decltype(free)> staging(
      OneCommandCanCopy(from, to) ? nullptr : pool.Allocate({bytes}), free);
  WithAccess(from, Access::kRead, stream, [&] {
    WithAccess(to, Access::kWrite, stream, [&] {
      if (!staging) return EnqueueCopy(from, to, *stream);
      const Place middle{.memory = staging.get(), .range = {0, bytes}};
      EnqueueCopy(from, middle, *stream);
      EnqueueCopy(middle, to, *stream);
    });
  });
  if (wait) stream->Finish();
}

}  // namespace

void Copy(Device& device, MemoryPool& pool, const DLTensor& from, const DLTensor& to,
          const std::shared_ptr<Stream>& stream, bool wait) {
  if (IsHost(from.device)) {
    Upload(from, PlaceOf(to, device, pool), stream, wait);
  } else if (IsHost(to.device)) {
    Download(PlaceOf(from, device, pool), to, stream, wait);
  } else {
    CopyOnDevice(PlaceOf(from, device, pool), PlaceOf(to, device, pool), pool, stream, wait);
  }
}

}  // namespace tensorrt::opencl
