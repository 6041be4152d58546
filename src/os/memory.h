#pragma once

#include <cstddef>
#include <cstdint>

#include "os/system.h"

namespace tensorrt::os {

/// All that the machine has, or 0 if it does not tell.
uint64_t MemoryBytes();

/// Null if there is no room. `alignment` is a power of two, and no less than a pointer's size.
void* AllocateAligned(size_t bytes, size_t alignment);
void FreeAligned(void* data);

inline constexpr bool kHasHugePages = kSystem == System::kLinux || kSystem == System::kAndroid;

/// Only a hint.
void AdviseHugePages(void* data, size_t bytes);

}  // namespace tensorrt::os
