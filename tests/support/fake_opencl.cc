#include "support/fake_opencl.h"

#include "os/memory.h"

#ifdef TENSORRT_USE_OPENCL

#include <gtest/gtest.h>
#include <tensorrt/device_api.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "gpu/opencl/driver/registry.h"
#include "support/heap_probe.h"

namespace tensorrt::test {
namespace {

using opencl::ClApi;

struct Memory {
  int64_t bytes = 0;
  int mappings = 0;
  std::byte* shadow = nullptr;  ///< What a stale mapping shows.
};

struct State {
  FakeDevice device;
  opencl::QueueHandle fill_queue;

  std::map<std::string_view, int64_t> calls;
  int64_t bytes_written = 0;
  int64_t bytes_read = 0;
  int64_t largest_image_texels = 0;

  std::map<const void*, int> references;
  std::map<const void*, Memory> memories;
  std::map<const void*, std::map<cl_uint, const void*>> arguments;  ///< Of kernels.
  std::map<const void*, std::vector<const void*>> recorded;         ///< Of command buffers.
  std::vector<std::shared_ptr<void>> shadows;
  std::string first_source;

  int64_t calls_until_failure = 0;
  std::string failing_function;
  cl_int failure_status = CL_SUCCESS;
  std::string failed_function;
  std::vector<std::string> violations;
};

std::mutex mutex;  // Guards `state`, and is never held while the driver may block.
State state;
const ClApi* real = nullptr;
bool is_active = false;

cl_int Violation(cl_int status, std::string what) {
  const std::lock_guard lock(mutex);
  state.violations.push_back(std::move(what));
  return status;
}

template <typename Result>
Result Refuse(cl_int status, cl_int* out) {
  if (out != nullptr) *out = status;
  return nullptr;
}

// ---- What the device reports

cl_int Answer(const void* value, size_t bytes, size_t capacity, void* out, size_t* size) {
  if (size != nullptr) *size = bytes;
  if (out == nullptr) return CL_SUCCESS;
  if (capacity < bytes) return CL_INVALID_VALUE;
  std::memcpy(out, value, bytes);
  return CL_SUCCESS;
}

cl_int GetDeviceInfo(cl_device_id id, cl_device_info what, size_t capacity, void* out,
                     size_t* size) {
  const FakeDevice& fake = state.device;
  const auto value = [&](auto x) { return Answer(&x, sizeof x, capacity, out, size); };
  const auto text = [&](const std::string& x) {
    return Answer(x.c_str(), x.size() + 1, capacity, out, size);
  };
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY) return value(cl_bool{fake.unified_memory});
  if (what == CL_DEVICE_SINGLE_FP_CONFIG && fake.rough_division) {
    return value(cl_device_fp_config{CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST});
  }
  if (what == CL_DRIVER_VERSION && !fake.driver_version.empty()) return text(fake.driver_version);
  if (!fake.gpu.empty()) {
    if (what == CL_DEVICE_NAME || what == CL_DEVICE_VENDOR) return text(fake.gpu);
    if (what == CL_DEVICE_TYPE) return value(cl_device_type{CL_DEVICE_TYPE_GPU});
  }
  if (fake.nvidia_driver) {
    constexpr cl_device_info kCapabilityMajor = 0x4000, kCapabilityMinor = 0x4001;
    if (what == CL_DEVICE_EXTENSIONS) return text("cl_nv_device_attribute_query");
    if (what == kCapabilityMajor || what == kCapabilityMinor) return value(cl_uint{5});
  }
  if (fake.max_image_size) {
    if (what == CL_DEVICE_IMAGE_SUPPORT) return value(cl_bool{*fake.max_image_size != 0});
    if (what == CL_DEVICE_IMAGE2D_MAX_WIDTH || what == CL_DEVICE_IMAGE2D_MAX_HEIGHT) {
      return value(static_cast<size_t>(*fake.max_image_size));
    }
  }
  if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && fake.max_allocation_bytes) {
    return value(*fake.max_allocation_bytes);
  }
  if (what == CL_DEVICE_MAX_COMPUTE_UNITS && fake.compute_units) return value(*fake.compute_units);
  if (what == CL_DEVICE_LOCAL_MEM_SIZE && fake.local_memory_bytes) {
    return value(*fake.local_memory_bytes);
  }
  if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE && fake.max_work_group_size) {
    return value(*fake.max_work_group_size);
  }
  if (what == /*CL_DEVICE_EXTENSIONS_WITH_VERSION*/ 0x1060 && fake.refuses_simultaneous_use) {
    struct {
      cl_uint revision = (9 << 12) | 8;
      char name[64] = "cl_khr_command_buffer";
    } extension;
    return value(extension);
  }
  if (what == CL_DEVICE_EXTENSIONS && !fake.command_buffers) {
    constexpr std::string_view kHidden = "cl_khr_command_buffer";
    auto all = opencl::CheckedInfo<std::string>("clGetDeviceInfo", real->clGetDeviceInfo, id, what);
    for (size_t at = 0; (at = all.find(kHidden)) != std::string::npos;) {
      all.erase(at, kHidden.size());
    }
    return text(all);
  }
  return real->clGetDeviceInfo(id, what, capacity, out, size);
}

cl_int GetPlatformInfo(cl_platform_id id, cl_platform_info what, size_t capacity, void* out,
                       size_t* size) {
  const FakeDevice& fake = state.device;
  // A real NVIDIA card that passes for one keeps its driver, and so its tensor cores.
  const bool is_real = fake.gpu.empty() || (fake.gpu == "NVIDIA" && !fake.nvidia_driver);
  if (what != CL_PLATFORM_NAME || is_real)
    return real->clGetPlatformInfo(id, what, capacity, out, size);
  const std::string name = fake.nvidia_driver ? "NVIDIA CUDA" : fake.gpu;
  return Answer(name.c_str(), name.size() + 1, capacity, out, size);
}

size_t GroupLimit() {
  return std::min(state.device.kernel_work_group_size.value_or(SIZE_MAX),
                  state.device.max_work_group_size.value_or(SIZE_MAX));
}

cl_int GetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what,
                              size_t capacity, void* out, size_t* size) {
  const cl_int status = real->clGetKernelWorkGroupInfo(kernel, id, what, capacity, out, size);
  if (status == CL_SUCCESS && what == CL_KERNEL_WORK_GROUP_SIZE && out != nullptr) {
    *static_cast<size_t*>(out) = std::min(*static_cast<size_t*>(out), GroupLimit());
  }
  return status;
}

// ---- Memory

cl_mem Remember(cl_mem memory, size_t bytes) {
  const std::lock_guard lock(mutex);
  state.memories[memory] = {static_cast<int64_t>(bytes)};
  return memory;
}

cl_mem CreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                    cl_int* status) {
  if (std::cmp_greater(bytes, state.device.max_allocation_bytes.value_or(INT64_MAX))) {
    return Refuse<cl_mem>(Violation(CL_INVALID_BUFFER_SIZE, "a buffer is too large"), status);
  }
  cl_mem buffer = real->clCreateBuffer(context, flags, bytes, host, status);
  if (buffer == nullptr) return nullptr;
  if (state.device.fill_with_nan && (flags & CL_MEM_COPY_HOST_PTR) == 0) {
    const std::vector<uint8_t> ones(bytes, 0xFF);
    real->clEnqueueWriteBuffer(state.fill_queue.get(), buffer, CL_TRUE, 0, bytes, ones.data(), 0,
                               nullptr, nullptr);
    real->clFinish(state.fill_queue.get());
  }
  return Remember(buffer, bytes);
}

size_t TexelBytes(cl_mem image) {
  size_t bytes = 0;
  real->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof bytes, &bytes, nullptr);
  return bytes;
}

cl_mem CreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                   const cl_image_desc* description, void* host, cl_int* status) {
  const size_t origin[3] = {0, 0, 0};
  const size_t region[3] = {description->image_width, description->image_height, 1};
  if (std::cmp_greater(std::max(region[0], region[1]),
                       state.device.max_image_size.value_or(INT64_MAX))) {
    return Refuse<cl_mem>(Violation(CL_INVALID_IMAGE_SIZE, "an image is too large"), status);
  }
  cl_mem image = real->clCreateImage(context, flags, format, description, host, status);
  if (image == nullptr) return nullptr;
  const size_t bytes = region[0] * region[1] * TexelBytes(image);
  if (state.device.fill_with_nan && host == nullptr) {
    const std::vector<uint8_t> ones(bytes, 0xFF);
    real->clEnqueueWriteImage(state.fill_queue.get(), image, CL_TRUE, origin, region, 0, 0,
                              ones.data(), 0, nullptr, nullptr);
    real->clFinish(state.fill_queue.get());
  }
  Remember(image, bytes);
  const std::lock_guard lock(mutex);
  state.largest_image_texels =
      std::max(state.largest_image_texels, static_cast<int64_t>(region[0] * region[1]));
  return image;
}

bool HasShadows() { return state.device.stale_mappings || state.device.moving_mappings; }

// The library maps only whole buffers.
void* MapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                size_t offset, size_t bytes, cl_uint count, const cl_event* waits, cl_event* event,
                cl_int* status) {
  std::unique_lock lock(mutex);
  Memory& memory = state.memories[buffer];
  ++memory.mappings;
  if (HasShadows() && (memory.shadow == nullptr || state.device.moving_mappings)) {
    state.shadows.emplace_back(os::AllocateAligned(bytes, 64), os::FreeAligned);
    memory.shadow = static_cast<std::byte*>(state.shadows.back().get());
  }
  std::byte* shadow = memory.shadow;
  lock.unlock();
  if (shadow == nullptr) {
    return real->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, count, waits,
                                    event, status);
  }
  *status = real->clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, shadow, count, waits,
                                      event);
  return shadow;
}

cl_int Unmap(cl_command_queue queue, cl_mem buffer, void* pointer, cl_uint count,
             const cl_event* waits, cl_event* event) {
  std::unique_lock lock(mutex);
  const auto found = state.memories.find(buffer);
  Memory memory;
  if (found != state.memories.end()) {
    memory = found->second;
    if (found->second.mappings-- == 0) state.violations.emplace_back("an unmap without a map");
  }
  lock.unlock();
  if (memory.shadow == nullptr) {
    return real->clEnqueueUnmapMemObject(queue, buffer, pointer, count, waits, event);
  }
  // NVIDIA would read the shadow at once, before the map that precedes this has filled it.
  real->clFinish(queue);
  return real->clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, static_cast<size_t>(memory.bytes),
                                    pointer, count, waits, event);
}

// ---- Kernels

cl_program CreateProgram(cl_context context, cl_uint, const char** sources, const size_t* lengths,
                         cl_int* status) {
  std::string source = lengths != nullptr ? std::string(*sources, *lengths) : *sources;
  const std::lock_guard lock(mutex);
  if (state.first_source.empty()) state.first_source = source;
  if (state.device.refuses_first_program && source == state.first_source) source += "\n#error\n";
  constexpr std::string_view kDivision = "dividend / divisor";
  if (const size_t at = source.find(kDivision); at != source.npos && state.device.rough_division) {
    source.replace(at, kDivision.size(), "nextafter(dividend / divisor, 0.0f)");
  }
  const char* text = source.c_str();
  return real->clCreateProgramWithSource(context, 1, &text, nullptr, status);
}

cl_int RequireUnmapped(const std::vector<const void*>& memories, std::string_view user) {
  std::unique_lock lock(mutex);
  const bool any_mapped = std::any_of(memories.begin(), memories.end(), [](const void* memory) {
    const auto found = state.memories.find(memory);
    return found != state.memories.end() && found->second.mappings > 0;
  });
  lock.unlock();
  if (!any_mapped) return CL_SUCCESS;
  return Violation(CL_INVALID_OPERATION, std::string(user) + " used mapped memory");
}

cl_int SetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  const void* memory = nullptr;
  if (value != nullptr && bytes == sizeof memory) std::memcpy(&memory, value, bytes);
  {
    const std::lock_guard lock(mutex);
    state.arguments[kernel][index] = memory;
  }
  return real->clSetKernelArg(kernel, index, bytes, value);
}

std::vector<const void*> ArgumentsOf(cl_kernel kernel) {
  const std::lock_guard lock(mutex);
  std::vector<const void*> memories;
  for (const auto& [index, memory] : state.arguments[kernel]) memories.push_back(memory);
  return memories;
}

cl_int RequireSmallGroup(cl_kernel kernel, cl_uint rank, const size_t* local) {
  if (const std::optional<int64_t> limit = state.device.local_memory_bytes) {
    cl_ulong bytes = 0;
    real->clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes,
                                   nullptr);
    if (std::cmp_greater(bytes, *limit)) {
      return Violation(CL_OUT_OF_RESOURCES, "a kernel has too much local memory");
    }
  }
  size_t size = 1;
  for (cl_uint i = 0; local != nullptr && i < rank; ++i) size *= local[i];
  if (size <= GroupLimit()) return CL_SUCCESS;
  return Violation(CL_INVALID_WORK_GROUP_SIZE,
                   "a work-group has " + std::to_string(size) + " items");
}

cl_int EnqueueKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
                     const size_t* global, const size_t* local, cl_uint count,
                     const cl_event* waits, cl_event* event) {
  if (const cl_int status = RequireSmallGroup(kernel, rank, local)) return status;
  if (const cl_int status = RequireUnmapped(ArgumentsOf(kernel), "a kernel")) return status;
  return real->clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, count, waits,
                                      event);
}

// ---- Counting and failing every call

// Returns the status with which this call is to fail, if it is.
cl_int CountCall(std::string_view name) {
  const std::lock_guard lock(mutex);
  ++state.calls[name];
  const bool may_fail = state.failing_function.empty() ? !name.starts_with("clRelease")
                                                       : name == state.failing_function;
  if (!may_fail || state.calls_until_failure == 0 || --state.calls_until_failure != 0) {
    return CL_SUCCESS;
  }
  state.failed_function = name;
  return state.failure_status;
}

void CountCreation(const void* object) {
  const std::lock_guard lock(mutex);
  if (object != nullptr) state.references[object] = 1;
}

void CountReference(const void* object, int change) {
  const std::lock_guard lock(mutex);
  const auto found = state.references.find(object);
  if (found == state.references.end() || (found->second += change) != 0) return;
  if (state.memories[object].mappings > 0) state.violations.emplace_back("released while mapped");
  state.references.erase(found);
  state.memories.erase(object);
  state.arguments.erase(object);
  state.recorded.erase(object);
}

// What the arguments of any call say, told by their types.
struct Operands {
  const void* first_object = nullptr;
  std::vector<const void*> memories;
  cl_int* status = nullptr;
  cl_event* event = nullptr;

  template <typename T>
  void Add([[maybe_unused]] T value) {
    if constexpr (std::is_convertible_v<T, const void*>) {
      if (first_object == nullptr) first_object = value;
    }
    if constexpr (std::is_same_v<T, cl_mem>) memories.push_back(value);
    if constexpr (std::is_same_v<T, cl_int*>) status = value;
    if constexpr (std::is_same_v<T, cl_event*>) event = value;
  }
};

cl_int BeforeCall(std::string_view name, const Operands& operands) {
  if (const cl_int status = CountCall(name)) return status;
  if (name.starts_with("clRetain")) CountReference(operands.first_object, +1);
  if (name.starts_with("clRelease")) CountReference(operands.first_object, -1);
  const bool is_command = name.starts_with("clEnqueue") && name != "clEnqueueMapBuffer" &&
                          name != "clEnqueueUnmapMemObject";
  return is_command ? RequireUnmapped(operands.memories, name) : CL_SUCCESS;
}

template <typename Result, typename... Args>
Result Intercept(std::string_view name, Result (*function)(Args...), Args... args) {
  // Only the library's allocations are of interest, not the driver's or these.
  const HeapProbe::Pause pause;
  Operands operands;
  (operands.Add(args), ...);
  const cl_int refusal = BeforeCall(name, operands);
  if constexpr (std::is_same_v<Result, cl_int>) {
    // A queue whose wait fails runs nothing afterwards.
    if (refusal != CL_SUCCESS && name == "clFinish") function(args...);
    if (refusal != CL_SUCCESS) return refusal;
    const cl_int status = function(args...);
    if (status == CL_SUCCESS && operands.event != nullptr) CountCreation(*operands.event);
    return status;
  } else {
    if (refusal != CL_SUCCESS) return Refuse<Result>(refusal, operands.status);
    Result result = function(args...);
    if (name.starts_with("clCreate")) CountCreation(result);
    return result;
  }
}

void CountBytes(int64_t State::*total, size_t bytes) {
  const std::lock_guard lock(mutex);
  state.*total += static_cast<int64_t>(bytes);
}

// ---- cl_khr_command_buffer

struct {
  void* (*create)(cl_uint, const cl_command_queue*, const cl_ulong*, cl_int*);
  cl_int (*add)(void*, cl_command_queue, const cl_ulong*, cl_kernel, cl_uint, const size_t*,
                const size_t*, const size_t*, cl_uint, const cl_uint*, cl_uint*, void*);
  cl_int (*finalize)(void*);
  cl_int (*enqueue)(cl_uint, cl_command_queue*, void*, cl_uint, const cl_event*, cl_event*);
  cl_int (*release)(void*);
} recorder;

void* GetExtensionFunction(cl_platform_id platform, const char* wanted) {
  void* address = real->clGetExtensionFunctionAddressForPlatform(platform, wanted);
  const auto wrap = [&]<typename F>(std::string_view name, F& slot, std::type_identity_t<F> fake) {
    const std::lock_guard lock(mutex);
    if (address == nullptr || name != wanted) return;
    if (slot == nullptr) slot = reinterpret_cast<F>(address);
    address = reinterpret_cast<void*>(fake);
  };
  wrap("clCreateCommandBufferKHR", recorder.create,
       [](auto count, auto queues, auto properties, cl_int* status) -> void* {
         if (state.device.refuses_simultaneous_use && properties[1] != 0) {
           *status = CL_INVALID_VALUE;
           return nullptr;
         }
         const cl_ulong simultaneous[] = {properties[0], 1, 0};  // For the driver behind.
         return Intercept("clCreateCommandBufferKHR", recorder.create, count, queues,
                          state.device.refuses_simultaneous_use ? simultaneous : properties,
                          status);
       });
  wrap("clFinalizeCommandBufferKHR", recorder.finalize, [](auto... args) {
    return Intercept("clFinalizeCommandBufferKHR", recorder.finalize, args...);
  });
  wrap("clReleaseCommandBufferKHR", recorder.release, [](auto... args) {
    return Intercept("clReleaseCommandBufferKHR", recorder.release, args...);
  });
  wrap("clCommandNDRangeKernelKHR", recorder.add,
       [](void* buffer, cl_command_queue queue, const cl_ulong* properties, cl_kernel kernel,
          cl_uint rank, const size_t* offset, const size_t* global, const size_t* local,
          auto... rest) {
         const HeapProbe::Pause pause;
         if (const cl_int status = RequireSmallGroup(kernel, rank, local)) return status;
         for (const void* memory : ArgumentsOf(kernel)) {
           const std::lock_guard lock(mutex);
           state.recorded[buffer].push_back(memory);
         }
         return Intercept("clCommandNDRangeKernelKHR", recorder.add, buffer, queue, properties,
                          kernel, rank, offset, global, local, rest...);
       });
  wrap("clEnqueueCommandBufferKHR", recorder.enqueue,
       [](cl_uint count, cl_command_queue* queues, void* buffer, auto... rest) {
         const HeapProbe::Pause pause;
         std::unique_lock lock(mutex);
         const std::vector<const void*> memories = state.recorded[buffer];
         lock.unlock();
         if (const cl_int status = RequireUnmapped(memories, "a recorded kernel")) return status;
         return Intercept("clEnqueueCommandBufferKHR", recorder.enqueue, count, queues, buffer,
                          rest...);
       });
  return address;
}

// ---- The table

ClApi FakedFunctions() {
  ClApi api = *real;
  api.clGetDeviceInfo = GetDeviceInfo;
  api.clGetPlatformInfo = GetPlatformInfo;
  api.clGetKernelWorkGroupInfo = GetKernelWorkGroupInfo;
  api.clGetExtensionFunctionAddressForPlatform = GetExtensionFunction;
  api.clCreateProgramWithSource = CreateProgram;
  api.clCreateBuffer = CreateBuffer;
  api.clCreateImage = CreateImage;
  api.clEnqueueMapBuffer = MapBuffer;
  api.clEnqueueUnmapMemObject = Unmap;
  api.clSetKernelArg = SetKernelArg;
  api.clEnqueueNDRangeKernel = EnqueueKernel;
#define COUNT_IMAGE_BYTES(name, total)                                                        \
  api.name = [](cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t* origin, \
                const size_t* region, auto... rest) {                                         \
    CountBytes(&State::total, region[0] * region[1] * TexelBytes(image));                     \
    return real->name(queue, image, blocking, origin, region, rest...);                       \
  }
  api.clEnqueueWriteBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                size_t offset, size_t bytes, auto... rest) {
    CountBytes(&State::bytes_written, bytes);
    // As in `Unmap`: a shadow is ordinary memory, even where it stands in for pinned memory.
    if (HasShadows()) real->clFinish(queue);
    return real->clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, rest...);
  };
  api.clEnqueueReadBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               size_t offset, size_t bytes, auto... rest) {
    CountBytes(&State::bytes_read, bytes);
    return real->clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, rest...);
  };
  COUNT_IMAGE_BYTES(clEnqueueWriteImage, bytes_written);
  COUNT_IMAGE_BYTES(clEnqueueReadImage, bytes_read);
  return api;
}

const ClApi& FakeApi() {
  static const ClApi faked = FakedFunctions();
#define INTERCEPT(name) [](auto... args) { return Intercept(#name, faked.name, args...); },
  static const ClApi api{TENSORRT_CL_FUNCTIONS(INTERCEPT)};
  return api;
}

template <typename Part>
int64_t SumOverMemories(Part Memory::*part) {
  const std::lock_guard lock(mutex);
  int64_t sum = 0;
  for (const auto& [handle, memory] : state.memories) sum += memory.*part;
  return sum;
}

int64_t Read(int64_t State::*count) {
  const std::lock_guard lock(mutex);
  return state.*count;
}

}  // namespace

FakeOpenCL::FakeOpenCL(const FakeDevice& device) {
  if (is_active) throw std::logic_error("only one FakeOpenCL may exist at a time");
  const opencl::Device& backing = opencl::Device::Get(0);
  cl_device_id id = backing.Id();
  const opencl::ContextHandle context =
      device.own_context ? opencl::ContextHandle(TENSORRT_CL_CREATE(clCreateContext, nullptr, 1,
                                                                    &id, nullptr, nullptr))
                         : opencl::Retain(backing.Context());
  state = {device};
  state.fill_queue.reset(TENSORRT_CL_CREATE(clCreateCommandQueue, context.get(), id, 0));
  real = &opencl::Cl();
  opencl::ReplaceClApi(FakeApi());
  is_active = true;

  device_ = opencl::AddDevice(context.get(), id, nullptr).Name();
  if (device.fill_with_nan) DeviceAPI::Get(device_)->SetPoolLimit(device_, 0);
  state.references.clear();
  ResetCounts();
}

FakeOpenCL::~FakeOpenCL() {
  StopFailing();
  if (!opencl::DriverIsShutOff()) {
    DeviceAPI::Get(device_)->TrimPools(device_);
    DeviceAPI::Get(device_)->StreamSync(device_);
    opencl::ReplaceClApi(*real);
  }
  for (const std::string& violation : TakeViolations()) ADD_FAILURE() << "OpenCL: " << violation;
  state = {};
  is_active = false;
}

int64_t FakeOpenCL::Calls(std::string_view function) const {
  const std::lock_guard lock(mutex);
  const auto found = state.calls.find(function);
  return found != state.calls.end() ? found->second : 0;
}

int64_t FakeOpenCL::BytesWritten() const { return Read(&State::bytes_written); }
int64_t FakeOpenCL::BytesRead() const { return Read(&State::bytes_read); }
int64_t FakeOpenCL::LargestImageTexels() const { return Read(&State::largest_image_texels); }
int64_t FakeOpenCL::LiveMemoryBytes() const { return SumOverMemories(&Memory::bytes); }
int64_t FakeOpenCL::LiveMappings() const { return SumOverMemories(&Memory::mappings); }

void FakeOpenCL::ResetCounts() {
  const std::lock_guard lock(mutex);
  state.calls.clear();
  state.bytes_written = state.bytes_read = 0;
}

int64_t FakeOpenCL::LiveObjects() const {
  const std::lock_guard lock(mutex);
  return static_cast<int64_t>(state.references.size());
}

void FakeOpenCL::FailCall(int64_t n, std::string_view function, int status) {
  const std::lock_guard lock(mutex);
  state.calls_until_failure = n;
  state.failing_function = function;
  state.failure_status = status;
  state.failed_function.clear();
}

std::string FakeOpenCL::StopFailing() {
  const std::lock_guard lock(mutex);
  state.calls_until_failure = 0;
  return std::exchange(state.failed_function, {});
}

std::vector<std::string> FakeOpenCL::TakeViolations() {
  const std::lock_guard lock(mutex);
  return std::exchange(state.violations, {});
}

}  // namespace tensorrt::test

#endif  // TENSORRT_USE_OPENCL
