// `op::CacheHeads`, once both caches have their length. A work-item takes two elements of one head:
// a pair that turns, or two that do not.

#include indices

#in ends: int64, projections, cosines: float32, sines: float32, positions: int64
#out keys, values, queries
#values tokens: i32, rows: i32, heads: i32, key_heads: i32, depth: i32, length: i32
#values turning_pairs: i32, table_rows: i32, end_count: i32, has_positions: i32, interleaved: i32
#values unused: i32

fn Turned(x: vec2f, pair: i32, position: vec2u) -> vec2f {
  let row = Saturated(position);
  if (row < 0 || row >= args.table_rows) {
    ReportIndex(position, args.table_rows);
    return x;
  }
  let cosine = cosines_Load(row * args.turning_pairs + pair);
  let sine = sines_Load(row * args.turning_pairs + pair);
  return vec2f(x.x * cosine - x.y * sine, x.x * sine + x.y * cosine);
}

fn Main(group: vec2i) {
  let all_heads = args.heads + 2 * args.key_heads;
  var token = item;
  let pair = TakeDigit(&token, (args.depth + 1) >> 1);
  let head = TakeDigit(&token, all_heads);
  if (token >= args.tokens) { return; }
  var batch = token;
  let row = TakeDigit(&batch, args.rows);

  let turns = pair < args.turning_pairs;
  let at = select(min(2 * pair + vec2i(0, 1), vec2i(args.depth - 1)), pair + vec2i(0, args.turning_pairs),
                  turns && args.interleaved == 0);
  let first = (token * all_heads + head) * args.depth;
  var x = vec2f(projections_Load(first + at.x), projections_Load(first + at.y));

  let start = CheckedStart(ends_Load(min(batch, args.end_count - 1)), args.rows, args.length);
  let place = select(start + row, 0, start < 0);
  if (turns && head < args.heads + args.key_heads) {
    x = Turned(x, pair, select(Widened(place), positions_Load(token), args.has_positions != 0));
  }

  let cached = ((batch * args.key_heads + abs(head - args.heads) % args.key_heads) * args.length + place) * args.depth;
  unroll (i < 2) {
    if (head < args.heads) {
      queries_Store((token * args.heads + head) * args.depth + at[i], x[i]);
    } else if (start >= 0 && head < args.heads + args.key_heads) {
      keys_Store(cached + at[i], x[i]);
    } else if (start >= 0) {
      values_Store(cached + at[i], x[i]);
    }
  }
}
