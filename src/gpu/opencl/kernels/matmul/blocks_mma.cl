// Many rows times 4- or 8-bit weights, on NVIDIA's tensor cores. `Arrange` turns the data into
// halves, in the order in which the lanes need them. In `Product` a warp has all the work-group's
// rows and 32 of its columns, which it decodes in registers. Four warps read the same data, which
// arrives in local memory three stages ahead. SPLITS such teams share the depth.
//
// A stretch is 128 of the depth. Each lane of four takes one chunk of it, through eight steps.
// A stage is two steps.

#include "blocks_operands.cl"
#include "tensor_cores.cl"

#define TILES (ROWS / 16)
#define STRETCHES ((sizes.z + 127) / 128)

// A work-group takes a row. It scales the row by a power of two, so that no half overflows.
kernel __attribute__((reqd_work_group_size(128, 1, 1))) void Arrange(
    DATA_OPERANDS, BUFFER(uint, halves), BUFFER(float, factors), int4 sizes, float epsilon) {
  local float2 by_warp[4];
  const int id = get_local_id(0), row = get_group_id(0);
  float largest = 0.0f, squares = 0.0f;
#pragma unroll 4
  for (int first = 4 * id; first < sizes.z; first += 512) {
    const float4 x = READ_DATA(row, first), size = fabs(x * READ_GAIN(first));
    squares += dot(x, x);
    largest = fmax(largest, fmax(fmax(size.x, size.y), fmax(size.z, size.w)));
  }
  for (int distance = 1; distance < 32; distance *= 2) {
    const float2 other = OfNeighbour((float2)(largest, squares), distance);
    largest = fmax(largest, other.x);
    squares += other.y;
  }
  if (id % 32 == 0) by_warp[id / 32] = (float2)(largest, squares);
  barrier(CLK_LOCAL_MEM_FENCE);
  largest = fmax(fmax(by_warp[0].x, by_warp[1].x), fmax(by_warp[2].x, by_warp[3].x));
  squares = (by_warp[0].y + by_warp[1].y) + (by_warp[2].y + by_warp[3].y);
  const int exponent = clamp((int)(as_uint(largest) >> 23) - 127 - 12, -100, 100);
  if (id == 0) DATA_AS(float, factors)[row] = ldexp(NORM_FACTOR(squares), exponent);

  // [work-group's rows][stretch][step][tile][lane] fragments, of which this row has two words.
  global uint* fragments = DATA_AS(uint, halves) + row / ROWS * STRETCHES * 8 * TILES * 128 +
                           row % ROWS / 16 * 128 + row % 8 * 16 + row / 8 % 2;
  const float factor = ldexp(1.0f, -exponent);
#pragma unroll 2
  for (int first = 8 * id; first < STRETCHES * 128; first += 1024) {
    const float8 x = factor * (float8)(READ_DATA(row, first) * READ_GAIN(first),
                                       READ_DATA(row, first + 4) * READ_GAIN(first + 4));
    // Decoding pairs the levels that lie 16 bits apart.
    const float8 paired = BITS == 4 ? x.s04152637 : x.s02134657;
    global uint* to = fragments + (first / 128 * 8 + first % 32 / 4) * TILES * 128 + first / 32 % 4 * 4;
    to[0] = ToHalves(paired.s01), to[2] = ToHalves(paired.s23);
    to[TILES * 128] = ToHalves(paired.s45), to[TILES * 128 + 2] = ToHalves(paired.s67);
  }
}

// Two levels, 16 bits apart, as halves: first 1024 more than each, and then their weights.
INLINE uint Decode(uint levels, uint scale, uint shift) {
  uint pair = (levels & (BITS == 4 ? 0x000f000f : 0x00ff00ff)) | 0x64006400;
  __asm__("sub.rn.f16x2 %0, %0, %1; fma.rn.f16x2 %0, %0, %2, %3;"
          : "+r"(pair)
          : "r"(0x64006400 + MIDDLE * 0x10001), "r"(scale), "r"(shift));
  return pair;
}

#define STAGE (2 * TILES * 32)

INLINE void StartCopy(global const uint4* from, local uint4* to) {
  _Pragma("unroll") for (int first = 0; first < STAGE; first += 128) {
    const int i = first + get_local_id(0) % 128;
    if (i >= STAGE) continue;
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(size_t)(to + i)), "l"((ulong)(from + i)) : "memory");
  }
  __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

FIXED_GROUP_KERNEL Product(BUFFER(const uint4, halves), BUFFER(const float, factors), OTHER_OPERANDS) {
  local uint4 stages[SPLITS][4][STAGE];
  const int id = get_local_id(0), lane = id % 32, warp = id / 32 % 4, split = id / 128;
  const uint row_tiles = (sizes.x + ROWS - 1) / ROWS;
  const int row_tile = (uint)get_group_id(0) % row_tiles;
  const int first_column = (uint)get_group_id(0) / row_tiles * OWN_COLUMNS + warp * 32 / MATRICES;

  // Columns are dealt so that a lane ends up with whole quads: 0 and 1 make one, and 2 and 3 the next.
#define CHUNK_OF(i, stretch)                                                                   \
  READ_CHUNK(MATRICES == 2 && i >= 2,                                                          \
             first_column + lane / 8 * 8 / MATRICES + i % (4 / MATRICES) * 2 + lane / 4 % 2,   \
             4 * (stretch) + lane % 4)
  global const uint4* fragments = DATA_AS(const uint4, halves) + (row_tile * STRETCHES + split) * 4 * STAGE;
  Chunk upcoming[4];
  _Pragma("unroll") for (int i = 0; i < 4; ++i) upcoming[i] = CHUNK_OF(i, split);
  _Pragma("unroll") for (int i = 0; i < 3; ++i) StartCopy(fragments + i * STAGE, stages[split][i]);

  float4 sums[TILES][4] = {{(float4)(0.0f)}};
  for (int stretch = split; stretch < STRETCHES; stretch += SPLITS) {
    
    Chunk chunks[4];
    uint scales[4], shifts[4];
    _Pragma("unroll") for (int i = 0; i < 4; ++i) {
      chunks[i] = upcoming[i];
      scales[i] = ToHalves((float2)(chunks[i].scale));
      shifts[i] = HAS_ZEROS ? ToHalves((float2)((MIDDLE - chunks[i].zero) * chunks[i].scale)) : 0;
      upcoming[i] = CHUNK_OF(i, stretch + SPLITS);
    }
    _Pragma("unroll") for (int step = 0; step < 8; ++step) {
      uint2 right[4];
      _Pragma("unroll") for (int i = 0; i < 4; ++i) {
        const uint levels = BITS == 4 ? chunks[i].words[step / 2] >> (step % 2 * 8) : chunks[i].words[step % WORDS];
        right[i] = (uint2)(Decode(levels, scales[i], shifts[i]), Decode(levels >> BITS, scales[i], shifts[i]));
      }
      if (step % 2 == 0) {
        __asm__ volatile("cp.async.wait_group 2; bar.sync %0, 128;" ::"r"(SPLITS > 1 ? split + 1 : 0) : "memory");
        // The last copies read past their rows, into the spare end of the buffer.
        if (step == 2) fragments += SPLITS * 4 * STAGE;
        StartCopy(fragments + (step / 2 + 3) % 4 * STAGE, stages[split][(step / 2 + 3) % 4]);
      }
      _Pragma("unroll") for (int tile = 0; tile < TILES; ++tile) {
        const uint4 left = stages[split][step / 2][(step % 2 * TILES + tile) * 32 + lane];
        _Pragma("unroll") for (int i = 0; i < 4; ++i) sums[tile][i] = MultiplyAdd(left, right[i], sums[tile][i]);
      }
    }
  }

__asm__ volatile("cp.async.wait_all;" ::: "memory");
#if SPLITS > 1
  local float4(*others)[TILES * 4][128] = (local void*)stages;
  barrier(CLK_LOCAL_MEM_FENCE);
  _Pragma("unroll") for (int i = 0; i < TILES * 4; ++i) {
    if (split > 0) others[split - 1][i][id % 128] = sums[i / 4][i % 4];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (split > 0) return;
  _Pragma("unroll") for (int i = 0; i < TILES * 4 * (SPLITS - 1); ++i) {
    sums[i / 4 % TILES][i % 4] += others[i / (TILES * 4)][i % (TILES * 4)][id];
  }
#endif
  // All loads come first: one that follows a store would have to wait its turn.
  const int first_row = row_tile * ROWS + lane / 4, column = first_column + lane % 4 * 8 / MATRICES;
  float4 quads[2 * TILES][2];
  _Pragma("unroll") for (int i = 0; i < 4 * TILES; ++i) {
    const int row = first_row + i / 2 * 8, side = i % 2;
    const float4* own = sums[i / 4] + 2 * side;
    quads[i / 2][side] = DATA_AS(const float, factors)[row] * (i / 2 % 2 ? (float4)(own[0].hi, own[1].hi) : (float4)(own[0].lo, own[1].lo)) +
                         ADDEND_QUAD(row, column + 4 * side);
  }
  _Pragma("unroll") for (int i = 0; i < 2 * TILES; ++i) {
    FINISH_QUAD(first_row + 8 * i, column, quads[i][0], quads[i][1])
    if (MATRICES == 1) FINISH_QUAD(first_row + 8 * i, column + 4, quads[i][1], quads[i][1])
  }
}
