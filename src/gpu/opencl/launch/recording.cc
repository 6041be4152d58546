#include "gpu/opencl/launch/recording.h"

#include <algorithm>

namespace tensorrt::opencl {

void RecordedLaunches::Add(Command command, bool may_fault) {
  commands_.push_back(std::move(command));
  may_fault_ |= may_fault;
}

void RecordedLaunches::Retain(cl_mem memory) {
  const auto is_same = [&](const MemHandle& known) { return known.get() == memory; };
  if (memory == nullptr || std::any_of(retained_.begin(), retained_.end(), is_same)) return;
  retained_.push_back(opencl::Retain(memory));
}

void RecordedLaunches::Finalize(Stream& stream) {
  buffer_ = CommandBuffer::Create(queue_.GetDriver().GetDevice(), stream, commands_);
}

void RecordedLaunches::Replay() {
  if (may_fault_) queue_.ExpectFaults();
  if (buffer_) return buffer_->Enqueue();
  for (const Command& command : commands_) queue_.Enqueue(command.kernel.get(), command.grid);
}

}  // namespace tensorrt::opencl
