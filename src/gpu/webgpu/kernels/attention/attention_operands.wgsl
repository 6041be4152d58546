// What the attention kernels share. If ALIGNED, every row of every operand is whole, aligned slices
// of four elements.

#include indices

#define q_IS_PACKED ALIGNED
#define k_IS_PACKED ALIGNED
#define v_IS_PACKED ALIGNED
#define output_IS_PACKED ALIGNED

#in q, k, v, mask, ends: int64
#out output
#values heads: i32, heads_per_key: i32, queries: i32, keys: i32, depth: i32, value_depth: i32
#values has_mask: i32, zero_rows: i32
// A view is an offset and the strides of batch, head and row; the mask has strides only.
#values q_view: vec4i, k_view: vec4i, v_view: vec4i, mask_strides: vec4i
#values first_position: i32, ahead: i32, behind: i32, end_count: i32
#values scale: f32, replacing_mask: f32, hidden_score: f32

// Bits of `zero_rows`.
const WITHOUT_SCORES = 1;
const WITH_NAN = 2;

fn MaskAt(batch: i32, head: i32, query: i32, key: i32) -> f32 {
  return mask_Load(dot(vec4i(batch, head, query, key), args.mask_strides));
}

// `lead` is the key's position less the query's.
fn Score(product: f32, term: f32, lead: i32) -> f32 {
  if (lead > args.ahead || lead < -args.behind) { return args.hidden_score; }
  return select(product * args.scale + term, term, term <= args.replacing_mask);
}

// The keys that some queries must visit, and where query 0 stands among them.
struct Span {
  begin: i32,
  end: i32,
  position: i32,
}

// Keys outside the band weigh nothing if they score -inf, or once a row has seen the first key.
fn SpanOf(batch: i32, first_query: i32, count: i32) -> Span {
  var span = Span(0, args.keys, args.first_position);
  if (args.end_count > 0) {
    let used = max(Saturated(ends_Load(min(batch, args.end_count - 1))), 0);
    span = Span(0, min(used, args.keys), used - args.queries);
  }
  let first = min(span.position, 0x7fffffff - first_query - count) + first_query;
  if (IsInfinite(args.hidden_score) || (first >= 0 && MaskAt(batch, 0, 0, 0) > -1e30)) {
    // Written so that no sum overflows, as a band may be as wide as an i32 allows.
    span.begin = clamp(max(first, 0) - args.behind, 0, span.end);
    span.end = max(first + count + min(args.ahead, span.end - first - count), 0);
  }
  return span;
}

fn RowStart(view: vec4i, batch: i32, head: i32, row: i32) -> i32 { return dot(view, vec4i(1, batch, head, row)); }

// What to subtract from the scores. While all are -inf, their maximum would give NaN.
fn BaseOf(highest: f32) -> f32 { return select(highest, 0.0, highest == MinusInfinity()); }

fn WriteAverage(batch: i32, query: i32, head: i32, column: i32, sums: vec4f, total: f32) {
  if (column >= args.value_depth) { return; }
  let cause = select(select(0, WITHOUT_SCORES, total == 0.0), WITH_NAN, IsNan(total));
  let average = select(sums * (1.0 / total), vec4f(), (args.zero_rows & cause) != 0);
  let start = ((batch * args.queries + query) * args.heads + head) * args.value_depth;
  output_StoreQuad(start + column, 1, args.value_depth - column, average);
}
