#ifndef TENSORRT_KERNEL_SUPPORT_H_
#define TENSORRT_KERNEL_SUPPORT_H_

#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "crt/kernel.h"

// Small functions that kernels share. Those that go unused take no flash.

#if INT_MAX < 0x7FFFFFFF
#error "The kernels need an int of 32 bits."
#endif

// A tile of sums stays in registers only if the loops over it are unrolled.
#if __GNUC__ >= 8 || __clang_major__ >= 14
#define UNROLLED _Pragma("GCC unroll 8")
#else
#define UNROLLED
#endif

// Tells application processors from microcontrollers, which have fewer registers.
#if defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__) || defined(__riscv_vector)
enum { kHasVectors = 1 };
#else
enum { kHasVectors = 0 };
#endif

// Defines `kernel`_packed, through which the runtime calls `kernel` with `arguments`.
#define ARG(index) tcrt_arg_data(args, index)
#define PACKED(kernel, arguments)                                                         \
  static int32_t kernel##_packed(void* args, int32_t* codes, int32_t count, void* result, \
                                 int32_t* result_code, void* call) {                      \
    (void)codes, (void)count, (void)result, (void)result_code;                            \
    if (kernel arguments == 0) return 0;                                                  \
    ((TcrtCall*)call)->failure = "an index is out of range";                              \
    return -1;                                                                            \
  }

// ---- Indices ----

static inline int Least(int a, int b) { return a < b ? a : b; }
static inline int IsInside(int index, int extent) { return (unsigned)index < (unsigned)extent; }
static inline int EdgeIndex(int index, int extent) {
  return index < 0 ? 0 : Least(index, extent - 1);
}
static inline int WrapIndex(int index, int extent) {
  const int rest = index % extent;
  return rest < 0 ? rest + extent : rest;
}

static inline int ReflectIndex(int index, int extent) {
  const int period = 2 * (extent - 1);
  return extent == 1 ? 0 : Least(WrapIndex(index, period), WrapIndex(-index, period));
}

/// A negative index counts from the end. Returns -1 for one that is out of range.
static inline int CheckedIndex(int64_t index, int extent) {
  if (index < -extent || index >= extent) return -1;
  return (int)(index < 0 ? index + extent : index);
}

/// The input that a transposed convolution spreads to `position`; negative if there is none.
static inline int SpreadFrom(int position, int stride) {
  return position % stride == 0 ? position / stride : -1;
}

// ---- Sums ----

enum { kTermsInRun = 256 };

/// Adds up runs of terms first, which keeps the rounding error of a long sum small.
typedef struct {
  float total;
  float run;
} LongSum;

static inline float TotalOf(LongSum sum) { return sum.total + sum.run; }

static inline void AddTerm(LongSum* sum, int index, float term) {
  sum->run += term;
  if ((index + 1) % kTermsInRun != 0) return;
  sum->total += sum->run;
  sum->run = 0;
}

/// Four independent sums, so that additions overlap.
static inline float Dot(const float* a, const float* b, int count) {
  float sums[4] = {0};
  for (int i = 0; i < count / 4 * 4; i += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (int i = count / 4 * 4; i < count; ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// ---- Integers ----

/// Saturates, and makes NaN 0.
static inline int64_t Truncate(double x) {
  if (x != x) return 0;
  return x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? INT64_MIN : (int64_t)x;
}

static inline uint64_t TruncateUnsigned(double x) {
  return x >= 0x1p64 ? UINT64_MAX : x > 0 ? (uint64_t)x : (uint64_t)Truncate(x);
}

static inline uint64_t UnsignedPower(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent != 0; exponent /= 2, base *= base) power *= exponent % 2 != 0 ? base : 1;
  return power;
}

static inline uint64_t SignedPower(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  return UnsignedPower((uint64_t)base, (uint64_t)exponent);
}

// ---- The bits of floats ----

typedef union {
  float value;
  uint32_t bits;
} FloatBits;

static inline float FromBits(uint32_t bits) { return (FloatBits){.bits = bits}.value; }
static inline uint32_t ToBits(float value) { return (FloatBits){.value = value}.bits; }

/// Without a branch, which a deep pipeline would mispredict on every other activation.
static inline float Pick(int condition, float a, float b) {
  if (!kHasVectors) return condition ? a : b;
  const uint32_t mask = 0u - (uint32_t)condition;
  return FromBits((ToBits(a) & mask) | (ToBits(b) & ~mask));
}

// ---- 16-bit floats. Narrowing rounds to the nearest even value. ----

static inline float FromHalf(uint16_t half) {
  const int exponent = half >> 10 & 31;
  const int fraction = half & 1023;
  const float size = exponent == 31  ? (fraction != 0 ? NAN : INFINITY)
                     : exponent == 0 ? (float)fraction * 0x1p-24f
                                     : ldexpf((float)(fraction + 1024), exponent - 25);
  return half >> 15 != 0 ? -size : size;
}

static inline uint16_t ToHalf(float value) {
  const uint32_t sign = ToBits(value) >> 31 << 15;
  const float size = fabsf(value);
  if (!(size < 65520.0f)) return (uint16_t)(sign | (value != value ? 0x7E00u : 0x7C00u));
  // Subnormals share the lowest exponent, and a fraction that rounds up carries into the next.
  const int exponent = size < 0x1p-14f ? -14 : (int)(ToBits(size) >> 23) - 127;
  const uint32_t steps = (uint32_t)rintf(ldexpf(size, 10 - exponent));
  return (uint16_t)(sign | (((uint32_t)(exponent + 14) << 10) + steps));
}

static inline float FromBFloat(uint16_t bits) { return FromBits((uint32_t)bits << 16); }

static inline uint16_t ToBFloat(float value) {
  const uint32_t bits = ToBits(value);
  return (uint16_t)((value != value ? bits | 0x400000u : bits + 0x7FFFu + (bits >> 16 & 1)) >> 16);
}

#endif  // TENSORRT_KERNEL_SUPPORT_H_
