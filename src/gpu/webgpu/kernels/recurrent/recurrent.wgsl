// A recurrent layer, many steps in one launch. A work-group has UNITS hidden units of ROWS
// sequences in one direction, and SPLITS work-items share each unit's dot products. If RESIDENT,
// they keep their weights in registers.
//
// A round multiplies one vector by the weights: the hidden state, or in every second round of a
// GRU that resets first, the reset state. Where TEAM work-groups share a sequence, a launch has one
// round, and `mail` carries that vector and the state to the next.

#define uses_tanh 1
#include scalar

// The values of `op::Cell`.
#define TANH 0
#define RELU 1
#define GRU 2
#define GRU_RESET_FIRST 3
#define LSTM 4

#define GATES 1 + 2 * (CELL >= GRU) + (CELL == LSTM)
#define ROUNDS_PER_STEP 1 + (CELL == GRU_RESET_FIRST)
#define TEAM (WIDTH + UNITS - 1) / UNITS
#define QUADS (WIDTH + 4 * SPLITS - 1) / (4 * SPLITS)
#define PADDED 4 * SPLITS * QUADS

#in gates, weights: float32, biases: float32, lengths: int32, first_hidden: float32, first_memory: float32
#out output, last_hidden: float32, last_memory: float32
#if TEAM > 1
#out mail: float32, _
#else
#out _, _
#end
#values steps: i32, batch: i32, directions: i32, backwards: i32
#values has_biases: i32, has_lengths: i32, has_first: vec2i, first_round: i32, end_round: i32

var<workgroup> vectors: array<f32, ROWS * PADDED>;
var<workgroup> partial: array<array<array<vec4f, UNITS + 1>, SPLITS>, ROWS>;

// `state` is the hidden state, and an LSTM's memory or the update gate between a GRU's two rounds.
// Returns what the next round multiplies.
fn Advance(state: ptr<function, vec2f>, given: vec4f, recalled: vec4f, bias: f32, turn: i32) -> f32 {
  let sums = given + recalled;
#if CELL == TANH
  (*state).x = tanh_f32(sums.x);
#elif CELL == RELU
  (*state).x = max_f32(sums.x, 0.0);
#elif CELL == LSTM
  (*state).y = sigmoid_f32(sums.z) * (*state).y + sigmoid_f32(sums.x) * tanh_f32(sums.w);
  (*state).x = sigmoid_f32(sums.y) * tanh_f32((*state).y);
#else
  if (turn % ROUNDS_PER_STEP == 0) { (*state).y = sigmoid_f32(sums.x); }
  if (CELL == GRU_RESET_FIRST && turn % 2 == 0) { return sigmoid_f32(sums.y) * (*state).x; }
  let fresh = select(sums.z, given.z + sigmoid_f32(sums.y) * (recalled.z + bias), CELL == GRU);
  (*state).x = (1.0 - (*state).y) * tanh_f32(fresh) + (*state).y * (*state).x;
#end
  return (*state).x;
}

// Neighbours read neighbouring weights.
fn WeightsAt(row_start: i32, gate: i32, quad: i32) -> vec4f {
  let column = 4 * (id % SPLITS + quad * SPLITS);
  return weights_LoadQuad(row_start + gate * WIDTH * WIDTH + column, 1, WIDTH - column, 0.0);
}

fn VectorAt(row: i32, quad: i32) -> vec4f {
  let i = row * PADDED + 4 * (id % SPLITS + quad * SPLITS);
  return vec4f(vectors[i], vectors[i + 1], vectors[i + 2], vectors[i + 3]);
}

fn Main(group: vec2i) {
  let first_unit = group.x % TEAM * UNITS;
  let direction = group.x / TEAM % args.directions;
  let first_row = group.x / TEAM / args.directions * ROWS;
  let states = args.directions * args.batch * WIDTH;
  let first_state = (direction * args.batch + first_row) * WIDTH;
  let row_start = (direction * GATES * WIDTH + min(first_unit + id / SPLITS, WIDTH - 1)) * WIDTH;
#if RESIDENT
  var kept: array<array<vec4f, GATES>, QUADS>;
  unroll (i < QUADS * GATES) { kept[i / GATES][i % GATES] = WeightsAt(row_start, i % GATES, i / GATES); }
#end

  for (var i = id; i < ROWS * PADDED; i += GROUP_SIZE) {
    let place = first_state + i / PADDED * WIDTH + i % PADDED;
    vectors[i] = 0.0;
    if (i % PADDED >= WIDTH || first_row + i / PADDED >= args.batch) { continue; }
    vectors[i] = first_hidden_Load(place);
#if TEAM > 1
    if (args.first_round > 0) { vectors[i] = mail_Load(args.first_round % 2 * states + place); }
#end
  }

  // The first work-items each own the state of one unit of one sequence.
  let own_row = first_row + id / UNITS;
  let own_unit = first_unit + id % UNITS;
  let owns = id < ROWS * UNITS && own_row < args.batch && own_unit < WIDTH;
  let own = (direction * args.batch + own_row) * WIDTH + own_unit;
  var state = vec2f();
  var bias = 0.0;
  var length = args.steps;
  if (owns) {
    state = vec2f(first_hidden_Load(own), first_memory_Load(own));
#if TEAM > 1
    if (args.first_round > 0) { state = vec2f(mail_Load(2 * states + own), mail_Load(3 * states + own)); }
#end
    bias = biases_Load(direction * WIDTH + own_unit);
    if (args.has_lengths != 0) { length = lengths_Load(own_row); }
  }

  for (var turn = args.first_round; turn < args.end_round; turn++) {
    let step = turn / ROUNDS_PER_STEP;
    let time = select(step, args.steps - 1 - step, args.backwards != 0 || direction == 1);
    let place = (time * args.batch + own_row) * args.directions + direction;
    var given = vec4f();
    if (owns) { given = gates_LoadQuad(place * GATES * WIDTH + own_unit, WIDTH, GATES, 0.0); }
    workgroupBarrier();

    var sums = array<vec4f, ROWS>();
#if RESIDENT
    unroll (i < QUADS * GATES) {
      unroll (row < ROWS) { sums[row][i % GATES] += dot(kept[i / GATES][i % GATES], VectorAt(row, i / GATES)); }
    }
#else
    for (var quad = 0; quad < QUADS; quad++) {
      unroll (gate < GATES) {
        let factors = WeightsAt(row_start, gate, quad);
        unroll (row < ROWS) { sums[row][gate] += dot(factors, VectorAt(row, quad)); }
      }
    }
#end
    unroll (row < ROWS) { partial[row][id % SPLITS][id / SPLITS] = sums[row]; }
    workgroupBarrier();

    if (owns) {
      var recalled = vec4f();
      unroll (split < SPLITS) { recalled += partial[id / UNITS][split][id % UNITS]; }
      var next = state.x;
      if (time < length) { next = Advance(&state, given, recalled, bias, turn); }
#if TEAM > 1
      mail_Store((turn + 1) % 2 * states + own, next);
      unroll (i < 2) { mail_Store((2 + i) * states + own, state[i]); }
#else
      vectors[id / UNITS * PADDED + own_unit] = next;
#end
      if ((turn + 1) % ROUNDS_PER_STEP == 0) { output_Store(place * WIDTH + own_unit, select(0.0, state.x, time < length)); }
    }
  }

  if (!owns) { return; }
  last_hidden_Store(own, state.x);
  if (CELL == LSTM) { last_memory_Store(own, state.y); }
}
