#pragma once

#include <memory>
#include <span>

#include "gpu/opencl/launch/command_queue.h"

namespace tensorrt::opencl {

/// A launch that owns its kernel object, and with it its arguments.
struct Command {
  KernelHandle kernel;
  Grid grid;
};

/// A `cl_khr_command_buffer` of kernel launches, which run in order.
class CommandBuffer {
 public:
  /// Null if the device lacks the extension, or refuses this stream or these commands. They must
  /// outlive the buffer, since PoCL 3.1 reads their arguments only at the replay.
  static std::unique_ptr<CommandBuffer> Create(const Device& device, Stream& stream,
                                               std::span<const Command> commands);

  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;
  ~CommandBuffer();

  void Enqueue();

 private:
  // The extension is provisional and its header changes, so the few parts in use are spelled out.
  // These signatures are the same in all of its revisions.
  using Object = void;
  struct Functions {
    Object*(CL_API_CALL* create)(cl_uint, const cl_command_queue*, const cl_ulong*, cl_int*);
    cl_int(CL_API_CALL* add_kernel)(Object*, cl_command_queue, const cl_ulong*, cl_kernel, cl_uint,
                                    const size_t*, const size_t*, const size_t*, cl_uint,
                                    const cl_uint*, cl_uint*, void*);
    cl_int(CL_API_CALL* finalize)(Object*);
    cl_int(CL_API_CALL* enqueue)(cl_uint, cl_command_queue*, Object*, cl_uint, const cl_event*,
                                 cl_event*);
    cl_int(CL_API_CALL* release)(Object*);
  };

  CommandBuffer(const Functions& functions, Stream& stream)
      : functions_(functions), stream_(stream) {}

  Functions functions_;
  Stream& stream_;
  Object* object_ = nullptr;
};

}  // namespace tensorrt::opencl
