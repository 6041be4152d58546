#include "backend/packing.h"

#include "device/dltensor.h"
#include "device/host_array.h"

namespace tensorrt {

NDArray MoveTo(const NDArray& host, DLDevice device, MemoryScope scope) {
  return IsHost(device) && !IsTexture(scope) ? host : host.CopyTo(device, NameOf(scope));
}

NDArray PackOn(DLDevice device, const Packing& packing, FunctionRef<void(void*)> fill) {
  const NDArray host = HostArray(packing.shape, packing.dtype);
  fill(host.GetNativePtr());
  return MoveTo(host, device, packing.scope);
}

NDArray AllocateBytes(int64_t bytes, DLDevice device) {
  return bytes == 0 ? NDArray() : NDArray::Empty({bytes}, {kDLUInt, 8, 1}, device);
}

Buffer BufferOf(const NDArray& array) {
  if (!array.Defined() || array.ByteSize() == 0) return {};
  return {array->data, array->byte_offset};
}

}  // namespace tensorrt
