#include "runtime/memory_budget.h"

#include <tensorrt/device_api.h>

#include <algorithm>

#include "base/error.h"
#include "device/dltensor.h"
#include "os/memory.h"

namespace tensorrt {

uint64_t MemoryLimitOn(DLDevice device, uint64_t wanted) {
  // The host's attributes take longer to read than a plan takes to load.
  uint64_t present = os::MemoryBytes();
  if (present == 0) return wanted;
  if (!IsHost(device)) {
    const DeviceAttributes attributes = DeviceAPI::Get(device)->GetAttributes(device);
    if (attributes.memory_bytes == 0 && !attributes.unified_memory)
      return wanted;  // It does not tell.
    if (!attributes.unified_memory) present += attributes.memory_bytes;
  }
  return std::min(wanted, present);
}

bool MemoryBudget::Allows(uint64_t bytes) const {
  return bytes <= limit && held() <= limit - bytes;
}

void MemoryBudget::Require(uint64_t bytes) const {
  ++requirements;
  if (Allows(bytes)) return;
  Fail(ErrorCode::kLimitExceeded,
       "the executor holds {} bytes and needs {} more, but may hold {} (Limits::max_memory_bytes, "
       "or all that the machine has)",
       held(), bytes, limit);
}

}  // namespace tensorrt
