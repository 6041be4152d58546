// Attention of many queries on NVIDIA's tensor cores. Each of QUERY_WARPS warps has BANDS bands of
// 16 queries. They share the keys and values through local memory, which has room for two steps.

#include "attention_warp.cl"

#define THREADS (32 * QUERY_WARPS)
#define GROUP_QUERIES (16 * BANDS * QUERY_WARPS)

// In bytes. These pitches spread the rows that a warp reads over the banks.
#define KEY_PITCH (64 * (DEPTH_RUNS | 1))
#define VALUE_PITCH (64 * VALUE_RUNS + 16)
#define STAGE_BYTES (KEYS * (KEY_PITCH + VALUE_PITCH))

// Starts to copy a step's rows, four lanes to each. Those from `end` on are zeros.
INLINE void CopyRows(uint to, int pitch, int runs, global const half* rows, int stride, int first,
                     int end) {
  const uint id = get_local_id(0);
#pragma unroll
  for (int i = 0; i < KEYS; i += THREADS / 4) {
    const int row = i + id / 4;
    if (i + THREADS / 4 > KEYS && row >= KEYS) break;
    global const half* from = rows + ((first + row) * stride + id % 4 * 8);
#pragma unroll
    for (int run = 0; run < runs; ++run) {
      CopyIf(to + row * pitch + 64 * run + id % 4 * 16, from + 32 * run, first + row < end);
    }
  }
}

FIXED_GROUP_KERNEL Attention(ATTENTION_OPERANDS) {
  local uint4 room[2 * STAGE_BYTES / 16];
  const int heads = sizes.s0, queries = sizes.s2;
  const uint id = get_local_id(0), group = get_group_id(0);
  const int lane = id % 32, row = lane / 4, quarter = id % 4;
  const uint query_tiles = (queries + GROUP_QUERIES - 1) / GROUP_QUERIES;
  const int head = group / query_tiles % heads, batch = group / query_tiles / heads;
  const int group_query = group % query_tiles * GROUP_QUERIES;
  const int warp_query = group_query + id / 32 * 16 * BANDS;
  const Span span = SPAN_OF(batch, group_query, GROUP_QUERIES);

  global const half* k_start = DATA(k) + StartOf(k_view, batch, head / sizes.s1);
  global const half* v_start = DATA(v) + StartOf(v_view, batch, head / sizes.s1);
#define COPY_STEP(to, key)                                                                     \
  CopyRows(to, KEY_PITCH, DEPTH_RUNS, k_start, k_view.w, key, span.end);                       \
  CopyRows(to + KEYS * KEY_PITCH, VALUE_PITCH, VALUE_RUNS, v_start, v_view.w, key, span.end);  \
  COMMIT_COPIES()
  const uint stages = (size_t)room;
  COPY_STEP(stages, span.begin);

  const int mask_start = batch * mask_strides.x + head * mask_strides.y;
  Queries own[BANDS];
  uint4 upper[BANDS][DEPTH_RUNS], lower[BANDS][DEPTH_RUNS];
  Progress progress[BANDS];
#pragma unroll
  for (int b = 0; b < BANDS; ++b) {
    const int2 numbers = warp_query + 16 * b + row + (int2)(0, 8), read = min(numbers, queries - 1);
    own[b] = (Queries){mask_start + read * mask_strides.z, span.position + numbers,
                       span.position + warp_query + 16 * b, span.end};
    progress[b] = (Progress){(float2)(-INFINITY), (float2)(0.0f), {(float4)(0.0f)}};
    const int2 q_rows = StartOf(q_view, batch, head) + read * q_view.w + 8 * quarter;
#pragma unroll
    for (int run = 0; run < DEPTH_RUNS; ++run) {
      upper[b][run] = LoadIf(DATA(q) + q_rows.x + 32 * run, true);
      lower[b][run] = LoadIf(DATA(q) + q_rows.y + 32 * run, true);
    }
  }

  int stage = 0;
#pragma unroll 1
  for (int first_key = span.begin; first_key < span.end; first_key += KEYS) {
    // A mask of padding is the same for all queries, and mostly zeros.
    float2 padding = (float2)(sizes.s6);
    if (sizes.s6 && mask_strides.z == 0) {
      const int2 at = min(first_key + (lane + (int2)(0, 32)) % KEYS, span.end - 1);
      padding = (float2)(LOAD(mask, mask_start + at.x * mask_strides.w),
                         LOAD(mask, mask_start + at.y * mask_strides.w));
    }
    AWAIT_COPIES(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint keys = stages + stage;
    stage ^= STAGE_BYTES;
    if (first_key + KEYS < span.end) {
      COPY_STEP(stages + stage, first_key + KEYS);
    }
    if (warp_query >= queries) continue;

    float4 scores[BANDS][KEY_OCTETS];
#pragma unroll
    for (int slot = 0; slot < DEPTH_RUNS * KEY_OCTETS; ++slot) {
      const int run = slot / KEY_OCTETS, i = slot % KEY_OCTETS;
      const uint4 key = LoadLocal(keys + (8 * i + row) * KEY_PITCH + 64 * run + 16 * quarter);
#pragma unroll
      for (int b = 0; b < BANDS; ++b) {
        scores[b][i] = AddRun(upper[b][run], lower[b][run], key, run ? scores[b][i] : 0.0f);
      }
    }
    const bool is_masked = AnyInWarp(padding.x != 0 | padding.y != 0);
    uint4 shares[BANDS][KEY_OCTETS / 2];
#pragma unroll
    for (int b = 0; b < BANDS; ++b) Score(scores[b], &own[b], first_key, is_masked, SCORING);
#pragma unroll
    for (int b = 0; b < BANDS; ++b) ToShares(&progress[b], scores[b], shares[b]);

    const uint values = keys + KEYS * KEY_PITCH + lane % 16 * VALUE_PITCH + lane / 16 * 16;
#pragma unroll
    for (int slot = 0; slot < KEY_OCTETS / 2 * SUMS; slot += 2) {
      const int i = slot / SUMS, j = slot % SUMS;
      const uint4 columns = LoadColumns(values + 16 * (i * VALUE_PITCH + j));
#pragma unroll
      for (int b = 0; b < BANDS; ++b) {
        progress[b].sums[j] = MultiplyAdd(shares[b][i], columns.xy, progress[b].sums[j]);
        progress[b].sums[j + 1] = MultiplyAdd(shares[b][i], columns.zw, progress[b].sums[j + 1]);
      }
    }
  }
  AWAIT_COPIES(0);

  // Neighbours swap pairs of columns, so that each has four in a row.
  const bool is_odd = id % 2;
#pragma unroll
  for (int slot = 0; slot < 2 * BANDS; ++slot) {
    const int b = slot / 2, query = warp_query + 8 * slot + row;
    const float2 totals = progress[b].totals;
    const float factor = ReciprocalOf(slot % 2 ? totals.y : totals.x, sizes);
    const int start = ((batch * queries + query) * heads + head) * 32 * VALUE_RUNS;
#pragma unroll
    for (int j = 0; j < SUMS; j += 2) {
      const float8 both = (float8)(progress[b].sums[j], progress[b].sums[j + 1]);
      const float4 pairs = slot % 2 ? both.s2367 : both.s0145;
      const float2 other = OfNeighbour(is_odd ? pairs.lo : pairs.hi, 1);
      const float4 slice = is_odd ? (float4)(other, pairs.hi) : (float4)(pairs.lo, other);
      if (query >= queries) continue;
      STORE4(output, start + 8 * (j + is_odd) + quarter / 2 * 4, Average(slice, factor));
    }
  }
}
