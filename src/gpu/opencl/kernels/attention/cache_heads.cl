// `op::CacheHeads`, once both caches have their length. A work-item takes two elements of one head:
// a pair that turns, or two that do not.

#include "indices.cl"
#include "tensor.cl"

// `sizes` is the tokens, the rows of a batch, the heads, the key heads, the depth, the length, the
// pairs that turn, and the positions in the tables. `has` is the number of ends, whether there are
// positions, and whether pairs are neighbours.
kernel void cache_heads(BUFFER(const long, ends), INPUT(projections), BUFFER(const float, cosines),
                        BUFFER(const float, sines), BUFFER(const long, positions), OUTPUT(keys),
                        OUTPUT(values), OUTPUT(queries), FAULTS, int8 sizes, int4 has) {
  const int rows = sizes.s1, heads = sizes.s2, key_heads = sizes.s3, depth = sizes.s4, pairs = sizes.s6;
  const uint id = get_global_id(0), per_head = (depth + 1) / 2, all_heads = heads + 2 * key_heads;
  const int pair = id % per_head, head = id / per_head % all_heads, token = id / per_head / all_heads;
  if (token >= sizes.s0) return;
  const int batch = token / rows;
  const int2 at = pair < pairs && !has.z ? (int2)(pair, pair + pairs) : min(2 * pair + (int2)(0, 1), (int2)(depth - 1));
  const int from = (token * all_heads + head) * depth;
  float2 x = (float2)(LOAD(projections, from + at.x), LOAD(projections, from + at.y));

  const long end = DATA_AS(long, ends)[has.x > 1 ? batch : 0];
  const bool fits = end >= rows && end <= sizes.s5;
  if (!fits) ReportIndex(end < rows ? end - rows : end - 1, sizes.s5, faults);
  const int place = fits ? (int)end - rows + token % rows : 0;
  if (pair < pairs && head < heads + key_heads) {
    const long position = has.y ? DATA_AS(long, positions)[token] : place;
    if (position >= 0 && position < sizes.s7) {
      const float cosine = DATA_AS(float, cosines)[position * pairs + pair];
      const float sine = DATA_AS(float, sines)[position * pairs + pair];
      x = (float2)(x.x * cosine - x.y * sine, x.x * sine + x.y * cosine);
    } else {
      ReportIndex(position, sizes.s7, faults);
    }
  }

#define STORE_PAIR(t, row) STORE(t, (row) * depth + at.x, x.x); STORE(t, (row) * depth + at.y, x.y)
  const int cached = (batch * key_heads + (head - heads) % key_heads) * sizes.s5 + place;
  if (head < heads) {
    STORE_PAIR(queries, token * heads + head);
  } else if (fits && head < heads + key_heads) {
    STORE_PAIR(keys, cached);
  } else if (fits) {
    STORE_PAIR(values, cached);
  }
}
