#include "gpu/opencl/driver/cl_api.h"

#include "base/error.h"

namespace tensorrt::opencl {
namespace {

// Outside the ranges that Khronos has given out.
constexpr cl_int kDriverUnavailable = -30000;

template <typename Function>
struct Unavailable;

template <typename Result, typename... Args>
struct Unavailable<Result(CL_API_CALL*)(Args...)> {
  static Result CL_API_CALL Call(Args... args) {
    (Report(args), ...);
    if constexpr (std::is_same_v<Result, cl_int>) {
      return kDriverUnavailable;
    } else {
      return nullptr;
    }
  }

  template <typename Arg>
  static void Report([[maybe_unused]] Arg arg) {
    if constexpr (std::is_same_v<Arg, cl_int*>) {
      if (arg != nullptr) *arg = kDriverUnavailable;
    }
  }
};

#define TENSORRT_CL_STUB(name) Unavailable<decltype(&::name)>::Call,
constexpr ClApi kNoDriver{TENSORRT_CL_FUNCTIONS(TENSORRT_CL_STUB)};
#undef TENSORRT_CL_STUB

std::atomic<bool> shut_off = false;

// The statuses of OpenCL 1.2, without "CL_", from -1 downwards and from -30 downwards.
constexpr std::string_view kRuntimeErrors =
    "DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE "
    "OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP "
    "IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE "
    "MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST "
    "COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED "
    "KERNEL_ARG_INFO_NOT_AVAILABLE";
constexpr std::string_view kInvalidThings =
    "VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR MEM_OBJECT "
    "IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM PROGRAM_EXECUTABLE "
    "KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS WORK_DIMENSION "
    "WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION GL_OBJECT "
    "BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY IMAGE_DESCRIPTOR COMPILER_OPTIONS "
    "LINKER_OPTIONS DEVICE_PARTITION_COUNT";

std::string_view WordAt(std::string_view words, cl_int index) {
  for (; index > 0; --index) words.remove_prefix(words.find(' ') + 1);
  return words.substr(0, words.find(' '));
}

[[noreturn]] void ThrowShutOff() {
  Fail(ErrorCode::kDevice,
       "OpenCL cannot be used in the child of a fork, or once the process has begun to exit");
}

}  // namespace

constinit std::atomic<const ClApi*> current_cl_api = &kNoDriver;

const ClApi& ReplaceClApi(const ClApi& api) { return *current_cl_api.exchange(&api); }

void ShutOffDriver() {
  shut_off = true;
  current_cl_api = &kNoDriver;
}

bool DriverIsShutOff() { return shut_off; }

void RequireDriver() {
  if (shut_off) ThrowShutOff();
}

std::string StatusName(cl_int status) {
  if (status <= CL_DEVICE_NOT_FOUND && status >= CL_KERNEL_ARG_INFO_NOT_AVAILABLE) {
    return fmt::format("CL_{}", WordAt(kRuntimeErrors, CL_DEVICE_NOT_FOUND - status));
  }
  if (status <= CL_INVALID_VALUE && status >= CL_INVALID_DEVICE_PARTITION_COUNT) {
    return fmt::format("CL_INVALID_{}", WordAt(kInvalidThings, CL_INVALID_VALUE - status));
  }
  return fmt::format("status {}", status);
}

void ThrowClError(cl_int status, const char* call) {
  if (status == kDriverUnavailable) RequireDriver();
  const bool out_of_memory =
      status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  Fail(out_of_memory ? ErrorCode::kOutOfMemory : ErrorCode::kDevice, "OpenCL: {} failed with {}",
       call, StatusName(status));
}

ContextHandle Retain(cl_context context) {
  TENSORRT_CL(clRetainContext, context);
  return ContextHandle(context);
}

QueueHandle Retain(cl_command_queue queue) {
  TENSORRT_CL(clRetainCommandQueue, queue);
  return QueueHandle(queue);
}

MemHandle Retain(cl_mem memory) {
  TENSORRT_CL(clRetainMemObject, memory);
  return MemHandle(memory);
}

EventHandle Retain(cl_event event) {
  TENSORRT_CL(clRetainEvent, event);
  return EventHandle(event);
}

bool HasEnded(cl_event event, const ClApi& cl) {
  cl_int state = CL_QUEUED;
  cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
  return state <= CL_COMPLETE;
}

}  // namespace tensorrt::opencl
