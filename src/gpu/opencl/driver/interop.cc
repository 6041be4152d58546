#include <tensorrt/opencl.h>

#include <utility>

#include "base/error.h"
#include "base/extents.h"
#include "device/dltensor.h"
#include "device/ndarray_access.h"
#include "gpu/opencl/driver/device_api.h"
#include "gpu/opencl/driver/registry.h"
#include "gpu/opencl/memory/memory_layout.h"

namespace tensorrt::opencl {
namespace {

Device& DeviceOf(DLDevice device) {
  if (device.device_type != kDLOpenCL) {
    Fail(ErrorCode::kInvalidArgument, "{} is not an OpenCL device", DeviceName(device));
  }
  return Device::Get(device.device_id);
}

DLTensor TensorOver(cl_mem memory, DLDevice device, Extents& shape, DLDataType dtype,
                    uint64_t byte_offset) {
  return {memory,  device,     static_cast<int>(shape.size()), dtype, shape.data(),
          nullptr, byte_offset};
}

}  // namespace

DLDevice Adopt(cl_command_queue queue) { return AdoptQueue(queue).Name(); }

NDArray WrapBuffer(cl_mem buffer, DLDevice device, std::vector<int64_t> shape, DLDataType dtype,
                   uint64_t byte_offset) {
  const MemoryLayout layout = QueryLayout(DeviceOf(device), buffer);
  if (layout.IsImage()) {
    Fail(ErrorCode::kInvalidArgument, "WrapBuffer: the cl_mem is an image; use WrapImage");
  }
  const DLTensor tensor = TensorOver(buffer, device, shape, dtype, byte_offset);
  RangeOf(tensor, layout);
  return NDArray::Wrap(tensor, Retain(buffer));
}

NDArray WrapImage(cl_mem image, DLDevice device, std::vector<int64_t> shape,
                  std::string_view scope_name) {
  const MemoryLayout layout = QueryLayout(DeviceOf(device), image);
  const MemoryScope scope = ParseMemoryScope(scope_name);
  if (!layout.IsImage() || !IsTexture(scope)) {
    Fail(ErrorCode::kInvalidArgument,
         "WrapImage needs an image and a texture scope; use WrapBuffer");
  }
  const TextureExtent extent = TextureExtentOf(shape, scope);
  if (extent != layout.extent) {
    Fail(ErrorCode::kInvalidArgument,
         "WrapImage: {} in {} takes {}x{} texels, but the image has {}x{}", ToString(shape),
         NameOf(scope), extent.width, extent.height, layout.extent.width, layout.extent.height);
  }
  return NDArrayAccess::Wrap(TensorOver(image, device, shape, DataTypeOf(layout), 0), scope,
                             Retain(image));
}

void WaitForEvent(DLDevice device, cl_event event, StreamHandle stream) {
  if (event == nullptr) Fail(ErrorCode::kInvalidArgument, "WaitForEvent: the event is null");
  DeviceOf(device).FindStream(stream)->WaitFor(event);
}

cl_event RecordEvent(DLDevice device, StreamHandle stream) {
  return DeviceOf(device).FindStream(stream)->Mark().release();
}

ScopedAcquire::ScopedAcquire(NDArray array, Access access, StreamHandle stream)
    : array_(std::move(array)), access_(access), stream_(stream) {
  if (access != Access::kRead) NDArrayAccess::RequireWritable(array_, "ScopedAcquire: the array");
  GetDeviceAPI(DeviceOf(array_.Device()).Name().device_id)
      .AcquireForDevice(array_.Tensor(), access_, stream_);
}

ScopedAcquire::~ScopedAcquire() {
  try {
    Release();
  } catch (const std::exception&) {
    // A caller who wants to know calls `Release`.
  }
}

void ScopedAcquire::Release() {
  const NDArray array = std::exchange(array_, {});
  if (!array.Defined()) return;
  GetDeviceAPI(array.Device().device_id).ReleaseToHost(array.Tensor(), access_, stream_);
}

}  // namespace tensorrt::opencl
