#pragma once

#include <tensorrt/dlpack.h>
#include <tensorrt/export.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tensorrt {

/// An in-order queue of device work. Null is the device's default stream.
using StreamHandle = void*;

struct DeviceAttributes {
  std::string name;
  std::string vendor;
  std::string driver_version;
  bool is_gpu = false;
  bool unified_memory = false;
  int compute_units = 0;
  size_t max_work_group_size = 0;
  uint64_t memory_bytes = 0;  ///< 0 if the driver does not tell, as on WebGPU.
  uint64_t max_allocation_bytes = 0;
  int64_t max_texture_width = 0;  ///< In texels; 0 on a device without textures.
  int64_t max_texture_height = 0;
};

/// Everything that the library holds on one device, in buffers and textures alike.
struct DeviceMemoryStats {
  uint64_t live_bytes = 0;    ///< Handed out and not yet freed.
  uint64_t pooled_bytes = 0;  ///< Freed, and kept for reuse.
  uint64_t peak_bytes = 0;    ///< The highest sum of the two.
  uint64_t allocations = 0;   ///< Requests that reached the driver or the heap.
};

/// What device work does to a tensor. `kWrite` promises to overwrite all of it.
enum class Access { kRead, kWrite, kReadWrite };

/// Where a `DLTensor::data` really lies, which tells whether two tensors overlap.
struct MemoryOrigin {
  const void* allocation = nullptr;  ///< Null for the host's memory, where `offset` is an address.
  uint64_t offset = 0;
  bool is_write_only = false;  ///< For kernels.
};

/// Memory, copies and streams of one kind of device. Every method is thread-safe.
class TENSORRT_API DeviceAPI {
 public:
  /// Never null: throws, saying why, if the device is missing. Valid for the life of the process.
  static DeviceAPI* Get(DLDevice device);

  /// Adds an app's own device for allocation and copies, and returns the handle that names it. It
  /// is kept until the process ends.
  static DLDevice Register(std::shared_ptr<DeviceAPI> api, DLDeviceType type = kDLExtDev);

  virtual ~DeviceAPI();

  virtual DeviceAttributes GetAttributes(DLDevice device) = 0;

  /// Allocates a flat buffer. The result is a `DLTensor::data`: on OpenCL, a `cl_mem`.
  virtual void* AllocDataSpace(DLDevice device, size_t bytes, size_t alignment = 64,
                               DLDataType type_hint = {}) = 0;

  /// Allocates in a memory scope: "global" (or ""), "global.texture", "global.texture-weight" or
  /// "global.texture-nhwc". By default only "global" is served.
  virtual void* AllocDataSpace(DLDevice device, int ndim, const int64_t* shape, DLDataType dtype,
                               std::string_view scope = {});

  /// Does not wait: work already queued on the memory completes before the memory is reused.
  virtual void FreeDataSpace(DLDevice device, void* data) = 0;

  /// Short-lived memory. By default the same as a data space.
  virtual void* AllocWorkspace(DLDevice device, size_t bytes, DLDataType type_hint = {});
  virtual void FreeWorkspace(DLDevice device, void* data);

  /// Copies between tensors of equal byte size, each on this device or on the CPU. CPU tensors may
  /// be strided. On the null stream the copy is complete on return; on another it is queued, and
  /// host memory must stay valid until `StreamSync`.
  virtual void CopyDataFromTo(const DLTensor* from, DLTensor* to,
                              StreamHandle stream = nullptr) = 0;

  /// By default a device has only the null stream, and its work is complete when a call returns.
  virtual StreamHandle CreateStream(DLDevice device);
  virtual void FreeStream(DLDevice device, StreamHandle stream);
  virtual void StreamSync(DLDevice device, StreamHandle stream = nullptr);

  /// Makes an allocation host-visible and returns its first byte, the same for its whole life.
  /// Throws by default. `NDArray::GetNativePtr` states the contract.
  virtual void* GetNativePtr(DLDevice device, void* data);

  /// Throws if `data` is not memory of this device. By default it is a whole allocation.
  virtual MemoryOrigin Locate(DLDevice device, void* data);

  /// These bracket kernels that use `tensor`. For host-visible memory they queue the hand-over to
  /// the device and back, and otherwise do nothing. Pairs may nest. The host may use the memory
  /// again after `StreamSync`.
  virtual void AcquireForDevice(const DLTensor& tensor, Access access, StreamHandle stream);
  virtual void ReleaseToHost(const DLTensor& tensor, Access access, StreamHandle stream);

  virtual DeviceMemoryStats GetMemoryStats(DLDevice device);

  /// Caps the freed memory that is kept for reuse, and releases what exceeds the cap.
  virtual void SetPoolLimit(DLDevice device, uint64_t bytes);

  /// Releases all memory that is kept for reuse.
  virtual void TrimPools(DLDevice device);
};

/// The CPU, the OpenCL devices and then the WebGPU ones, each with GPUs first. Opens their drivers.
TENSORRT_API std::vector<DLDevice> ListDevices();

/// Why there is no OpenCL device, or an empty string if there is one.
TENSORRT_API std::string WhyOpenCLIsMissing();
TENSORRT_API std::string WhyWebGPUIsMissing();

/// "cpu", "opencl:0", "webgpu:0" and so on.
TENSORRT_API std::string DeviceName(DLDevice device);

/// The inverse of `DeviceName`; "opencl" means "opencl:0". Throws for any other text.
TENSORRT_API DLDevice ParseDevice(std::string_view name);

}  // namespace tensorrt
