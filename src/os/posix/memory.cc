#include "os/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace tensorrt::os {

uint64_t MemoryBytes() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : 0;
}

void* AllocateAligned(size_t bytes, size_t alignment) {
  void* data = nullptr;
  return posix_memalign(&data, alignment, bytes) == 0 ? data : nullptr;
}

void FreeAligned(void* data) { std::free(data); }

void AdviseHugePages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace tensorrt::os
