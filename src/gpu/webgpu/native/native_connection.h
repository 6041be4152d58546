#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "gpu/webgpu/connection.h"
#include "gpu/webgpu/native/wgpu_api.h"

namespace tensorrt::webgpu {

/// A device of wgpu-native. It must last as long as the process.
class NativeConnection final : public Connection {
 public:
  /// Null `limits` are the defaults.
  NativeConnection(wgpu::Handle adapter, Abilities abilities,
                   std::span<const wgpu::Feature> features, const wgpu::Limits* limits);

  const Abilities& GetAbilities() const override { return abilities_; }
  Object CreateBuffer(uint64_t bytes) override;
  Object CreateUniforms(std::span<const uint32_t> words) override;
  Object CreatePipeline(const std::string& name, const std::string& wgsl,
                        const std::string& access) override;
  Object CreateBindGroup(void* pipeline, std::span<const Range> ranges) override;
  void Dispatch(void* pipeline, void* bind_group, std::array<uint32_t, 3> groups) override;
  void Copy(const Range& from, const Range& to) override;
  void Write(const void* from, const Range& to) override;
  void Read(std::span<const Range> from, size_t skipped, std::span<std::byte> to,
            bool waits) override;
  void Wait() override;
  std::optional<double> Time(FunctionRef<void()> commands) override;

  wgpu::Handle Handle() const { return device_; }

 private:
  struct Download {
    Object staging;
    uint64_t capacity = 0;
    size_t skipped = 0;
    std::span<std::byte> target{};
    std::atomic<uint32_t> status = 0;
  };

  Object Own(wgpu::Handle handle, void (*release)(wgpu::Handle), std::string_view what);
  Object NewBuffer(uint64_t bytes, uint64_t usage);
  void Check(std::string_view what);
  wgpu::Handle Encoder();
  void Submit();

  Abilities abilities_;
  bool has_timestamps_;
  wgpu::Handle device_ = nullptr;
  wgpu::Handle queue_ = nullptr;

  std::mutex loss_mutex_;
  std::string loss_;  ///< Why the device is gone.

  std::recursive_mutex wait_mutex_;  ///< Taken before the next, by whoever completes downloads.
  std::recursive_mutex mutex_;
  Object encoder_;
  Object pass_;
  int dispatches_ = 0;          ///< In the encoder.
  int batch_;                   ///< How many of them are submitted together.
  uint64_t written_bytes_ = 0;  ///< Since the last wait. The driver holds a copy of them.
  std::list<Download> downloads_;
  std::list<Download> spare_downloads_;
  std::optional<wgpu::TimestampWrites> timestamps_;  ///< During `Time`.
};

}  // namespace tensorrt::webgpu
