// Reads and writes tensors in any format. A kernel gives each tensor a name, `t` below, and the
// host (gpu::Program::Tensor) defines for that name:
//
//   t_TYPE     the stored element
//   t_VALUE    what a load gives and a store takes: float for half and bfloat16, otherwise t_TYPE
//   t_CODEC    NATIVE, HALF or BFLOAT: how one becomes the other
//   t_PIXELS   where the four channels of a pixel lie: SPREAD, PACKED or TEXTURE
//   t_IS_HALF  1 for a float32 tensor that is stored as half. A store then reports an overflow
//
// Half values are only converted, which needs no extension.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define VECTOR4(type) JOIN(type, 4)

#define FUNCTION static inline

// ---- Overflow. Dispatch::Output adds the two arguments for a tensor that needs them. ----

#define WATCH(t) JOIN(WATCH_, t##_IS_HALF)(t)
#define WATCH_0(t)
#define WATCH_1(t) , global int *t##_faults, int t##_node
#define PASS_WATCH(t) JOIN(PASS_WATCH_, t##_IS_HALF)(t)
#define PASS_WATCH_0(t)
#define PASS_WATCH_1(t) , t##_faults, t##_node
#define WATCHED(t, width, value) JOIN(WATCHED_, t##_IS_HALF)(t, width, value)
#define WATCHED_0(t, width, value) (value)
#define WATCHED_1(t, width, value) Watched##width(value, t##_faults, t##_node)

// As bits, the finite magnitudes that round to infinity start at 0 after this.
#define PAST_HALF(bits) (((bits) & 0x7fffffff) - as_uint(65520.0f))
#define FINITE_PAST_HALF (0x7f800000 - as_uint(65520.0f))

// The fifth int of the queue's fault buffer names the node. Any that overflows will do.
FUNCTION float Watched1(float value, global int* faults, int node) {
  if (PAST_HALF(as_uint(value)) < FINITE_PAST_HALF) faults[4] = node;
  return value;
}

FUNCTION float4 Watched4(float4 value, global int* faults, int node) {
  const uint4 past = PAST_HALF(as_uint4(value));
  if (min(min(past.x, past.y), min(past.z, past.w)) < FINITE_PAST_HALF) faults[4] = node;
  return value;
}

// ---- Buffers, by element. The host passes one with Dispatch::Input, Output or Scratch. ----

#define BUFFER(type, t) global type *restrict t, ulong t##_offset
#define INPUT(t) BUFFER(const t##_TYPE, t)
#define OUTPUT(t) BUFFER(t##_TYPE, t) WATCH(t)

// The first element, aligned to 16 bytes.
#define DATA_AS(type, t) ((global type*)((global uchar*)t + t##_offset))
#define DATA(t) DATA_AS(t##_TYPE, t)

#define LOAD(t, i) JOIN(LOAD_, t##_CODEC)(t##_TYPE, DATA(t), i)
#define STORE(t, i, value) JOIN(STORE_, t##_CODEC)(t##_TYPE, DATA(t), i, WATCHED(t, 1, value))

// Elements i to i + 3, where i is a multiple of 4.
#define LOAD4(t, i) JOIN(LOAD4_, t##_CODEC)(t##_TYPE, DATA(t) + (i))
#define STORE4(t, i, value) JOIN(STORE4_, t##_CODEC)(t##_TYPE, DATA(t) + (i), WATCHED(t, 4, value))

#define LOAD_NATIVE(type, data, i) (data)[i]
#define STORE_NATIVE(type, data, i, value) ((data)[i] = (value))

// A cast tells the compiler of the alignment, so that it emits one wide access. Vectors of 8-byte
// elements would need more alignment than they have.
#define LOAD4_NATIVE(type, at) \
  (sizeof(type) <= 4 ? *(global const VECTOR4(type)*)(at) : vload4(0, at))
#define STORE4_NATIVE(type, at, value) \
  (sizeof(type) <= 4 ? (void)(*(global VECTOR4(type)*)(at) = (value)) : vstore4(value, 0, at))

#if defined(__F16C__) && __clang_major__ >= 7
// PoCL converts halves in software, which is slow to run and far slower to compile.
#define LOAD_HALF(type, data, i) __builtin_load_halff((data) + (i))
#define STORE_HALF(type, data, i, value) __builtin_store_halff(value, (data) + (i))

FUNCTION float4 LoadHalves(global const half* at) {
  return (float4)(LOAD_HALF(half, at, 0), LOAD_HALF(half, at, 1), LOAD_HALF(half, at, 2),
                  LOAD_HALF(half, at, 3));
}

FUNCTION void StoreHalves(global half* at, float4 value) {
  STORE_HALF(half, at, 0, value.x);
  STORE_HALF(half, at, 1, value.y);
  STORE_HALF(half, at, 2, value.z);
  STORE_HALF(half, at, 3, value.w);
}
#else
#define LOAD_HALF(type, data, i) vload_half(i, data)
#define STORE_HALF(type, data, i, value) vstore_half(value, i, data)

#ifdef __NV_CL_C_VERSION
// NVIDIA turns vloada_half4 and vstorea_half4 into four accesses of two bytes.
FUNCTION float4 LoadHalves(global const half* at) {
  const uint2 bits = *(global const uint2*)at;
  return vload_half4(0, (private const half*)&bits);
}

FUNCTION void StoreHalves(global half* at, float4 value) {
  uint2 bits;
  vstore_half4(value, 0, (private half*)&bits);
  *(global uint2*)at = bits;
}
#else
#define LoadHalves(at) vloada_half4(0, at)
#define StoreHalves(at, value) vstorea_half4(value, 0, at)
#endif
#endif

#define LOAD4_HALF(type, at) LoadHalves(at)
#define STORE4_HALF(type, at, value) StoreHalves(at, value)

FUNCTION ushort ToBFloat(float value) {
  const uint bits = as_uint(value);
  return (isnan(value) ? bits | 0x400000 : bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

FUNCTION ushort4 ToBFloat4(float4 v) {
  return (ushort4)(ToBFloat(v.x), ToBFloat(v.y), ToBFloat(v.z), ToBFloat(v.w));
}

#define LOAD_BFLOAT(type, data, i) as_float((uint)(data)[i] << 16)
#define STORE_BFLOAT(type, data, i, value) ((data)[i] = ToBFloat(value))
#define LOAD4_BFLOAT(type, at) as_float4(convert_uint4(LOAD4_NATIVE(ushort, at)) << 16)
#define STORE4_BFLOAT(type, at, value) STORE4_NATIVE(ushort, at, ToBFloat4(value))

// ---- Images, by pixel. The host passes one with Dispatch::InputImage or OutputImage. ----
//
// A pixel is channels 4 * group to 4 * group + 3 of a tensor [N, C, H, W], at the position
// (int4)(x, y, group, n). Channels past C hold 0: a load may count on it, a store sees to it, and
// a kernel stores every group that the format has. `t_view` is an ImageView.

#define INPUT_IMAGE(t) JOIN(INPUT_, t##_PIXELS)(t), int8 t##_view
#define OUTPUT_IMAGE(t) JOIN(OUTPUT_, t##_PIXELS)(t), int8 t##_view
#define CHANNELS(t) t##_view.s7

// The position must lie inside the tensor. `at` and `value` are evaluated more than once.
#define LOAD_PIXEL(t, at) JOIN(LOAD_, t##_PIXELS)(t, (at))
#define STORE_PIXEL(t, at, value) JOIN(STORE_, t##_PIXELS)(t, (at), (value))

#define LANES(t, at) (CHANNELS(t) - 4 * at.z)
#define WITHOUT_PADDING(t, at, v)                                                 \
  (VECTOR4(t##_VALUE))(LANES(t, at) > 0 ? v.x : 0, LANES(t, at) > 1 ? v.y : 0, \
                       LANES(t, at) > 2 ? v.z : 0, LANES(t, at) > 3 ? v.w : 0)

FUNCTION int PixelIndex(int8 view, int4 at) {
  return at.x * view.s0 + at.y * view.s1 + at.z * view.s2 + at.w * view.s3;
}

// The position of a pixel by its number. In a buffer, x may run on past the end of a line.
FUNCTION int4 PixelNumber(uint number, uint width, int group, int n) {
#ifdef USES_TEXTURES
  return (int4)(number % width, number / width, group, n);
#else
  return (int4)(number, 0, group, n);
#endif
}

#define INPUT_PACKED(t) INPUT(t)
#define OUTPUT_PACKED(t) OUTPUT(t)
#define LOAD_PACKED(t, at) LOAD4(t, PixelIndex(t##_view, at))
#define STORE_PACKED(t, at, v) STORE4(t, PixelIndex(t##_view, at), WITHOUT_PADDING(t, at, v))

#define INPUT_SPREAD(t) INPUT(t)
#define OUTPUT_SPREAD(t) OUTPUT(t)
#define LANE_INDEX(t, at, lane) (PixelIndex(t##_view, at) + lane * t##_view.s4)
#define LOAD_LANE(t, at, lane) (LANES(t, at) > lane ? LOAD(t, LANE_INDEX(t, at, lane)) : 0)
#define LOAD_SPREAD(t, at)                                                           \
  (VECTOR4(t##_VALUE))(LOAD_LANE(t, at, 0), LOAD_LANE(t, at, 1), LOAD_LANE(t, at, 2), \
                       LOAD_LANE(t, at, 3))
#define STORE_SPREAD(t, at, v)                                   \
  do {                                                           \
    if (LANES(t, at) > 0) STORE(t, LANE_INDEX(t, at, 0), v.x); \
    if (LANES(t, at) > 1) STORE(t, LANE_INDEX(t, at, 1), v.y); \
    if (LANES(t, at) > 2) STORE(t, LANE_INDEX(t, at, 2), v.z); \
    if (LANES(t, at) > 3) STORE(t, LANE_INDEX(t, at, 3), v.w); \
  } while (0)

#ifdef USES_TEXTURES
// NVIDIA reads the wrong texel through a sampler that is written as an expression.
const sampler_t kExactTexel = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

// Gives 0 outside the image, which may be larger than its tensor.
const sampler_t kTexelOrZero = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

FUNCTION int2 TexelOf(int8 view, int4 at) {
  return (int2)(at.x * view.s0 + at.y * view.s1 + at.z * view.s2,
                at.y * view.s4 + at.z * view.s5 + at.w * view.s6);
}

// A driver may truncate what goes into a half image, and NVIDIA does; the bias then adds up from
// layer to layer. So this rounds to half's 11 bits first.
FUNCTION float4 RoundForHalf(float4 value) {
  const uint4 bits = as_uint4(value);
  return select(as_float4((bits + 0xfff + ((bits >> 13) & 1)) & 0xffffe000), value, isnan(value));
}

#define WRITE_TEXEL(t, texel, v) \
  write_imagef(t, texel, t##_IS_HALF ? RoundForHalf(WATCHED(t, 4, v)) : (v))

#define INPUT_TEXTURE(t) read_only image2d_t t
#define OUTPUT_TEXTURE(t) write_only image2d_t t WATCH(t)
#define LOAD_TEXTURE(t, at) read_imagef(t, kExactTexel, TexelOf(t##_view, at))
#define STORE_TEXTURE(t, at, v) WRITE_TEXEL(t, TexelOf(t##_view, at), WITHOUT_PADDING(t, at, v))
#endif
