#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

// Every OpenCL call goes through one table, so that the driver can be opened at run time, shut off
// after a fork or at exit, and wrapped by tests:
//
//   TENSORRT_CL(clFlush, queue);                                      // throws on failure
//   KernelHandle kernel(TENSORRT_CL_CREATE(clCreateKernel, program, "name"));
//   cl_int status = Cl().clFlush(queue);                              // unchecked

// clang-format off
#define TENSORRT_CL_FUNCTIONS(X)                                                                   \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                    \
  X(clGetExtensionFunctionAddressForPlatform)                                                      \
  X(clCreateContext) X(clRetainContext) X(clReleaseContext) X(clGetContextInfo)                    \
  X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue)                         \
  X(clGetCommandQueueInfo) X(clFlush) X(clFinish)                                                  \
  X(clCreateBuffer) X(clCreateSubBuffer) X(clCreateImage) X(clRetainMemObject)                     \
  X(clReleaseMemObject) X(clGetMemObjectInfo) X(clGetImageInfo) X(clGetSupportedImageFormats)      \
  X(clSetMemObjectDestructorCallback)                                                              \
  X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram)                      \
  X(clReleaseProgram) X(clGetProgramInfo) X(clGetProgramBuildInfo)                                 \
  X(clCreateKernel) X(clCreateKernelsInProgram) X(clReleaseKernel) X(clSetKernelArg)               \
  X(clGetKernelInfo) X(clGetKernelWorkGroupInfo) X(clEnqueueNDRangeKernel)                         \
  X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer)     \
  X(clEnqueueReadImage) X(clEnqueueWriteImage) X(clEnqueueCopyImage) X(clEnqueueFillImage)         \
  X(clEnqueueCopyImageToBuffer) X(clEnqueueCopyBufferToImage)                                      \
  X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)                                                 \
  X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)                                   \
  X(clWaitForEvents) X(clGetEventInfo) X(clGetEventProfilingInfo) X(clRetainEvent)                 \
  X(clReleaseEvent)
// clang-format on

namespace tensorrt::opencl {

struct ClApi {
#define TENSORRT_CL_MEMBER(name) decltype(&::name) name = nullptr;
  TENSORRT_CL_FUNCTIONS(TENSORRT_CL_MEMBER)
#undef TENSORRT_CL_MEMBER
};

extern std::atomic<const ClApi*> current_cl_api;

/// Until the driver is open, and once it is shut off, every function just returns an error.
inline const ClApi& Cl() { return *current_cl_api.load(std::memory_order_acquire); }

/// Puts `api`, which must last as long as the process, in charge. Returns the previous table.
const ClApi& ReplaceClApi(const ClApi& api);

/// Stops all calls from reaching the driver, for good. Safe in a fork handler.
void ShutOffDriver();

/// True in the child of a fork and once the process exits. Locks may then be held by threads that
/// no longer exist, so destructors take none and leave their memory to the system.
bool DriverIsShutOff();

/// Throws if the driver is shut off. Call it before taking a lock that threads share.
void RequireDriver();

/// "CL_OUT_OF_RESOURCES" and so on.
std::string StatusName(cl_int status);

[[noreturn]] void ThrowClError(cl_int status, const char* call);

inline void Check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) ThrowClError(status, call);
}

/// Calls a function whose last parameter receives its status.
template <typename Function, typename... Args>
auto CheckedCreate(const char* call, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  auto result = function(args..., &status);
  Check(status, call);
  return result;
}

#define TENSORRT_CL(name, ...) \
  ::tensorrt::opencl::Check(::tensorrt::opencl::Cl().name(__VA_ARGS__), #name)
#define TENSORRT_CL_CREATE(name, ...) \
  ::tensorrt::opencl::CheckedCreate(#name, ::tensorrt::opencl::Cl().name, __VA_ARGS__)

/// Reads a value of fixed size, or a `std::string`, from one of the clGet...Info functions.
template <typename T, typename Function, typename... Args>
T CheckedInfo(const char* call, Function function, Args... args) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    Check(function(args..., 0, nullptr, &size), call);
    value.resize(size);
    if (size != 0) Check(function(args..., size, value.data(), nullptr), call);
    value.resize(std::char_traits<char>::length(value.c_str()));
  } else {
    Check(function(args..., sizeof(T), &value, nullptr), call);
  }
  return value;
}

/// For example TENSORRT_CL_INFO(size_t, clGetImageInfo, image, CL_IMAGE_WIDTH).
#define TENSORRT_CL_INFO(type, name, ...) \
  ::tensorrt::opencl::CheckedInfo<type>(#name, ::tensorrt::opencl::Cl().name, __VA_ARGS__)

struct ClReleaser {
  void operator()(cl_context context) const { Cl().clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { Cl().clReleaseCommandQueue(queue); }
  void operator()(cl_mem memory) const { Cl().clReleaseMemObject(memory); }
  void operator()(cl_program program) const { Cl().clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { Cl().clReleaseKernel(kernel); }
  void operator()(cl_event event) const { Cl().clReleaseEvent(event); }
};

/// Owns one reference to an OpenCL object.
template <typename Object>
using Handle = std::unique_ptr<std::remove_pointer_t<Object>, ClReleaser>;

using ContextHandle = Handle<cl_context>;
using QueueHandle = Handle<cl_command_queue>;
using MemHandle = Handle<cl_mem>;
using ProgramHandle = Handle<cl_program>;
using KernelHandle = Handle<cl_kernel>;
using EventHandle = Handle<cl_event>;

/// These add a reference.
ContextHandle Retain(cl_context context);
QueueHandle Retain(cl_command_queue queue);
MemHandle Retain(cl_mem memory);
EventHandle Retain(cl_event event);

/// Whether the event's command has completed or failed. Never blocks or throws.
bool HasEnded(cl_event event, const ClApi& cl = Cl());

}  // namespace tensorrt::opencl
