// What the product kernels ask of the compiler.

#include "tensor.cl"

// Arrays and structures stay in registers only if the functions that take them are inlined.
#define INLINE FUNCTION __attribute__((always_inline))

// For a long loop outside the hot path. A GPU must unroll it to keep its arrays in registers; a CPU
// compiles far sooner without.
#if defined(__x86_64__) || defined(__aarch64__)
#define UNROLL_ON_GPU _Pragma("unroll 1")
#else
#define UNROLL_ON_GPU _Pragma("unroll")
#endif

#define FIXED_GROUP_KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
