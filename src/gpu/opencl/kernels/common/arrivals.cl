// Lets the last of some work-groups to finish go on with the results of all. OpenCL 1.2 does not
// promise that it sees the others' writes. NVIDIA's fence does, and so do a CPU's atomics.

#include "product_compiler.cl"

INLINE void FenceDevice(void) {
#ifdef __NV_CL_C_VERSION
  __asm__ volatile("membar.gl;" ::: "memory");
#else
  mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
}

// `count` starts and ends as zero.
INLINE bool ArrivesLast(global int* count, int groups, local int* is_last) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    FenceDevice();
    *is_last = atomic_inc(count) == groups - 1;
    FenceDevice();
    if (*is_last) *count = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *is_last;
}
