#include "gpu/opencl/launch/command_buffer.h"

namespace tensorrt::opencl {
namespace {

constexpr cl_ulong kFlagsProperty = 0x1293;
constexpr cl_ulong kSimultaneousUse = 1;  // May be enqueued again before it has ended.

template <typename Function>
bool Find(const Device& device, const char* name, Function& function) {
  function = reinterpret_cast<Function>(
      Cl().clGetExtensionFunctionAddressForPlatform(device.Info().platform, name));
  return function != nullptr;
}

}  // namespace

std::unique_ptr<CommandBuffer> CommandBuffer::Create(const Device& device, Stream& stream,
                                                     std::span<const Command> commands) {
  Functions functions{};
  if (commands.empty() || !device.Info().HasExtension("cl_khr_command_buffer") ||
      !Find(device, "clCreateCommandBufferKHR", functions.create) ||
      !Find(device, "clCommandNDRangeKernelKHR", functions.add_kernel) ||
      !Find(device, "clFinalizeCommandBufferKHR", functions.finalize) ||
      !Find(device, "clEnqueueCommandBufferKHR", functions.enqueue) ||
      !Find(device, "clReleaseCommandBufferKHR", functions.release)) {
    return nullptr;
  }
  std::unique_ptr<CommandBuffer> buffer(new CommandBuffer(functions, stream));
  cl_command_queue queue = stream.Id();
  const cl_ulong properties[] = {kFlagsProperty, kSimultaneousUse, 0};
  cl_int status = CL_SUCCESS;
  buffer->object_ = functions.create(1, &queue, properties, &status);

  // Early revisions leave open whether commands keep their order, so each waits for the last.
  cl_uint last = 0;
  for (size_t i = 0; i < commands.size() && status == CL_SUCCESS; ++i) {
    const auto& [kernel, grid] = commands[i];
    const cl_uint previous = last;
    status = functions.add_kernel(buffer->object_, nullptr, nullptr, kernel.get(), grid.rank,
                                  nullptr, grid.global.data(), grid.local.data(), i == 0 ? 0 : 1,
                                  i == 0 ? nullptr : &previous, &last, nullptr);
  }
  if (status == CL_SUCCESS) status = functions.finalize(buffer->object_);
  return status == CL_SUCCESS ? std::move(buffer) : nullptr;
}

CommandBuffer::~CommandBuffer() {
  if (object_ != nullptr && !DriverIsShutOff()) functions_.release(object_);
}

void CommandBuffer::Enqueue() {
  RequireDriver();
  cl_command_queue queue = stream_.Use();
  Check(functions_.enqueue(1, &queue, object_, 0, nullptr, nullptr), "clEnqueueCommandBufferKHR");
}

}  // namespace tensorrt::opencl
