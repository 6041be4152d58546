#include "gpu/opencl/driver/registry.h"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "gpu/opencl/driver/device_api.h"
#include "gpu/opencl/driver/discovery.h"
#include "gpu/opencl/driver/loader.h"
#include "gpu/opencl/launch/program_cache.h"
#include "gpu/opencl/memory/device_memory.h"
#include "os/library.h"
#include "os/process.h"

namespace tensorrt::opencl {
namespace {

// Nothing here is ever destroyed, so that globals and thread-locals may hold arrays and executors.
// Open devices form a list that only grows and is read without a lock, even after a fork.
struct OpenDevice {
  std::unique_ptr<Device> device;
  std::unique_ptr<DeviceAPI> api;
  const OpenDevice* next = nullptr;
};

constinit std::atomic<const OpenDevice*> open_devices = nullptr;

template <typename Predicate>
const OpenDevice* FindOpen(Predicate matches) {
  const OpenDevice* open = open_devices;
  while (open != nullptr && !matches(*open->device)) open = open->next;
  return open;
}

// A driver that is torn down under running work crashes. The wait is bounded, because that work
// may be held back by an event that the app will never set.
void DrainStreams(const ClApi& cl) noexcept try {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  for (const OpenDevice* open = open_devices; open != nullptr; open = open->next) {
    for (const auto& stream : open->device->UnfinishedStreams()) {
      cl_event end = nullptr;
      if (cl.clEnqueueMarkerWithWaitList(stream->Id(), 0, nullptr, &end) != CL_SUCCESS) continue;
      cl.clFlush(stream->Id());
      while (!HasEnded(end, cl) && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(200us);
      }
      cl.clReleaseEvent(end);
    }
  }
} catch (const std::bad_alloc&) {
}

void ShutOffAtExit() {
  if (DriverIsShutOff()) return;
  const ClApi& cl = Cl();
  ShutOffDriver();
  if (!os::kExitStopsThreadsFirst) DrainStreams(cl);
}

// Drivers register exit handlers as late as their first launch, and those run before ours. The
// main thread's thread-locals are destroyed before any of them.
void DrainWhenMainThreadEnds() {
  struct Drainer {
    ~Drainer() {
      if (!DriverIsShutOff()) DrainStreams(Cl());
    }
  };
  if (!os::IsMainThread()) return;
  thread_local Drainer drainer;
}

class Registry {
 public:
  static Registry& Get() {
    RequireDriver();
    static Registry& registry = *new Registry;
    return registry;
  }

  int Count() const { return static_cast<int>(listed_.size()); }
  const std::string& WhyEmpty() const { return why_empty_; }

  void RequireAny() const {
    if (listed_.empty()) Fail(ErrorCode::kDevice, "OpenCL is unavailable: {}", why_empty_);
  }

  const OpenDevice& OpenListed(int device_id) {
    RequireAny();
    if (device_id < 0 || device_id >= Count()) {
      Fail(ErrorCode::kDevice, "there is no opencl:{}; the last device is opencl:{}", device_id,
           Count() - 1);
    }
    std::lock_guard lock(mutex_);
    if (const OpenDevice* open = FindById(device_id)) return *open;
    cl_device_id id = listed_[static_cast<size_t>(device_id)];
    const auto platform = TENSORRT_CL_INFO(cl_platform_id, clGetDeviceInfo, id, CL_DEVICE_PLATFORM);
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
    ContextHandle context(
        TENSORRT_CL_CREATE(clCreateContext, properties, 1, &id, nullptr, nullptr));
    return Publish(device_id, id, std::move(context), nullptr);
  }

  Device& Add(cl_context context, cl_device_id id, cl_command_queue app_queue) {
    RequireAny();
    std::lock_guard lock(mutex_);
    const OpenDevice* open =
        FindOpen([&](const Device& device) { return device.DefaultStream().Id() == app_queue; });
    if (open == nullptr) {
      open = &Publish(Count() + added_, id, Retain(context),
                      app_queue != nullptr ? Retain(app_queue) : nullptr);
      ++added_;
    }
    return *open->device;
  }

  static const OpenDevice* FindById(int device_id) {
    return FindOpen([&](const Device& device) { return device.Name().device_id == device_id; });
  }

 private:
  Registry() {
    try {
      api_ = LoadOpenCL();
      // The driver's threads, its callbacks and the handlers below all outlast a dlclose.
      os::KeepLoaded(&open_devices);
      os::CallInForkedChild(ShutOffDriver);
      ReplaceClApi(api_);
      listed_ = DiscoverDevices();
    } catch (const Error& error) {
      why_empty_ = error.what();
    }
  }

  static const OpenDevice& Publish(int device_id, cl_device_id id, ContextHandle context,
                                   QueueHandle app_queue) {
    const OpenDevice* twin = FindOpen([&](const Device& device) {
      return device.Context() == context.get() && device.Id() == id;
    });
    auto open = std::make_unique<OpenDevice>();
    open->device = std::make_unique<Device>(
        device_id, id, QueryDeviceInfo(id), std::move(context), std::move(app_queue),
        twin != nullptr ? twin->device->Programs() : std::make_shared<SharedPrograms>());
    open->api = CreateDeviceAPI(*open->device);
    open->next = open_devices;
    // Registered after the driver's own handlers, this one runs before them.
    if (open->next == nullptr) std::atexit(ShutOffAtExit);
    open_devices = open.get();
    return *open.release();
  }

  ClApi api_;
  std::vector<cl_device_id> listed_;
  std::string why_empty_;
  std::mutex mutex_;
  int added_ = 0;
};

const OpenDevice& Open(int device_id) {
  const OpenDevice* open = Registry::FindById(device_id);
  return open != nullptr ? *open : Registry::Get().OpenListed(device_id);
}

}  // namespace

int DeviceCount() { return DriverIsShutOff() ? 0 : Registry::Get().Count(); }

std::string WhyMissing() {
  try {
    return Registry::Get().WhyEmpty();
  } catch (const Error& error) {
    return error.what();
  }
}

DeviceAPI& GetDeviceAPI(int device_id) { return *Open(device_id).api; }

Device& Device::Get(int device_id) {
  RequireDriver();
  DrainWhenMainThreadEnds();
  return *Open(device_id).device;
}

void OpenDriver() { Registry::Get().RequireAny(); }

Device& AddDevice(cl_context context, cl_device_id id, cl_command_queue app_queue) {
  return Registry::Get().Add(context, id, app_queue);
}

Device& AdoptQueue(cl_command_queue queue) {
  OpenDriver();
  if (queue == nullptr) Fail(ErrorCode::kInvalidArgument, "the OpenCL queue to adopt is null");
  const auto properties = TENSORRT_CL_INFO(cl_command_queue_properties, clGetCommandQueueInfo,
                                           queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    Fail(ErrorCode::kUnsupported, "the OpenCL queue to adopt is out-of-order; it must be in-order");
  }
  return AddDevice(TENSORRT_CL_INFO(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT),
                   TENSORRT_CL_INFO(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE),
                   queue);
}

}  // namespace tensorrt::opencl
