#include "gpu/vendor_defaults.h"

#include <algorithm>

namespace tensorrt::gpu {

namespace {

VendorDefaults DefaultsFor(Vendor vendor) {
  switch (vendor) {
    case Vendor::kAdreno:
      return {.prefers_textures = true, .group_size = 128};
    case Vendor::kPowerVr:
      return {.prefers_textures = true, .flush_interval = 16};
    case Vendor::kMali:
      return {.flush_interval = 16};
    case Vendor::kIntel:
      return {.group_size = 128};
    case Vendor::kAmd:
      return {.group_size = 256};
    case Vendor::kNvidia:
      // Tensor cores take their operands as runs of eight channels.
      return {.layout = Layout::kChannelsLast, .block = 8, .group_size = 256};
    default:
      return {};
  }
}

}  // namespace

VendorDefaults DefaultsFor(const DeviceInfo& info) {
  VendorDefaults defaults = DefaultsFor(info.vendor);
  // At most half is taken, since drivers add some of their own. An entry of a sort has 16 bytes.
  const int64_t bytes = std::max<int64_t>(info.local_memory_bytes / 2, 64);
  while (16 * defaults.sort_tile > bytes) defaults.sort_tile /= 2;
  while (8 * defaults.transpose_tile * (defaults.transpose_tile + 1) > bytes)
    defaults.transpose_tile /= 2;
  defaults.max_group_size = std::min(defaults.max_group_size, defaults.sort_tile / 2);
  defaults.group_size = std::min(defaults.group_size, defaults.max_group_size);
  return defaults;
}

}  // namespace tensorrt::gpu
