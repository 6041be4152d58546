#include "gpu/webgpu/launch/command_queue.h"

#include <utility>

namespace tensorrt::webgpu {

// WebGPU cannot submit the same commands twice, so a replay saves only the making of them.
class CommandQueue::Commands final : public Recording {
 public:
  explicit Commands(CommandQueue& queue) : queue_(queue) {}

  void Replay() override {
    for (const auto& [command, may_fault] : list) queue_.Enqueue(command, may_fault);
  }

  std::vector<std::pair<std::shared_ptr<const Command>, bool>> list;

 private:
  CommandQueue& queue_;
};

const Region& CommandQueue::Faults() {
  if (!faults_) {
    faults_.emplace(device_, sizeof fault_);
    ClearFaults();
  }
  return faults_->region;
}

void CommandQueue::ClearFaults() {
  const gpu::Fault none;
  device_.Gpu().Write(&none, faults_->region.Pages()[0]);
}

void CommandQueue::Enqueue(const std::shared_ptr<const Command>& command, bool may_fault) {
  if (recorded_ != nullptr) return recorded_->list.push_back({command, may_fault});
  expects_faults_ |= may_fault;
  command->Enqueue(device_);
}

void CommandQueue::Finish() {
  if (std::exchange(expects_faults_, false)) {
    device_.Gpu().Read(faults_->region.Pages(), 0, std::as_writable_bytes(std::span(&fault_, 1)),
                       false);
    is_reading_faults_ = true;
  }
  device_.Gpu().Wait();
  if (!std::exchange(is_reading_faults_, false) || !fault_.HasHappened()) return;
  ClearFaults();
  names_.Throw(fault_);
}

void CommandQueue::Abandon() noexcept {
  const bool may_have_faults = expects_faults_ || is_reading_faults_;
  expects_faults_ = is_reading_faults_ = false;
  try {
    if (may_have_faults) ClearFaults();
    device_.Gpu().Wait();
  } catch (...) {
    // The caller hears of the first failure only.
  }
}

double CommandQueue::Time(FunctionRef<void()> launches) {
  const std::optional<double> time = device_.Gpu().Time(launches);
  if (!time) return Queue::Time(launches);
  Finish();
  return *time;
}

std::unique_ptr<Recording> CommandQueue::Record(FunctionRef<void()> launches) {
  auto commands = std::make_unique<Commands>(*this);
  recorded_ = commands.get();
  try {
    launches();
  } catch (...) {
    recorded_ = nullptr;
    throw;
  }
  recorded_ = nullptr;
  return commands;
}

}  // namespace tensorrt::webgpu
