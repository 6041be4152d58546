#include "gpu/opencl/memory/device_memory.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "device/dltensor.h"
#include "gpu/opencl/memory/copy.h"
#include "gpu/opencl/memory/memory_pool.h"

namespace tensorrt::opencl {
namespace {

class OpenCLDeviceAPI final : public DeviceAPI {
 public:
  explicit OpenCLDeviceAPI(Device& device) : device_(device), pool_(device) {}

  DeviceAttributes GetAttributes(DLDevice device) override {
    RequireOwn(device);
    const DeviceInfo& info = device_.Info();
    return {.name = info.name,
            .vendor = info.vendor_name,
            .driver_version = info.driver_version,
            .is_gpu = info.is_gpu,
            .unified_memory = info.unified_memory,
            .compute_units = info.compute_units,
            .max_work_group_size = info.max_work_group_size,
            .memory_bytes = static_cast<uint64_t>(info.memory_bytes),
            .max_allocation_bytes = static_cast<uint64_t>(info.max_allocation_bytes),
            .max_texture_width = info.max_image_width,
            .max_texture_height = info.max_image_height};
  }

  // A `cl_mem` has no address to align; the driver aligns it for every OpenCL type.
  void* AllocDataSpace(DLDevice device, size_t bytes, size_t /*alignment*/,
                       DLDataType /*type_hint*/) override {
    RequireOwn(device);
    return pool_.Allocate(
        {static_cast<int64_t>(std::min<uint64_t>(bytes, std::numeric_limits<int64_t>::max()))});
  }

  void* AllocDataSpace(DLDevice device, int ndim, const int64_t* shape, DLDataType dtype,
                       std::string_view scope_name) override {
    RequireOwn(device);
    const MemoryScope scope = ParseMemoryScope(scope_name);
    const DLTensor tensor{.ndim = ndim, .dtype = dtype, .shape = const_cast<int64_t*>(shape)};
    const int64_t bytes = ByteSizeOf(tensor);
    if (!IsTexture(scope)) return pool_.Allocate({bytes});
    return pool_.Allocate(TextureLayout(TextureExtentOf(ShapeOf(tensor), scope), dtype));
  }

  void FreeDataSpace(DLDevice device, void* data) override {
    RequireOwn(device);
    pool_.Free(static_cast<cl_mem>(data));
  }

  void CopyDataFromTo(const DLTensor* from, DLTensor* to, StreamHandle handle) override {
    const int64_t bytes = CheckCopy(from, to);
    if (!IsHost(from->device)) RequireOwn(from->device);
    if (!IsHost(to->device)) RequireOwn(to->device);
    const std::shared_ptr<Stream> stream = device_.FindStream(handle);
    if (bytes == 0) return;
    if (IsHost(from->device) && IsHost(to->device)) {
      stream->Finish();
      CopyTensor(*from, *to);
    } else {
      Copy(device_, pool_, *from, *to, stream, /*wait=*/handle == nullptr);
    }
  }

  StreamHandle CreateStream(DLDevice device) override {
    RequireOwn(device);
    const std::shared_ptr<Stream> stream = device_.CreateStream();
    std::lock_guard lock(mutex_);
    app_streams_.push_back(stream);
    return stream->Expose();
  }

  void FreeStream(DLDevice device, StreamHandle handle) override {
    RequireOwn(device);
    if (handle == nullptr || DriverIsShutOff()) return;
    std::lock_guard lock(mutex_);
    if (std::erase_if(app_streams_, [&](const auto& own) { return own->Id() == handle; }) == 0) {
      Fail(ErrorCode::kInvalidArgument,
           "FreeStream: the stream was not created on {}, or has been freed already",
           DeviceName(device));
    }
  }

  void StreamSync(DLDevice device, StreamHandle handle) override {
    RequireOwn(device);
    device_.FindStream(handle)->Finish();
  }

  void* GetNativePtr(DLDevice device, void* data) override {
    RequireOwn(device);
    Allocation* allocation = pool_.Find(static_cast<cl_mem>(data));
    if (allocation == nullptr) {
      Fail(ErrorCode::kUnsupported, "GetNativePtr: a wrapped cl_mem has no host pointer");
    }
    if (allocation->layout.IsImage()) {
      Fail(ErrorCode::kUnsupported, "GetNativePtr: a texture has no host pointer");
    }
    void* pointer = allocation->host.Show();
    pool_.Recount(*allocation);
    return pointer;
  }

  MemoryOrigin Locate(DLDevice device, void* data) override {
    RequireOwn(device);
    auto* memory = static_cast<cl_mem>(data);
    return pool_.Find(memory) != nullptr ? MemoryOrigin{data} : QueryOrigin(device_, memory);
  }

  void AcquireForDevice(const DLTensor& tensor, Access access, StreamHandle handle) override {
    if (Allocation* buffer = OwnBuffer(tensor)) {
      buffer->host.Acquire(RangeOf(tensor, buffer->layout), access, device_.FindStream(handle));
    } else if (ByteSizeOf(tensor) != 0) {
      // The last chance to keep a kernel from running past the end of the app's memory.
      RangeOf(tensor, QueryLayout(device_, static_cast<cl_mem>(tensor.data)));
      CheckKernelAccess(device_, static_cast<cl_mem>(tensor.data), access);
    }
  }

  void ReleaseToHost(const DLTensor& tensor, Access access, StreamHandle handle) override {
    if (Allocation* buffer = OwnBuffer(tensor)) {
      buffer->host.Release(RangeOf(tensor, buffer->layout), access, device_.FindStream(handle));
    }
  }

  DeviceMemoryStats GetMemoryStats(DLDevice device) override {
    RequireOwn(device);
    return pool_.Stats();
  }

  void SetPoolLimit(DLDevice device, uint64_t bytes) override {
    RequireOwn(device);
    pool_.SetLimit(bytes);
  }

  void TrimPools(DLDevice device) override {
    RequireOwn(device);
    pool_.Trim();
  }

 private:
  void RequireOwn(DLDevice device) const {
    if (SameDevice(device, device_.Name())) return;
    Fail(ErrorCode::kInvalidArgument, "the DeviceAPI of {} was asked to serve {}",
         DeviceName(device_.Name()), DeviceName(device));
  }

  // Null for memory that the host can never see.
  Allocation* OwnBuffer(const DLTensor& tensor) {
    RequireOwn(tensor.device);
    Allocation* allocation = pool_.Find(static_cast<cl_mem>(tensor.data));
    return allocation != nullptr && !allocation->layout.IsImage() ? allocation : nullptr;
  }

  Device& device_;
  MemoryPool pool_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Stream>> app_streams_;
};

}  // namespace

std::unique_ptr<DeviceAPI> CreateDeviceAPI(Device& device) {
  return std::make_unique<OpenCLDeviceAPI>(device);
}

}  // namespace tensorrt::opencl
