#include "gpu/opencl/launch/fault_buffer.h"

#include <tensorrt/opencl.h>

namespace tensorrt::opencl {
namespace {

constexpr DLDataType kByte{kDLUInt, 8, 1};

// A read from the card takes a tenth as long as a small network. NVIDIA can keep a buffer in the
// host's memory instead, which costs nothing until a kernel writes to it.
MemHandle CreateOnHost(const Device& device) {
  constexpr cl_bitfield kLocationHost = 1;
  using Create =
      cl_mem(CL_API_CALL*)(cl_context, cl_mem_flags, cl_bitfield, size_t, void*, cl_int*);
  if (!device.Info().HasExtension("cl_nv_create_buffer")) return nullptr;
  const auto create = reinterpret_cast<Create>(
      Cl().clGetExtensionFunctionAddressForPlatform(device.Info().platform, "clCreateBufferNV"));
  return MemHandle(
      create(device.Context(), CL_MEM_READ_WRITE, kLocationHost, sizeof(Fault), nullptr, nullptr));
}

const Fault* AddressOf(cl_mem buffer, Stream& stream) {
  void* address = TENSORRT_CL_CREATE(clEnqueueMapBuffer, stream.Use(), buffer, CL_TRUE, CL_MAP_READ,
                                     0, sizeof(Fault), 0, nullptr, nullptr);
  TENSORRT_CL(clEnqueueUnmapMemObject, stream.Use(), buffer, address, 0, nullptr, nullptr);
  return static_cast<const Fault*>(address);
}

}  // namespace

FaultBuffer::FaultBuffer(Device& device) {
  if (const MemHandle buffer = CreateOnHost(device)) {
    array_ = WrapBuffer(buffer.get(), device.Name(), {sizeof(Fault)}, kByte);
    on_host_ = AddressOf(buffer.get(), device.DefaultStream());
  } else {
    array_ = NDArray::Empty({sizeof(Fault)}, kByte, device.Name());
  }
  const Fault none;
  array_.CopyFromBytes(&none, sizeof none);
}

Fault FaultBuffer::Take(Stream& stream) {
  Fault fault;
  if (on_host_ == nullptr) {
    // The read is the run's one wait: it leaves the stream with nothing more to wait for.
    TENSORRT_CL(clEnqueueReadBuffer, stream.Use(), Memory(), CL_TRUE, 0, sizeof fault, &fault, 0,
                nullptr, nullptr);
  }
  stream.Finish();
  if (on_host_ != nullptr) fault = *on_host_;
  if (const Fault none; fault.HasHappened()) {
    array_.CopyFromBytes(&none, sizeof none);
  }
  return fault;
}

}  // namespace tensorrt::opencl
