#include "gpu/opencl/launch/command_buffer.h"

#include <algorithm>
#include <string_view>
#include <vector>

namespace tensorrt::opencl {
namespace {

constexpr std::string_view kExtension = "cl_khr_command_buffer";
constexpr cl_ulong kFlagsProperty = 0x1293;
constexpr cl_ulong kSimultaneousUse = 1;  // May be enqueued again before it has ended.

// From revision 0.9.8 every buffer may be, and drivers refuse the flag that asks for it.
bool MustAskForSimultaneousUse(const Device& device) {
  constexpr cl_device_info kExtensionsWithVersion = 0x1060;
  constexpr cl_uint kRevision098 = (9 << 12) | 8;
  struct Extension {
    cl_uint revision;
    char name[64];
  };
  size_t bytes = 0;
  // Drivers older than OpenCL 3.0 do not know the question.
  if (Cl().clGetDeviceInfo(device.Id(), kExtensionsWithVersion, 0, nullptr, &bytes) != CL_SUCCESS) {
    return true;
  }
  std::vector<Extension> extensions(bytes / sizeof(Extension));
  TENSORRT_CL(clGetDeviceInfo, device.Id(), kExtensionsWithVersion, bytes, extensions.data(),
              nullptr);
  return std::ranges::none_of(extensions, [](const Extension& extension) {
    return extension.name == kExtension && extension.revision >= kRevision098;
  });
}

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
  if (commands.empty() || !device.Info().HasExtension(kExtension) ||
      !Find(device, "clCreateCommandBufferKHR", functions.create) ||
      !Find(device, "clCommandNDRangeKernelKHR", functions.add_kernel) ||
      !Find(device, "clFinalizeCommandBufferKHR", functions.finalize) ||
      !Find(device, "clEnqueueCommandBufferKHR", functions.enqueue) ||
      !Find(device, "clReleaseCommandBufferKHR", functions.release)) {
    return nullptr;
  }
  std::unique_ptr<CommandBuffer> buffer(new CommandBuffer(functions, stream));
  cl_command_queue queue = stream.Id();
  const cl_ulong properties[] = {kFlagsProperty,
                                 MustAskForSimultaneousUse(device) ? kSimultaneousUse : 0, 0};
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
