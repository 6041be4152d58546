#include "os/memory.h"

#include <malloc.h>

#include "os/windows/win32.h"

namespace tensorrt::os {

uint64_t MemoryBytes() {
  MEMORYSTATUSEX status{sizeof status};
  return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : 0;
}

void* AllocateAligned(size_t bytes, size_t alignment) { return _aligned_malloc(bytes, alignment); }
void FreeAligned(void* data) { _aligned_free(data); }

// Large pages need a privilege that apps do not have.
void AdviseHugePages(void*, size_t) {}

}  // namespace tensorrt::os
