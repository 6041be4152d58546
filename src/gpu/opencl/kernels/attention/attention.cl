// softmax(scale * q k' + mask) v, without ever storing all the scores. A work-group takes some
// queries of one head through the keys, a tile at a time, rescaling its sums as the maximum grows.
//
// The work-group is QUERY_LANES by KEY_LANES. A work-item has ROWS queries; it scores KEYS keys of
// each tile, and sums SLICES slices of four values. Deeper values take more work-groups.

#include "attention_operands.cl"

#define THREADS (QUERY_LANES * KEY_LANES)
#define TILE_QUERIES (ROWS * QUERY_LANES)
#define TILE_KEYS (KEYS * KEY_LANES)
#define TILE_SLICES (SLICES * KEY_LANES)

// These spread neighbouring rows over the banks.
#define PITCH (TILE_SLICES + 1)
#define SCORE_PITCH (TILE_KEYS / 4 + 1)

// Reads `rows` rows of a tile into `to`, this work-item's share of them, with zeros where the tile
// reaches past `rows_left` or `depth_left`.
#define FETCH(to, rows, t, start, row_stride, rows_left, depth_left)                       \
  UNROLL_ON_GPU for (int slot = 0; slot < rows / QUERY_LANES * SLICES; ++slot) {           \
    const int row = query_lane + slot / SLICES * QUERY_LANES;                              \
    const int column = 4 * (lane + slot % SLICES * KEY_LANES);                             \
    const int count = (depth_left)-column;                                                 \
    const int at = (start) + row * (row_stride) + column;                                  \
    to[slot] = row < (rows_left) && count > 0 ? READ_SLICE(t, at, count) : (float4)(0.0f); \
  }

#define DEPOSIT(to, rows, from)                                                                 \
  UNROLL_ON_GPU for (int slot = 0; slot < rows / QUERY_LANES * SLICES; ++slot) {                \
    to[(query_lane + slot / SLICES * QUERY_LANES) * PITCH + lane + slot % SLICES * KEY_LANES] = \
        from[slot];                                                                             \
  }

FIXED_GROUP_KERNEL Attention(ATTENTION_OPERANDS) {
  local float4 query_tile[TILE_QUERIES * PITCH];
  local float4 key_tile[TILE_KEYS * PITCH];  // The keys, and then their values.
  local float4 shares[TILE_QUERIES * SCORE_PITCH];
  local float by_lane[TILE_QUERIES][KEY_LANES + 1];

  const int heads = sizes.s0, queries = sizes.s2;
  const int depth = sizes.s4, value_depth = sizes.s5;
  const int lane = get_local_id(0) % KEY_LANES;
  const int query_lane = get_local_id(0) / KEY_LANES;

  const uint query_tiles = (queries + TILE_QUERIES - 1) / TILE_QUERIES;
  const uint group = get_group_id(0);
  const int first_query = group % query_tiles * TILE_QUERIES;
  const int head = group / query_tiles % heads;
  const int batch = group / query_tiles / heads;
  const int first_value = get_group_id(1) * 4 * TILE_SLICES;

  const int q_start = StartOf(q_view, batch, head) + first_query * q_view.w;
  const int k_start = StartOf(k_view, batch, head / sizes.s1);
  const int v_start = StartOf(v_view, batch, head / sizes.s1) + first_value;
  const int mask_start = batch * mask_strides.x + head * mask_strides.y;

  const Span span = SPAN_OF(batch, first_query, TILE_QUERIES);
  const int keys = span.end;

  float highest[ROWS], totals[ROWS];
  float4 sums[ROWS][SLICES];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    highest[i] = -INFINITY;
    totals[i] = 0.0f;
#pragma unroll
    for (int j = 0; j < SLICES; ++j) sums[i][j] = (float4)(0.0f);
  }

  for (int first_key = span.begin; first_key < keys; first_key += TILE_KEYS) {
    float scores[ROWS][KEYS], masks[ROWS][KEYS];
#pragma unroll
    for (int slot = 0; slot < ROWS * KEYS; ++slot) {
      const int query = min(first_query + query_lane + slot / KEYS * QUERY_LANES, queries - 1);
      const int key = min(first_key + lane + slot % KEYS * KEY_LANES, keys - 1);
      const int at = mask_start + query * mask_strides.z + key * mask_strides.w;
      masks[slot / KEYS][slot % KEYS] = sizes.s6 ? LOAD(mask, at) : 0.0f;
      scores[slot / KEYS][slot % KEYS] = 0.0f;
    }

    float4 fetched[TILE_KEYS / QUERY_LANES * SLICES];
    int first = 0;
    do {
      float4 fetched_queries[ROWS * SLICES];
      FETCH(fetched_queries, TILE_QUERIES, q, q_start + first, q_view.w, queries - first_query,
            depth - first)
      FETCH(fetched, TILE_KEYS, k, k_start + first_key * k_view.w + first, k_view.w,
            keys - first_key, depth - first)
      barrier(CLK_LOCAL_MEM_FENCE);
      DEPOSIT(query_tile, TILE_QUERIES, fetched_queries)
      DEPOSIT(key_tile, TILE_KEYS, fetched)
      barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
      for (int slice = 0; slice < TILE_SLICES; ++slice) {
#pragma unroll
        for (int slot = 0; slot < ROWS * KEYS; ++slot) {
          const float4 a = query_tile[(query_lane + slot / KEYS * QUERY_LANES) * PITCH + slice];
          const float4 b = key_tile[(lane + slot % KEYS * KEY_LANES) * PITCH + slice];
          float* score = &scores[slot / KEYS][slot % KEYS];
          *score += a.x * b.x;
          *score += a.y * b.y;
          *score += a.z * b.z;
          *score += a.w * b.w;
        }
      }
      first += 4 * TILE_SLICES;
    } while (first < depth);

    FETCH(fetched, TILE_KEYS, v, v_start + first_key * v_view.w, v_view.w, keys - first_key,
          value_depth - first_value)
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      float high = highest[i];
#pragma unroll
      for (int j = 0; j < KEYS; ++j) {
        const int key = first_key + lane + j * KEY_LANES;
        const int lead = key - (span.position + first_query + query_lane + i * QUERY_LANES);
        scores[i][j] = key < keys ? SCORE(scores[i][j], masks[i][j], lead) : -INFINITY;
        high = fmax(high, scores[i][j]);
      }
      by_lane[query_lane + i * QUERY_LANES][lane] = high;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      const int row = query_lane + i * QUERY_LANES;
      float high = by_lane[row][0];
#pragma unroll
      for (int other = 1; other < KEY_LANES; ++other) high = fmax(high, by_lane[row][other]);
      const float base = BaseOf(high);
      const float shrink = exp(highest[i] - base);
      highest[i] = high;
      totals[i] *= shrink;
#pragma unroll
      for (int j = 0; j < SLICES; ++j) sums[i][j] *= shrink;
#pragma unroll
      for (int j = 0; j < KEYS; ++j) {
        const float share = exp(scores[i][j] - base);
        totals[i] += share;
        ((local float*)shares)[row * 4 * SCORE_PITCH + lane + j * KEY_LANES] = share;
      }
    }
    DEPOSIT(key_tile, TILE_KEYS, fetched)
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 2
    for (int key = 0; key < TILE_KEYS; key += 4) {
#pragma unroll
      for (int slot = 0; slot < ROWS * SLICES; ++slot) {
        const float4 share =
            shares[(query_lane + slot / SLICES * QUERY_LANES) * SCORE_PITCH + key / 4];
        local const float4* values = key_tile + key * PITCH + lane + slot % SLICES * KEY_LANES;
        float4* sum = &sums[slot / SLICES][slot % SLICES];
        *sum += share.x * values[0];
        *sum += share.y * values[PITCH];
        *sum += share.z * values[2 * PITCH];
        *sum += share.w * values[3 * PITCH];
      }
    }
  }

#pragma unroll
  for (int i = 0; i < ROWS; ++i) by_lane[query_lane + i * QUERY_LANES][lane] = totals[i];
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    const int row = query_lane + i * QUERY_LANES;
    float total = 0.0f;
#pragma unroll
    for (int other = 0; other < KEY_LANES; ++other) total += by_lane[row][other];
    const float factor = ReciprocalOf(total, sizes);
    UNROLL_ON_GPU
    for (int j = 0; j < SLICES; ++j) {
      const int column = first_value + 4 * (lane + j * KEY_LANES);
      const int count = value_depth - column;
      if (first_query + row >= queries || count <= 0) continue;
      const int at = ((batch * queries + first_query + row) * heads + head) * value_depth + column;
      const float4 result = Average(sums[i][j], factor);
      WRITE_SLICE(output, at, count, result);
    }
  }
}
