#pragma once

#include "backend/backend.h"
#include "gpu/faults.h"
#include "gpu/webgpu/launch/shader_call.h"

namespace tensorrt::webgpu {

/// One executor's share of the device's queue, and the faults that its kernels report.
class CommandQueue final : public Queue {
 public:
  explicit CommandQueue(Device& device) : device_(device) {}

  StreamHandle Stream() const override { return device_.Stream(); }
  void Finish() override;
  void Abandon() noexcept override;
  double Time(FunctionRef<void()> launches) override;
  std::unique_ptr<Recording> Record(FunctionRef<void()> launches) override;

  Device& GetDevice() const { return device_; }
  gpu::FaultNames& Names() { return names_; }
  const Region& Faults();
  void Enqueue(const std::shared_ptr<const Command>& command, bool may_fault);

 private:
  class Commands;

  void ClearFaults();

  Device& device_;
  gpu::FaultNames names_;
  std::optional<Temporary> faults_;
  bool expects_faults_ = false;
  gpu::Fault fault_;  ///< The target of a download.
  bool is_reading_faults_ = false;
  Commands* recorded_ = nullptr;
};

}  // namespace tensorrt::webgpu
