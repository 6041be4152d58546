#include "device/host_device_api.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>
#include <thread>
#include <vector>

#include "base/error.h"
#include "device/dltensor.h"
#include "os/memory.h"
#include "os/processor.h"

namespace tensorrt {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

// Lies just before the bytes that it describes.
struct Header {
  void* block;
  size_t bytes;
};

// The heap is the pool, so nothing is kept for reuse here.
class HostDevice final : public DeviceAPI {
 public:
  using DeviceAPI::AllocDataSpace;

  DeviceAttributes GetAttributes(DLDevice) override {
    DeviceAttributes attributes;
    attributes.name = os::ProcessorName();
    if (attributes.name.empty()) attributes.name = "CPU";
    attributes.vendor = os::ProcessorVendor();
    attributes.unified_memory = true;
    attributes.compute_units = static_cast<int>(std::thread::hardware_concurrency());
    attributes.memory_bytes = os::MemoryBytes();
    attributes.max_allocation_bytes = attributes.memory_bytes;
    return attributes;
  }

  void* AllocDataSpace(DLDevice, size_t bytes, size_t alignment, DLDataType) override {
    if (alignment != 0 && !std::has_single_bit(alignment)) {
      Fail(ErrorCode::kInvalidArgument, "the alignment {} is not a power of two", alignment);
    }
    // Huge pages save most of the page faults of a load, and the TLB misses of streaming weights.
    const bool huge = os::kHasHugePages && bytes >= kHugePageBytes;
    alignment = std::max<size_t>(alignment, huge ? kHugePageBytes : 64);
    const size_t slack = sizeof(Header) + alignment;
    void* block = bytes < PTRDIFF_MAX - slack ? operator new(bytes + slack, std::nothrow) : nullptr;
    if (block == nullptr) {
      Fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes on the CPU", bytes);
    }
    std::byte* data = static_cast<std::byte*>(block) + sizeof(Header);
    data += -reinterpret_cast<uintptr_t>(data) & (alignment - 1);
    new (data - sizeof(Header)) Header{block, bytes};
    if (huge) os::AdviseHugePages(data, bytes / kHugePageBytes * kHugePageBytes);

    ++allocations_;
    const uint64_t live = live_bytes_ += bytes;
    uint64_t peak = peak_bytes_;
    while (peak < live && !peak_bytes_.compare_exchange_weak(peak, live)) {
    }
    return data;
  }

  void FreeDataSpace(DLDevice, void* data) override {
    if (data == nullptr) return;
    const Header header = static_cast<Header*>(data)[-1];
    live_bytes_ -= header.bytes;
    operator delete(header.block);
  }

  void CopyDataFromTo(const DLTensor* from, DLTensor* to, StreamHandle stream) override {
    const int64_t bytes = CheckCopy(from, to);
    if (!IsHost(from->device) || !IsHost(to->device)) return CopyTensor(*from, *to, stream);
    if (IsDense(*to)) return GatherStrided(*from, HostAddress(*to));
    if (IsDense(*from)) return ScatterStrided(HostAddress(*from), *to);
    std::vector<std::byte> staging(bytes);
    GatherStrided(*from, staging.data());
    ScatterStrided(staging.data(), *to);
  }

  void* GetNativePtr(DLDevice, void* data) override { return data; }

  DeviceMemoryStats GetMemoryStats(DLDevice) override {
    return {.live_bytes = live_bytes_, .peak_bytes = peak_bytes_, .allocations = allocations_};
  }

 private:
  std::atomic<uint64_t> live_bytes_{0};
  std::atomic<uint64_t> peak_bytes_{0};
  std::atomic<uint64_t> allocations_{0};
};

}  // namespace

DeviceAPI& HostDeviceAPI() {
  // Never destroyed, because an array in an app's global may be freed after this library's statics.
  alignas(HostDevice) static std::byte storage[sizeof(HostDevice)];
  static HostDevice* const device = new (storage) HostDevice;
  return *device;
}

}  // namespace tensorrt
