#pragma once

#include <tensorrt/device_api.h>

#include <atomic>
#include <map>

#include "gpu/device_info.h"
#include "gpu/webgpu/memory/memory_pool.h"
#include "gpu/webgpu/wgsl/shader.h"

namespace tensorrt::webgpu {

struct Pipeline {
  Shader shader;  ///< Without its text.
  Object handle;
};

/// One WebGPU device, with its memory and its pipelines. It lasts as long as the process.
///
/// WebGPU has one queue, so all streams are that one; they differ from the null stream only in not
/// waiting.
class Device final : public DeviceAPI {
 public:
  Device(DLDevice name, std::unique_ptr<Connection> connection);

  /// Throws, saying why, if there is none.
  static Device& Get(int id);
  /// One more device, after those of the machine.
  static Device& Add(std::unique_ptr<Connection> connection);

  DLDevice Name() const { return name_; }
  const gpu::DeviceInfo& Info() const { return info_; }
  Connection& Gpu() const { return *connection_; }
  MemoryPool& Pool() { return pool_; }
  StreamHandle Stream() { return this; }

  /// Builds it the first time, and then adds one to `built`.
  const Pipeline& PipelineFor(const ShaderRequest& request, std::atomic<int>& built);

  DeviceAttributes GetAttributes(DLDevice device) override;
  void* AllocDataSpace(DLDevice device, size_t bytes, size_t alignment,
                       DLDataType type_hint) override;
  void* AllocDataSpace(DLDevice device, int ndim, const int64_t* shape, DLDataType dtype,
                       std::string_view scope) override;
  void FreeDataSpace(DLDevice, void* data) override { pool_.Free(data); }
  void CopyDataFromTo(const DLTensor* from, DLTensor* to, StreamHandle stream) override;
  StreamHandle CreateStream(DLDevice) override { return Stream(); }
  void StreamSync(DLDevice device, StreamHandle stream) override;
  MemoryOrigin Locate(DLDevice device, void* data) override;
  DeviceMemoryStats GetMemoryStats(DLDevice) override { return pool_.Stats(); }
  void SetPoolLimit(DLDevice, uint64_t bytes) override { pool_.SetLimit(bytes); }
  void TrimPools(DLDevice) override { pool_.Trim(); }

 private:
  void* Allocate(uint64_t bytes);
  void CheckStream(StreamHandle stream);

  DLDevice name_;
  std::unique_ptr<Connection> connection_;
  gpu::DeviceInfo info_;
  MemoryPool pool_;
  std::mutex mutex_;
  std::map<std::string, Pipeline> pipelines_;
};

}  // namespace tensorrt::webgpu
