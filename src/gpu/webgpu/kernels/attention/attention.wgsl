// softmax(scale * q k' + mask) v, without ever storing all the scores. A work-group takes some
// queries of one head through the keys, a tile at a time, rescaling its sums as the maximum grows.
//
// The work-group is QUERY_LANES by KEY_LANES. A work-item has ROWS queries; it scores KEYS keys of
// each tile, and sums SLICES slices of four values. Deeper values take more work-groups.

#include attention_operands

#define TILE_QUERIES ROWS * QUERY_LANES
#define TILE_KEYS KEYS * KEY_LANES
#define TILE_SLICES SLICES * KEY_LANES
// These spread neighbouring rows over the banks.
#define PITCH TILE_SLICES + 1
#define SHARE_PITCH TILE_KEYS + 4

var<workgroup> query_tile: array<vec4f, TILE_QUERIES * PITCH>;
var<workgroup> key_tile: array<vec4f, TILE_KEYS * PITCH>;  // The keys, and then their values.
var<workgroup> shares: array<f32, TILE_QUERIES * SHARE_PITCH>;
var<workgroup> by_lane: array<array<f32, KEY_LANES + 1>, TILE_QUERIES>;

// The row and the slice in a tile that this work-item moves in its turn `slot`.
fn PlaceOf(slot: i32) -> vec2i {
  return vec2i(id / KEY_LANES + slot / SLICES * QUERY_LANES, id % KEY_LANES + slot % SLICES * KEY_LANES);
}

#for operand < 3
#if operand == 0
#name x q
#elif operand == 1
#name x k
#else
#name x v
#end
// Zeros where the tile reaches past the rows and the depth that are `left`.
fn Fetch_${x}(start: i32, left: vec2i, slot: i32) -> vec4f {
  let at = PlaceOf(slot) * vec2i(1, 4);
  if (any(at >= left)) { return vec4f(); }
  return ${x}_LoadQuad(start + at.x * args.${x}_view.w + at.y, 1, left.y - at.y, 0.0);
}
#end

fn Main(group: vec2i) {
  let lane = id % KEY_LANES;
  let query_lane = id / KEY_LANES;
  let query_tiles = (args.queries + TILE_QUERIES - 1) / TILE_QUERIES;
  let first_query = group.x % query_tiles * TILE_QUERIES;
  let head = group.x / query_tiles % args.heads;
  let batch = group.x / query_tiles / args.heads;
  let key_head = head / args.heads_per_key;
  let first_value = group.y * 4 * TILE_SLICES;
  let span = SpanOf(batch, first_query, TILE_QUERIES);

  var highest: array<f32, ROWS>;
  var totals: array<f32, ROWS>;
  var sums: array<array<vec4f, SLICES>, ROWS>;
  unroll (i < ROWS) { highest[i] = MinusInfinity(); }

  for (var first_key = span.begin; first_key < span.end; first_key += TILE_KEYS) {
    var scores = array<array<f32, KEYS>, ROWS>();
    var fetched: array<vec4f, TILE_KEYS / QUERY_LANES * SLICES>;
    for (var first = 0; first < max(args.depth, 1); first += 4 * TILE_SLICES) {
      var fetched_queries: array<vec4f, ROWS * SLICES>;
      let q_start = RowStart(args.q_view, batch, head, first_query) + first;
      let k_start = RowStart(args.k_view, batch, key_head, first_key) + first;
      unroll (slot < ROWS * SLICES) {
        fetched_queries[slot] = Fetch_q(q_start, vec2i(args.queries - first_query, args.depth - first), slot);
      }
      unroll (slot < TILE_KEYS / QUERY_LANES * SLICES) {
        fetched[slot] = Fetch_k(k_start, vec2i(span.end - first_key, args.depth - first), slot);
      }
      workgroupBarrier();
      unroll (slot < ROWS * SLICES) { query_tile[dot(PlaceOf(slot), vec2i(PITCH, 1))] = fetched_queries[slot]; }
      unroll (slot < TILE_KEYS / QUERY_LANES * SLICES) { key_tile[dot(PlaceOf(slot), vec2i(PITCH, 1))] = fetched[slot]; }
      workgroupBarrier();
      for (var slice = 0; slice < TILE_SLICES; slice++) {
        unroll (j < KEYS) {
          let b = key_tile[(lane + j * KEY_LANES) * PITCH + slice];
          unroll (i < ROWS) {
            let a = query_tile[(query_lane + i * QUERY_LANES) * PITCH + slice];
            scores[i][j] = scores[i][j] + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
          }
        }
      }
    }

    let v_start = RowStart(args.v_view, batch, key_head, first_key) + first_value;
    unroll (slot < TILE_KEYS / QUERY_LANES * SLICES) {
      fetched[slot] = Fetch_v(v_start, vec2i(span.end - first_key, args.value_depth - first_value), slot);
    }
    unroll (i < ROWS) {
      let query = first_query + query_lane + i * QUERY_LANES;
      var high = highest[i];
      unroll (j < KEYS) {
        let key = first_key + lane + j * KEY_LANES;
        let term = MaskAt(batch, head, min(query, args.queries - 1), min(key, span.end - 1));
        scores[i][j] = select(MinusInfinity(), Score(scores[i][j], term, key - span.position - query), key < span.end);
        high = max(high, scores[i][j]);
      }
      by_lane[query_lane + i * QUERY_LANES][lane] = high;
    }
    workgroupBarrier();

    unroll (i < ROWS) {
      let row = query_lane + i * QUERY_LANES;
      var high = highest[i];
      unroll (other < KEY_LANES) { high = max(high, by_lane[row][other]); }
      let shrink = exp(highest[i] - BaseOf(high));
      highest[i] = high;
      totals[i] *= shrink;
      unroll (j < SLICES) { sums[i][j] *= shrink; }
      unroll (j < KEYS) {
        let share = exp(scores[i][j] - BaseOf(high));
        totals[i] += share;
        shares[row * SHARE_PITCH + lane + j * KEY_LANES] = share;
      }
    }
    unroll (slot < TILE_KEYS / QUERY_LANES * SLICES) { key_tile[dot(PlaceOf(slot), vec2i(PITCH, 1))] = fetched[slot]; }
    workgroupBarrier();

    for (var key = 0; key < TILE_KEYS; key += 4) {
      unroll (next < 4) {
        unroll (j < SLICES) {
          let value = key_tile[(key + next) * PITCH + lane + j * KEY_LANES];
          unroll (i < ROWS) { sums[i][j] += shares[(query_lane + i * QUERY_LANES) * SHARE_PITCH + key + next] * value; }
        }
      }
    }
  }

  unroll (i < ROWS) { by_lane[query_lane + i * QUERY_LANES][lane] = totals[i]; }
  workgroupBarrier();
  unroll (i < ROWS) {
    let row = query_lane + i * QUERY_LANES;
    var total = 0.0;
    unroll (other < KEY_LANES) { total += by_lane[row][other]; }
    if (first_query + row < args.queries) {
      unroll (j < SLICES) {
        WriteAverage(batch, first_query + row, head, first_value + 4 * (lane + j * KEY_LANES), sums[i][j], total);
      }
    }
  }
}
