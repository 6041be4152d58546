#include "gpu/opencl/memory/memory_layout.h"

#include <cstring>

#include <tensorrt/data_type.h>

#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::opencl {
namespace {

// The first match serves for allocating. The normalised types occur only in an app's images.
constexpr struct {
  DLDataType dtype;
  cl_channel_type channel_type;
} kChannelTypes[] = {
    {{kDLFloat, 32, 1}, CL_FLOAT},         {{kDLFloat, 16, 1}, CL_HALF_FLOAT},
    {{kDLInt, 8, 1}, CL_SIGNED_INT8},      {{kDLInt, 16, 1}, CL_SIGNED_INT16},
    {{kDLInt, 32, 1}, CL_SIGNED_INT32},    {{kDLUInt, 8, 1}, CL_UNSIGNED_INT8},
    {{kDLUInt, 16, 1}, CL_UNSIGNED_INT16}, {{kDLUInt, 32, 1}, CL_UNSIGNED_INT32},
    {{kDLInt, 8, 1}, CL_SNORM_INT8},       {{kDLInt, 16, 1}, CL_SNORM_INT16},
    {{kDLUInt, 8, 1}, CL_UNORM_INT8},      {{kDLUInt, 16, 1}, CL_UNORM_INT16},
};

cl_channel_type ChannelTypeOf(DLDataType dtype) {
  for (const auto& entry : kChannelTypes) {
    if (SameDataType(entry.dtype, dtype)) return entry.channel_type;
  }
  Fail(ErrorCode::kUnsupported,
       "a texture holds float32, float16 or integers of 8, 16 or 32 bits, but not {}",
       DataTypeName(dtype));
}

MemoryLayout ImageLayout(TextureExtent extent, cl_channel_type channel_type, int64_t texel_bytes) {
  return {CheckedMul(CheckedMul(extent.width, extent.height), texel_bytes), channel_type,
          texel_bytes, extent};
}

// Where a driver's objects begin with its table of functions, the loader jumps through that
// unchecked. Some libraries, such as TVM, put a record of their own in `DLTensor::data`.
bool IsForeignPointer(const Device& device, cl_mem memory) {
  const auto starts_like_context = [&](const void* object) {
    return std::memcmp(object, device.Context(), sizeof(void*)) == 0;
  };
  return starts_like_context(device.Id()) && !starts_like_context(memory);
}

int64_t ImageSize(cl_mem image, cl_image_info what) {
  return static_cast<int64_t>(TENSORRT_CL_INFO(size_t, clGetImageInfo, image, what));
}

}  // namespace

ByteRange RangeOf(const DLTensor& tensor, const MemoryLayout& layout) {
  const int64_t bytes = ByteSizeOf(tensor);
  if (!IsDense(tensor)) {
    Fail(ErrorCode::kUnsupported, "a tensor on an OpenCL device must be dense, without strides");
  }
  if (bytes > layout.bytes || tensor.byte_offset > static_cast<uint64_t>(layout.bytes - bytes)) {
    Fail(ErrorCode::kInvalidArgument,
         "a tensor of {} bytes at offset {} does not fit its allocation of {} bytes", bytes,
         tensor.byte_offset, layout.bytes);
  }
  const auto begin = static_cast<int64_t>(tensor.byte_offset);
  return {begin, begin + bytes};
}

DLDataType DataTypeOf(const MemoryLayout& image) {
  for (const auto& [dtype, channel_type] : kChannelTypes) {
    if (channel_type == image.channel_type) return dtype;
  }
  Fail(ErrorCode::kUnsupported, "the image's channel type {:#x} matches no dtype",
       image.channel_type);
}

MemoryLayout TextureLayout(TextureExtent extent, DLDataType dtype) {
  const cl_channel_type channel_type = ChannelTypeOf(dtype);
  return ImageLayout(extent, channel_type, 4 * SizeOf(dtype));
}

MemoryLayout QueryLayout(const Device& device, cl_mem memory) {
  if (memory == nullptr) Fail(ErrorCode::kInvalidArgument, "the tensor's cl_mem is null");
  if (IsForeignPointer(device, memory)) {
    Fail(ErrorCode::kInvalidArgument,
         "the tensor's data is no cl_mem of the driver of opencl:{}; copy it through the CPU",
         device.Name().device_id);
  }
  if (TENSORRT_CL_INFO(cl_context, clGetMemObjectInfo, memory, CL_MEM_CONTEXT) !=
      device.Context()) {
    Fail(ErrorCode::kInvalidArgument,
         "the cl_mem belongs to another context than that of opencl:{}", device.Name().device_id);
  }
  const auto type = TENSORRT_CL_INFO(cl_mem_object_type, clGetMemObjectInfo, memory, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_BUFFER) {
    return {
        static_cast<int64_t>(TENSORRT_CL_INFO(size_t, clGetMemObjectInfo, memory, CL_MEM_SIZE))};
  }
  if (type == CL_MEM_OBJECT_IMAGE2D) {
    const auto format = TENSORRT_CL_INFO(cl_image_format, clGetImageInfo, memory, CL_IMAGE_FORMAT);
    if (format.image_channel_order == CL_RGBA) {
      return ImageLayout({ImageSize(memory, CL_IMAGE_WIDTH), ImageSize(memory, CL_IMAGE_HEIGHT)},
                         format.image_channel_data_type, ImageSize(memory, CL_IMAGE_ELEMENT_SIZE));
    }
  }
  Fail(ErrorCode::kUnsupported, "the cl_mem is neither a buffer nor a 2D RGBA image");
}

MemoryOrigin QueryOrigin(const Device& device, cl_mem memory) {
  if (QueryLayout(device, memory).IsImage()) return {memory};
  const auto flags = TENSORRT_CL_INFO(cl_mem_flags, clGetMemObjectInfo, memory, CL_MEM_FLAGS);
  const bool is_write_only = (flags & CL_MEM_WRITE_ONLY) != 0;
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
    return {nullptr, TENSORRT_CL_INFO(uintptr_t, clGetMemObjectInfo, memory, CL_MEM_HOST_PTR),
            is_write_only};
  }
  auto* parent = TENSORRT_CL_INFO(cl_mem, clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
  return {parent != nullptr ? parent : memory,
          TENSORRT_CL_INFO(size_t, clGetMemObjectInfo, memory, CL_MEM_OFFSET), is_write_only};
}

void CheckKernelAccess(const Device& device, cl_mem memory, Access access) {
  const auto flags = TENSORRT_CL_INFO(cl_mem_flags, clGetMemObjectInfo, memory, CL_MEM_FLAGS);
  if (access != Access::kRead && (flags & CL_MEM_READ_ONLY) != 0) {
    Fail(ErrorCode::kInvalidArgument, "kernels cannot write a cl_mem that is CL_MEM_READ_ONLY");
  }
  if (access != Access::kWrite && (flags & CL_MEM_WRITE_ONLY) != 0) {
    Fail(ErrorCode::kInvalidArgument, "kernels cannot read a cl_mem that is CL_MEM_WRITE_ONLY");
  }
  // Such a device may work on the app's bytes where they are, and kernels load four floats at once.
  if (device.Info().unified_memory && (flags & CL_MEM_USE_HOST_PTR) != 0 &&
      TENSORRT_CL_INFO(uintptr_t, clGetMemObjectInfo, memory, CL_MEM_HOST_PTR) % 16 != 0) {
    Fail(ErrorCode::kInvalidArgument,
         "the host pointer of a cl_mem that is CL_MEM_USE_HOST_PTR must be aligned to 16 bytes");
  }
}

}  // namespace tensorrt::opencl
