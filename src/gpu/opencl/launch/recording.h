#pragma once

#include <memory>
#include <vector>

#include "gpu/opencl/launch/command_buffer.h"

namespace tensorrt::opencl {

/// Launches whose arguments are all set. A replay is one command buffer where the driver has them,
/// and elsewhere one call for each launch.
class RecordedLaunches final : public Recording {
 public:
  explicit RecordedLaunches(CommandQueue& queue) : queue_(queue) {}

  void Add(Command command, bool may_fault);

  /// Keeps a memory object alive, and with it its handle, for as long as this recording lives.
  void Retain(cl_mem memory);

  /// Ends the recording.
  void Finalize(Stream& stream);

  void Replay() override;

 private:
  CommandQueue& queue_;
  std::vector<MemHandle> retained_;
  std::vector<Command> commands_;
  std::unique_ptr<CommandBuffer> buffer_;
  bool may_fault_ = false;
};

}  // namespace tensorrt::opencl
