// The PTX instructions that kernels for NVIDIA's tensor cores share.

#include "product_compiler.cl"

// Volatile, or the compiler would move the load down to its first use.
INLINE uint4 LoadIf(global const void* from, int present) {
  uint x = 0, y = 0, z = 0, w = 0;
  __asm__ volatile(
      "{ .reg .pred p; setp.ne.s32 p, %5, 0; @p ld.global.nc.L2::128B.v4.b32 {%0, %1, %2, %3}, "
      "[%4]; }"
      : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
      : "l"((ulong)from), "r"(present));
  return (uint4)(x, y, z, w);
}

INLINE uint2 LoadPairOr(global const void* from, int present, uint otherwise) {
  uint x = otherwise, y = otherwise;
  __asm__ volatile(
      "{ .reg .pred p; setp.ne.s32 p, %3, 0; @p ld.global.nc.L2::128B.v2.b32 {%0, %1}, [%2]; }"
      : "+r"(x), "+r"(y)
      : "l"((ulong)from), "r"(present));
  return (uint2)(x, y);
}

INLINE uint2 LoadPairIf(global const void* from, int present) {
  return LoadPairOr(from, present, 0);
}

// Starts to copy 16 bytes, or else zeros, to an address in local memory.
INLINE void CopyIf(uint to, global const void* from, bool present) {
  __asm__ volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to),
                   "l"((ulong)from), "r"(present ? 16 : 0));
}

#define COMMIT_COPIES() __asm__ volatile("cp.async.commit_group;")
#define AWAIT_COPIES(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

INLINE uint4 LoadLocal(uint from) {
  uint x, y, z, w;
  __asm__ volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                   : "r"(from));
  return (uint4)(x, y, z, w);
}

// A warp's 16 by 16 halves from local memory, as the right factors of two MultiplyAdds. Lanes 0 to
// 15 point to the rows of the first, and the others to those of the second.
INLINE uint4 LoadColumns(uint from) {
  uint x, y, z, w;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                   : "r"(from));
  return (uint4)(x, y, z, w);
}

INLINE bool AnyInWarp(int own) {
  __asm__ volatile(
      "{ .reg .pred p; setp.ne.s32 p, %0, 0; vote.sync.any.pred p, p, -1; selp.s32 %0, 1, 0, p; }"
      : "+r"(own));
  return own;
}

// Of the lane whose number differs by these bits.
INLINE float2 OfNeighbour(float2 own, int distance) {
  float x = own.x, y = own.y;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %2, 31, -1; shfl.sync.bfly.b32 %1, %1, %2, 31, -1;"
                   : "+f"(x), "+f"(y)
                   : "r"(distance));
  return (float2)(x, y);
}

// Orders the local memory of one warp.
INLINE void JoinWarp(void) { __asm__ volatile("bar.warp.sync -1;" ::: "memory"); }

INLINE uint ToHalves(float2 pair) {
  uint bits;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(pair.y), "f"(pair.x));
  return bits;
}

// A warp's 16 by 16 halves times its 16 by 8. Lane 4i + j has rows i and i + 8 of `left` and of the
// sums, column i of `right`, and columns 2j and 2j + 1 of the sums.
INLINE float4 MultiplyAdd(uint4 left, uint2 right, float4 sums) {
  float a = sums.x, b = sums.y, c = sums.z, d = sums.w;
  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x), "r"(right.y));
  return (float4)(a, b, c, d);
}
