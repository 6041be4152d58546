// One row times 4- or 8-bit weights, on NVIDIA's tensor cores, at the speed of reading those. Each
// of SPLITS warps takes 256 of the depth at a time, for all the work-group's columns.
//
// The weights are the left operand. Masking makes a level a subnormal half, and that is all the
// decoding. A lane has one chunk of two columns. The right operand is zero but for one column for
// each of the four chunks, so that their sums stay apart until each has met its scale.

#include "blocks_operands.cl"
#include "tensor_cores.cl"

#define TILES (COLUMNS / 16)
#define LOW (BITS == 4 ? 0x000f000f : 0x00ff00ff)
// The upper nibbles stay in place, and meet a sixteenth of the data.
#define HIGH(levels) (BITS == 4 ? (levels) & 0x00f000f0 : (levels) >> 8 & LOW)
#define ONES (BITS == 4 ? 0x11111111 : 0x01010101)
#define LEFT(a, b) (uint4)((a) & LOW, (b) & LOW, HIGH(a), HIGH(b))
#define LEVELS(chunk, step) (BITS == 4 ? (chunk).words[step / 2] >> (step % 2 * 8) : (chunk).words[step % WORDS])

FIXED_GROUP_KERNEL Product(DATA_OPERANDS, OTHER_OPERANDS) {
  local uint4 halves[THREADS];
  local float factors[THREADS / 4], partial[SPLITS][COLUMNS + 1];
  const int id = get_local_id(0), lane = id % 32, warp = id / 32;
  const int first_column = get_group_id(0) * OWN_COLUMNS, column = first_column + id;
  const bool stores = id < OWN_COLUMNS && column < sizes.y;
  const float offset = HAS_BIAS && stores ? DATA_AS(const float, bias)[column] : 0.0f;
  const float carried = HAS_RESIDUAL && stores ? LOAD(residual, column) : 0.0f;

  float2 totals[TILES] = {(float2)(0.0f)};
  float squares = 0.0f;
  for (int first = 256 * warp; first < sizes.z; first += 256 * SPLITS) {
    Chunk chunks[2][TILES][2];
    _Pragma("unroll") for (int i = 0; i < 4 * TILES; ++i) {
      const int stretch = i % 2, side = i / 2 % 2, tile = i / 4;
      chunks[stretch][tile][side] = READ_CHUNK(MATRICES == 2 && side, first_column + (2 * tile + side) / MATRICES * 8 + lane / 4,
                                               first / 32 + 4 * stretch + lane % 4);
    }

    // Each chunk of the data is scaled by a power of two, so that no half overflows.
    const int own = first + 8 * lane;
    float8 x = (float8)(READ_DATA(0, own), READ_DATA(0, own + 4));
    squares += dot(x.lo, x.lo) + dot(x.hi, x.hi);
    x *= (float8)(READ_GAIN(own), READ_GAIN(own + 4));
    const float4 four = fmax(fabs(x.lo), fabs(x.hi));
    float2 largest = fmax(four.lo, four.hi);
    largest = fmax(largest, OfNeighbour(largest, 1));
    largest = fmax(largest, OfNeighbour(largest, 2));
    const int exponent = clamp((int)(as_uint(fmax(largest.x, largest.y)) >> 23) - 127 - 14, -100, 100);
    x *= as_float((127 - exponent) << 23);
    x = BITS == 4 ? x.s04152637 * (float8)(1, 1, 0.0625f, 0.0625f, 1, 1, 0.0625f, 0.0625f) : x.s02134657;
    JoinWarp();
    halves[id] = (uint4)(ToHalves(x.s01), ToHalves(x.s23), ToHalves(x.s45), ToHalves(x.s67));
    factors[id / 4] = as_float((127 + 24 + exponent) << 23);
    JoinWarp();

    _Pragma("unroll") for (int stretch = 0; stretch < 2; ++stretch) {
      const int chunk = 8 * warp + 4 * stretch + lane % 4;
      float4 sums[TILES] = {(float4)(0.0f)}, data_sum = (float4)(0.0f);
      _Pragma("unroll") for (int step = 0; step < 8; ++step) {
        const uint4 both = lane / 4 == lane % 4 * 2 ? halves[4 * chunk + step / 2] : (uint4)(0);
        const uint2 right = step % 2 ? both.hi : both.lo;
        data_sum = MultiplyAdd(LEFT(ONES, ONES), right, data_sum);
        _Pragma("unroll") for (int tile = 0; tile < TILES; ++tile) {
          const uint a = LEVELS(chunks[stretch][tile][0], step), b = LEVELS(chunks[stretch][tile][1], step);
          sums[tile] = MultiplyAdd(LEFT(a, b), right, sums[tile]);
        }
      }
      _Pragma("unroll") for (int tile = 0; tile < TILES; ++tile) {
        const Chunk* pair = chunks[stretch][tile];
        const float2 centred = sums[tile].xz - (float2)(pair[0].zero, pair[1].zero) * data_sum.x;
        totals[tile] += centred * factors[chunk] * (float2)(pair[0].scale, pair[1].scale);
      }
    }
  }

  _Pragma("unroll") for (int tile = 0; tile < TILES; ++tile) {
    float2 total = totals[tile] + OfNeighbour(totals[tile], 1);
    total += OfNeighbour(total, 2);
    partial[warp][16 * tile + lane / 4] = total.x;
    partial[warp][16 * tile + lane / 4 + 8] = total.y;
  }
  _Pragma("unroll") for (int distance = 1; distance < 32 * NORMALIZES; distance *= 2) squares += OfNeighbour((float2)(squares), distance).x;
  partial[warp][COLUMNS] = squares;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!stores) return;
  const int at = id / 8 * 8 * MATRICES + id % 8;
  float3 all = (float3)(0.0f);
  _Pragma("unroll") for (int i = 0; i < SPLITS; ++i) all += (float3)(partial[i][at], partial[i][at + 8 * MATRICES - 8], partial[i][COLUMNS]);
  all *= NORM_FACTOR(all.z);
  STORE(output, column, Result(all.x + offset + carried, all.y));
}
