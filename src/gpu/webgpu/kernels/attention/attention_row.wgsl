// Attention for few queries, as in decoding. A work-group takes one query of up to four heads that
// share their keys, which are the four lanes of a vec4f here. In each round every work-item scores
// one key; then each of `lanes` neighbours sums one slice of the values, for their share of those
// keys. Deeper values take more work-groups.
//
// The keys in use are dealt among up to `part_count` work-groups, which leave their sums in `parts`
// for `Join`. A part is its sums, and then each head's highest score and its total.

#include attention_operands

#define parts_IS_PACKED 1
#out parts: float32
#values lanes: i32, part_count: i32, unused: vec2i

struct Task {
  batch: i32,
  query: i32,
  key_head: i32,
  head: i32,  // The first of `heads`.
  heads: i32,
  span: Span,
  share: i32,  // The keys of one part.
  busy: i32,   // The parts that have any.
  first_cell: i32,
}

fn CellsOfAPart() -> i32 { return 4 * args.lanes + 2; }

fn TaskOf(number: i32, depth_group: i32) -> Task {
  let quads = (args.heads_per_key + 3) / 4;
  let key_heads = args.heads / args.heads_per_key;
  let key_head = number / quads % key_heads;
  let query = number / quads / key_heads % args.queries;
  let batch = number / quads / key_heads / args.queries;
  let span = SpanOf(batch, query, 1);
  let keys = span.end - span.begin;
  let share = max((keys + args.part_count * GROUP_SIZE - 1) / (args.part_count * GROUP_SIZE), 1) * GROUP_SIZE;
  let depth_groups = (args.value_depth + 4 * args.lanes - 1) / (4 * args.lanes);
  return Task(batch, query, key_head, key_head * args.heads_per_key + number % quads * 4,
              min(4, args.heads_per_key - number % quads * 4), span, share, max((keys + share - 1) / share, 1),
              (number * depth_groups + depth_group) * args.part_count * CellsOfAPart());
}

// `index` is a head times the lanes, plus a lane.
fn WriteResult(task: Task, depth_group: i32, index: i32, sums: vec4f, total: f32) {
  let column = 4 * (depth_group * args.lanes + index % args.lanes);
  WriteAverage(task.batch, task.query, task.head + index / args.lanes, column, sums, total);
}

#kernel Join
fn Main(group: vec2i) {
  let task = TaskOf(group.x, group.y);
  for (var i = id; i < task.heads * args.lanes && task.busy > 1; i += GROUP_SIZE) {
    var highest = MinusInfinity();
    var total = 0.0;
    var sums = vec4f();
    for (var part = 0; part < task.busy; part++) {
      let start = task.first_cell + part * CellsOfAPart();
      let summary = 4 * (start + 4 * args.lanes) + i / args.lanes;
      let high = max(highest, parts_Load(summary));
      let factors = exp(vec2f(highest, parts_Load(summary)) - BaseOf(high));
      highest = high;
      total = total * factors.x + parts_Load(summary + 4) * factors.y;
      sums = sums * factors.x + parts_Load4(4 * (start + i)) * factors.y;
    }
    WriteResult(task, group.y, i, sums, total);
  }
}
#end

#kernel Attention
#define HAS_QUAD_TEAMS 1
#include float_team

// Loads that are in flight together. Those past the end repeat the last one, and are not used.
#define AHEAD 8

var<workgroup> shares: array<vec4f, GROUP_SIZE>;
var<workgroup> queries: array<vec4f, 4 * AHEAD>;

// The products of one key with the four queries. The whole work-group must get here.
fn ProductsOf(task: Task, key: i32) -> vec4f {
  let k_start = RowStart(args.k_view, task.batch, task.key_head, key);
  var products = vec4f();
  for (var first = 0; first < args.depth; first += 4 * AHEAD) {
    var slices: array<vec4f, AHEAD>;
    unroll (i < AHEAD) {
      let d = min(first + 4 * i, (args.depth - 1) & ~3);
      slices[i] = select(vec4f(), k_LoadQuad(k_start + d, 1, args.depth - d, 0.0), first + 4 * i < args.depth);
    }
    workgroupBarrier();
    for (var i = id; i < 4 * AHEAD; i += GROUP_SIZE) {
      let d = first + (i & ~3);
      let q_start = RowStart(args.q_view, task.batch, task.head + min(i & 3, task.heads - 1), task.query);
      queries[i] = vec4f();
      if (d < args.depth) { queries[i] = q_LoadQuad(q_start + d, 1, args.depth - d, 0.0); }
    }
    workgroupBarrier();
    unroll (i < AHEAD) {
      unroll (h < 4) { products[h] += dot(queries[4 * i + h], slices[i]); }
    }
  }
  return products;
}

fn Main(group: vec2i) {
  let task = TaskOf(group.x / args.part_count, group.y);
  let part = group.x % args.part_count;
  if (part >= task.busy) { return; }
  let teams = vec2i(GROUP_SIZE, 1);
  let team = JoinTeam(group, teams);
  let splits = GROUP_SIZE / args.lanes;
  let column = 4 * (group.y * args.lanes + id % args.lanes);
  let end = min(task.span.end, task.span.begin + (part + 1) * task.share);

  var highest = vec4f(MinusInfinity());
  var total = vec4f();
  var sums: array<vec4f, 4>;
  for (var first_key = task.span.begin + part * task.share; first_key < end; first_key += GROUP_SIZE) {
    let round_keys = min(GROUP_SIZE, end - first_key);
    let key = first_key + min(id, round_keys - 1);
    var scores = ProductsOf(task, key);
    unroll (h < 4) {
      let term = MaskAt(task.batch, task.head + min(h, task.heads - 1), task.query, key);
      scores[h] = select(MinusInfinity(), Score(scores[h], term, key - task.span.position - task.query), id < round_keys);
    }
    let high = JoinMembers(teams, team, PEAK, max(highest, scores));
    let base = vec4f(BaseOf(high.x), BaseOf(high.y), BaseOf(high.z), BaseOf(high.w));
    let shrink = exp(highest - base);
    highest = high;
    total = total * shrink + exp(scores - base);
    unroll (h < 4) { sums[h] *= shrink[h]; }
    shares[id] = exp(scores - base);
    workgroupBarrier();

    for (var first = id / args.lanes; first < round_keys && column < args.value_depth; first += AHEAD * splits) {
      unroll (i < AHEAD) {
        let next = min(first + i * splits, round_keys - 1);
        let v_start = RowStart(args.v_view, task.batch, task.key_head, first_key + next);
        let value = v_LoadQuad(v_start + column, 1, args.value_depth - column, 0.0);
        let weights = shares[next];
        if (first + i * splits < round_keys) {
          unroll (h < 4) { sums[h] += weights[h] * value; }
        }
      }
    }
  }
  total = JoinMembers(teams, team, SUM, total);

  let start = task.first_cell + part * CellsOfAPart();
  unroll (h < 4) {
    workgroupBarrier();
    shares[id] = sums[h];
    workgroupBarrier();
    if (h < task.heads && id < args.lanes) {
      var sum = vec4f();
      for (var other = id; other < GROUP_SIZE; other += args.lanes) { sum += shares[other]; }
      if (task.busy > 1) {
        parts_Store4(4 * (start + h * args.lanes + id), sum);
      } else {
        WriteResult(task, group.y, h * args.lanes + id, sum, total[h]);
      }
    }
  }
  if (task.busy > 1 && id == 0) {
    parts_Store4(4 * (start + 4 * args.lanes), highest);
    parts_Store4(4 * (start + 4 * args.lanes + 1), total);
  }
}
#end
