#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>

// The ABI of DLPack 1, for builds whose dlpack.h predates it.
#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
  struct {
    uint32_t major;
    uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace tensorrt {

inline constexpr uint32_t kDLPackMajorVersion = 1;

/// Of `DLManagedTensorVersioned::flags`.
inline constexpr uint64_t kDLPackReadOnly = 1;
inline constexpr uint64_t kDLPackCopied = 2;

}  // namespace tensorrt
