// A large product on Hopper's tensor cores. A warpgroup of 128 work-items multiplies 64 rows by
// PANELS times 32 columns with one instruction, which runs while the next operands are copied into
// a ring of STAGES in local memory. A step is DEPTH granules, and a granule 64 bytes of a row.
//
// The weights are packed as the instruction reads them, so their copy is a plain one.
//
// Half data is copied too. Float data goes through registers, where each number is split into two
// of 11 bits each. The weights come split likewise, and three products of the parts make up one
// as precise as a float's.
//
// The host defines COLUMNS too, since the instruction's name holds that number.

#define TENSOR_CORES
#include "product_epilogue.cl"
#include "tensor_cores.cl"

// NVIDIA's OpenCL compiler does not aim at Hopper's own instructions, so they pass through it as
// comments. See ptx_assembler.h.
#define HOPPER(text) "/*sm_90a " text " sm_90a*/"
#define QUOTED(x) #x
#define TEXT(x) QUOTED(x)

#define IS_SPLIT (!data_IS_HALF)
#define GRANULE_UNITS (IS_SPLIT ? 4 : 8)
#define TILE_ROWS (THREADS / 2)
#define OCTET_BYTES (IS_SPLIT ? 1024 : 512)
#define GRANULE_BYTES (4 * PANELS * OCTET_BYTES)
#define DATA_BYTES (IS_SPLIT ? 0 : TILE_ROWS * 64 * DEPTH)
#define STAGE_BYTES (DATA_BYTES + DEPTH * GRANULE_BYTES)

// With enough stages, a step's product may still be running when the next one starts.
#define PENDING (!IS_SPLIT && STAGES > 3)
#define AHEAD (STAGES - 1 - PENDING)

// ---- The sums. They are registers of PTX, which the compiler can neither copy nor move. ----

#define PANELS_1(X) X(0)
#define PANELS_2(X) PANELS_1(X) X(1)
#define PANELS_3(X) PANELS_2(X) X(2)
#define PANELS_4(X) PANELS_3(X) X(3)
#define PANELS_5(X) PANELS_4(X) X(4)
#define PANELS_6(X) PANELS_5(X) X(5)
#define PANELS_7(X) PANELS_6(X) X(6)
#define PANELS_8(X) PANELS_7(X) X(7)
#define EACH_PANEL JOIN(PANELS_, PANELS)

#define COMMA_0 ""
#define COMMA_1 ","
#define COMMA_2 ","
#define COMMA_3 ","
#define COMMA_4 ","
#define COMMA_5 ","
#define COMMA_6 ","
#define COMMA_7 ","
#define FOUR(s) s "0," s "1," s "2," s "3"
#define LIST(p) \
  COMMA_##p FOUR("sum" #p "a") "," FOUR("sum" #p "b") "," FOUR("sum" #p "c") "," FOUR("sum" #p "d")
#define SUMS "{" EACH_PANEL(LIST) "}"
#define DECLARE_SUMS(p) \
  ".reg .f32 sum" #p "a<4>, sum" #p "b<4>, sum" #p "c<4>, sum" #p "d<4>;"

// The packing orders the columns so that two octets give a lane a slice of each of its rows.
#define ADD_OCTET(name, j, part)                                                             \
  {                                                                                          \
    float a, b, c, d;                                                                        \
    __asm__ volatile("mov.f32 %0, " name "0; mov.f32 %1, " name "1; mov.f32 %2, " name       \
                     "2; mov.f32 %3, " name "3;"                                             \
                     : "=f"(a), "=f"(b), "=f"(c), "=f"(d));                                  \
    sums[0][j].part = IS_SPLIT ? sums[0][j].part + (float2)(a, b) : (float2)(a, b);          \
    sums[1][j].part = IS_SPLIT ? sums[1][j].part + (float2)(c, d) : (float2)(c, d);          \
  }
#define ADD_PANEL(p)                                                    \
  ADD_OCTET("sum" #p "a", 2 * p, lo) ADD_OCTET("sum" #p "b", 2 * p, hi) \
  ADD_OCTET("sum" #p "c", 2 * p + 1, lo) ADD_OCTET("sum" #p "d", 2 * p + 1, hi)

// ---- Instructions ----

#define MULTIPLY "wgmma.mma_async.sync.aligned.m64n" TEXT(COLUMNS)

// Where a matrix lies in local memory: in blocks of 8 rows by 16 bytes, `octet` bytes apart.
INLINE ulong Describe(uint address, uint octet, uint swizzle) {
  return upsample(swizzle << 30 | octet >> 4, 8u << 16 | address >> 4);
}

INLINE void MultiplyHalves(ulong left, ulong right, int adds) {
  __asm__ volatile(HOPPER("{ .reg .pred p; setp.ne.s32 p, %2, 0; " MULTIPLY "k16.f32.f16.f16 " SUMS
                          ", %0, %1, p, 1, 1, 0, 0; }")::"l"(left),
                   "l"(right), "r"(adds));
}

INLINE void MultiplyParts(float4 left, ulong right, int adds) {
  const uint4 a = as_uint4(left);
  __asm__ volatile(HOPPER("{ .reg .pred p; setp.ne.s32 p, %5, 0; " MULTIPLY "k8.f32.tf32.tf32 " SUMS
                          ", {%0, %1, %2, %3}, %4, p, 1, 1; }")::"r"(a.x),
                   "r"(a.y), "r"(a.z), "r"(a.w), "l"(right), "r"(adds));
}

#define START_PRODUCTS() __asm__ volatile(HOPPER("wgmma.fence.sync.aligned;"))
#define COMMIT_PRODUCTS() __asm__ volatile(HOPPER("wgmma.commit_group.sync.aligned;"))
#define AWAIT_PRODUCTS(pending) \
  __asm__ volatile(HOPPER("wgmma.wait_group.sync.aligned %0;")::"n"(pending))

// ---- Fetching ----

// A work-item copies one run of 16 bytes from each of its rows of half data.
#define RUNS (4 * DEPTH)
#define FETCHED_ROWS (IS_SPLIT ? 2 : RUNS / 2)

typedef struct {
  Row rows[FETCHED_ROWS];
  global const uchar* weights;  // This work-item's first run.
  int granule_bytes, bytes_left, granules;
} Fetcher;

INLINE void CopyStep(OPERANDS, const Part* part, const Fetcher* fetcher, int step, uint stage) {
  const uint id = get_local_id(0);
#if !IS_SPLIT
  int slice;
  const Tap tap = TapOfUnit(g, part, 2 * (step * RUNS + id % RUNS), &slice);
  // The instruction's swizzle, which spreads the rows over the banks.
  const uint place = stage + 16 * (id ^ (id / 8 % RUNS));
#pragma unroll
  for (int i = 0; i < FETCHED_ROWS; ++i) {
    const Row* row = &fetcher->rows[i];
    CopyIf(place + 16 * THREADS * i, DATA(data) + (row->place.x + tap.offset.x + 4 * slice),
           Meets(g, row, &tap));
  }
#endif
#pragma unroll
  for (int i = 0; i < DEPTH; ++i) {
    const int granule = step * DEPTH + i;
    global const uchar* from = fetcher->weights + (long)granule * fetcher->granule_bytes;
#pragma unroll
    for (int at = 0; at < GRANULE_BYTES; at += 16 * THREADS) {
      if (at + 16 * THREADS > GRANULE_BYTES && at + 16 * id >= GRANULE_BYTES) continue;
      CopyIf(stage + DATA_BYTES + i * GRANULE_BYTES + at + 16 * id, from + at,
             granule < fetcher->granules && at < fetcher->bytes_left);
    }
  }
  COMMIT_COPIES();
}

// In a network, weights come from memory, and the few steps in the ring cannot hide that wait. So
// the first work-groups ask for all of them at once, as far as the cache has room.
INLINE void PrefetchWeights(global const uchar* weights, const Fetcher* fetcher) {
  const int readers = min((int)get_num_groups(0), 128) * THREADS;
  const int bytes = min((long)fetcher->granules * fetcher->granule_bytes, 16L << 20);
  if (get_global_id(0) >= readers) return;
#pragma unroll 1
  for (int at = 128 * get_global_id(0); at < bytes; at += 128 * readers) {
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"((ulong)(weights + at)));
  }
}

#if IS_SPLIT
INLINE void FetchFloats(OPERANDS, const Part* part, const Fetcher* fetcher, int step,
                        float4 values[DEPTH][2]) {
#pragma unroll
  for (int i = 0; i < DEPTH; ++i) {
    int slice;
    const Tap tap = TapOfUnit(g, part, 4 * (step * DEPTH + i) + get_local_id(0) % 4, &slice);
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const Row* row = &fetcher->rows[r];
      const int at = row->place.x + tap.offset.x + slice * g->data.slice.x;
      values[i][r] = as_float4(LoadIf(DATA(data) + at, Meets(g, row, &tap)));
    }
  }
}

// The nearest number of 11 bits. It is finite, so an infinity takes part in only one product.
INLINE float4 HighPart(float4 value) {
  const float4 finite = fmin(fmax(value, -0x1.ffcp127f), 0x1.ffcp127f);
  return as_float4((as_uint4(finite) + 0x1000) & 0xffffe000);
}
#endif

FIXED_GROUP_KERNEL Product(TENSORS, const Geometry geometry) {
  uint ring = 0;
  __asm__ volatile(EACH_PANEL(DECLARE_SUMS));
  __asm__ volatile(HOPPER(".shared .align 1024 .b8 ring[%1]; mov.u32 %0, ring;")
                   : "+r"(ring)
                   : "n"(STAGES * STAGE_BYTES));

  const Geometry* g = &geometry;
  const uint id = get_local_id(0);
  const TileIndex tile = TileOf(g, get_group_id(0));
  const Part part = PartOf(PASS_OPERANDS, 0);
  const int own_row = tile.row * TILE_ROWS + id / 32 * 16 + id % 32 / 4;

  Fetcher fetcher;
#pragma unroll
  for (int i = 0; i < FETCHED_ROWS; ++i) {
    const int copied_row = tile.row * TILE_ROWS + (id + i * THREADS) / RUNS;
    fetcher.rows[i] = RowOf(g, &part, IS_SPLIT ? own_row + 8 * i : copied_row);
  }
  const int start = tile.column * GRANULE_BYTES + 16 * id;
  fetcher.weights = DATA_AS(const uchar, weights) + start;
  fetcher.granule_bytes = (g->columns + 15) / 16 * 2 * OCTET_BYTES;
  fetcher.bytes_left = fetcher.granule_bytes - start;
  fetcher.granules = (g->units + GRANULE_UNITS - 1) / GRANULE_UNITS;

#pragma unroll 1
  for (int step = 0; step < AHEAD; ++step) {
    CopyStep(PASS_OPERANDS, &part, &fetcher, step, ring + step * STAGE_BYTES);
  }
  PrefetchWeights(DATA_AS(const uchar, weights), &fetcher);
  if (g->has_bias && 8 * id < min(COLUMNS, g->columns - tile.column * COLUMNS)) {
    __asm__ volatile("prefetch.global.L1 [%0];" ::"l"(
        (ulong)(DATA(bias) + tile.column * COLUMNS + 8 * id)));
  }
  float4 sums[ROWS][SLICES];
#if IS_SPLIT
  float4 values[DEPTH][2];
  FetchFloats(PASS_OPERANDS, &part, &fetcher, 0, values);
#pragma unroll
  for (int j = 0; j < SLICES; ++j) sums[0][j] = sums[1][j] = (float4)(0.0f);
#endif

  uint stage = 0, vacant = AHEAD * STAGE_BYTES;
  int step = 0;
#pragma unroll 1
  do {
#if IS_SPLIT
    float4 high[2 * DEPTH], low[2 * DEPTH];
#pragma unroll
    for (int k = 0; k < 2 * DEPTH; ++k) {
      const float4 upper = values[k / 2][0], lower = values[k / 2][1];
      const float4 whole = k % 2 ? (float4)(upper.z, lower.z, upper.w, lower.w)
                                 : (float4)(upper.x, lower.x, upper.y, lower.y);
      high[k] = HighPart(whole);
      low[k] = whole - high[k];
    }
    FetchFloats(PASS_OPERANDS, &part, &fetcher, step + 1, values);
#endif
    AWAIT_COPIES(AHEAD - 1);
    __asm__ volatile(HOPPER("fence.proxy.async.shared::cta;"));
    barrier(CLK_LOCAL_MEM_FENCE);

    const ulong factors = Describe(ring + stage + DATA_BYTES, OCTET_BYTES, 0);
#define FACTORS(k) (factors + (k / 2 * GRANULE_BYTES + k % 2 * 256) / 16)
    START_PRODUCTS();
#if IS_SPLIT
    // Tensor cores cut their sums off instead of rounding them. So the small terms come first, and
    // each step starts anew.
#pragma unroll
    for (int k = 0; k < 2 * DEPTH; ++k) {
      MultiplyParts(low[k], FACTORS(k), k > 0);
      MultiplyParts(high[k], FACTORS(k) + 512 / 16, true);
    }
#pragma unroll
    for (int k = 0; k < 2 * DEPTH; ++k) MultiplyParts(high[k], FACTORS(k), true);
#else
    const ulong values = Describe(ring + stage + id / 128 * 4096 * DEPTH, 512 * DEPTH, 3 - DEPTH);
#pragma unroll
    for (int k = 0; k < 2 * DEPTH; ++k) MultiplyHalves(values + 2 * k, FACTORS(k), step + k > 0);
#endif
    COMMIT_PRODUCTS();
    CopyStep(PASS_OPERANDS, &part, &fetcher, step + AHEAD, ring + vacant);
    AWAIT_PRODUCTS(PENDING);
#if IS_SPLIT
    EACH_PANEL(ADD_PANEL)
#endif
    stage = stage == (STAGES - 1) * STAGE_BYTES ? 0 : stage + STAGE_BYTES;
    vacant = vacant == (STAGES - 1) * STAGE_BYTES ? 0 : vacant + STAGE_BYTES;
  } while (++step * DEPTH < fetcher.granules);
#if !IS_SPLIT
  AWAIT_PRODUCTS(0);
  EACH_PANEL(ADD_PANEL)
#endif

  const Share share = {own_row, 8, g->rows, tile.column * 8 * PANELS + id % 4, 4};
  Finish(PASS_OPERANDS, &part, share, sums);
}
