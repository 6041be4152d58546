#pragma once

#include <dlpack/dlpack.h>

#include <tensorrt/device_api.h>

#include <cstdint>

#include "device/memory_scope.h"
#include "gpu/opencl/driver/device.h"

namespace tensorrt::opencl {

/// What a `cl_mem` holds: a buffer, or a 2D RGBA image.
struct MemoryLayout {
  int64_t bytes = 0;
  cl_channel_type channel_type = 0;  ///< 0 for a buffer.
  int64_t texel_bytes = 0;
  TextureExtent extent{};

  bool IsImage() const { return channel_type != 0; }
  bool operator==(const MemoryLayout&) const = default;
};

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const ByteRange&) const = default;
};

/// The bytes that a dense device tensor covers. Throws unless they lie within `layout`.
ByteRange RangeOf(const DLTensor& tensor, const MemoryLayout& layout);

/// The element type of an image. Throws if it has none.
DLDataType DataTypeOf(const MemoryLayout& image);

/// Throws for a dtype that textures cannot hold.
MemoryLayout TextureLayout(TextureExtent extent, DLDataType dtype);

/// Asks the driver about memory that the app created. Throws unless `device` can use it.
MemoryLayout QueryLayout(const Device& device, cl_mem memory);

/// Sees through sub-buffers, and through buffers over the host's memory. Throws like `QueryLayout`.
MemoryOrigin QueryOrigin(const Device& device, cl_mem memory);

/// Throws if OpenCL leaves undefined what a kernel does to the app's memory with this access.
void CheckKernelAccess(const Device& device, cl_mem memory, Access access);

}  // namespace tensorrt::opencl
