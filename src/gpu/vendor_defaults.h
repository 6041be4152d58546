#pragma once

#include <cstdint>

#include "gpu/device_info.h"
#include "graph/tensor_type.h"

namespace tensorrt::gpu {

/// How the backend treats a device unless the options say otherwise. No choice changes results.
struct VendorDefaults {
  bool prefers_textures = false;

  /// Of activations in buffers.
  Layout layout = Layout::kBlocked;
  int32_t block = 4;

  /// The work-group size of kernels that work with any: a power of two, at most 256.
  int64_t group_size = 64;

  /// Launches between flushes, for drivers that otherwise start only at the wait; 0 for none.
  int flush_interval = 0;

  // These shrink to fit the device's local memory. All are powers of two.
  int64_t max_group_size = 256;  ///< Bounds `group_size`, and sizes what a work-group shares.
  int64_t sort_tile = 1024;
  int64_t transpose_tile = 32;
};

VendorDefaults DefaultsFor(const DeviceInfo& info);

}  // namespace tensorrt::gpu
