// A recurrent layer, many steps in one launch. A work-group has UNITS hidden units of ROWS
// sequences in one direction, and SPLITS work-items share each unit's dot products. If RESIDENT,
// they keep their weights in registers.
//
// A round multiplies one vector by the weights: the hidden state, or in every second round of a
// GRU that resets first, the reset state. Where TEAM work-groups share a sequence, they pass that
// vector through a mailbox, each value stamped with its round. A work-group waits for the stamps,
// so either the whole team runs at once or a launch has one round.

#include "product_compiler.cl"

#define THREADS (UNITS * SPLITS)
#define TEAM ((WIDTH + UNITS - 1) / UNITS)
#define QUADS ((WIDTH + 4 * SPLITS - 1) / (4 * SPLITS))  // Of one gate, for one work-item.
#define PADDED (4 * SPLITS * QUADS)

// The values of `op::Cell`.
#define TANH 0
#define RELU 1
#define GRU 2
#define GRU_RESET_FIRST 3
#define LSTM 4
#define GATES (CELL == LSTM ? 4 : CELL >= GRU ? 3 : 1)
#define ROUNDS_PER_STEP (CELL == GRU_RESET_FIRST ? 2 : 1)

INLINE float Sigmoid(float x) { return 1.0f / (1.0f + exp(-x)); }

INLINE float4 WeightsAt(global const float* row, int first) {
#if WIDTH % 4 == 0
  return WIDTH == PADDED || first < WIDTH ? *(global const float4*)(row + first) : (float4)(0.0f);
#else
  return (float4)(first < WIDTH ? row[first] : 0, first + 1 < WIDTH ? row[first + 1] : 0,
                  first + 2 < WIDTH ? row[first + 2] : 0, first + 3 < WIDTH ? row[first + 3] : 0);
#endif
}

// `state` is the hidden state, and an LSTM's memory or the update gate between a GRU's two rounds.
// Returns what the next round multiplies.
INLINE float Advance(float2* state, float4 given, float4 recalled, float bias, int round) {
  const float4 sums = given + recalled;
#if CELL == TANH
  state->x = tanh(sums.x);
#elif CELL == RELU
  state->x = sums.x < 0.0f ? 0.0f : sums.x;
#elif CELL == LSTM
  state->y = Sigmoid(sums.z) * state->y + Sigmoid(sums.x) * tanh(sums.w);
  state->x = Sigmoid(sums.y) * tanh(state->y);
#else
  if (round % ROUNDS_PER_STEP == 0) state->y = Sigmoid(sums.x);
  if (CELL == GRU_RESET_FIRST && round % 2 == 0) return Sigmoid(sums.y) * state->x;
  const float fresh = CELL == GRU ? given.z + Sigmoid(sums.y) * (recalled.z + bias) : sums.z;
  state->x = (1.0f - state->y) * tanh(fresh) + state->y * state->x;
#endif
  return state->x;
}

#define TIME_OF(round) \
  (backwards ? steps - 1 - (round) / ROUNDS_PER_STEP : (round) / ROUNDS_PER_STEP)
#define PLACE_OF(round) ((TIME_OF(round) * batch + own_row) * directions + direction)
#define GIVEN(round, gate) \
  (gate < GATES ? LOAD(gates, (PLACE_OF(round) * GATES + gate) * WIDTH + own_unit) : 0.0f)
#define ALL_GIVEN(round) (float4)(GIVEN(round, 0), GIVEN(round, 1), GIVEN(round, 2), GIVEN(round, 3))

// Wipes the stamps of an earlier run.
kernel void Clear(BUFFER(ulong, mail), int count) {
  if (get_global_id(0) < count) DATA_AS(ulong, mail)[get_global_id(0)] = 0;
}

// `sizes` is the steps, the batch, the directions, and whether the first runs backwards. `has` says
// which of the optional inputs are there. The launch takes the rounds from `rounds.x` to `.y`.
FIXED_GROUP_KERNEL Recurrent(INPUT(gates), BUFFER(const float, weights), BUFFER(const float, biases),
                             BUFFER(const int, lengths), BUFFER(const float, first_hidden),
                             BUFFER(const float, first_memory), OUTPUT(output),
                             BUFFER(float, last_hidden), BUFFER(float, last_memory),
                             BUFFER(ulong, mail), BUFFER(float2, paused), int4 sizes, int4 has,
                             int2 rounds) {
  local float4 vectors[ROWS][PADDED / 4];
  local float4 partial[ROWS][SPLITS][UNITS + 1];

  const int steps = sizes.x, batch = sizes.y, directions = sizes.z;
  const int id = get_local_id(0);
  const int first_unit = get_group_id(0) % TEAM * UNITS;
  const int direction = get_group_id(0) / TEAM % directions;
  const int first_row = get_group_id(0) / TEAM / directions * ROWS;
  const bool backwards = sizes.w || direction == 1;
  const int states = directions * batch * WIDTH;
  const int first_state = (direction * batch + first_row) * WIDTH;
  volatile global ulong* mailbox = DATA_AS(ulong, mail);

  // Neighbours read neighbouring weights.
  const int split = id % SPLITS, unit = id / SPLITS;
  global const float* own_weights = DATA_AS(float, weights) +
                                    (direction * GATES * WIDTH + min(first_unit + unit, WIDTH - 1)) * WIDTH;
#define WEIGHTS(gate, i) WeightsAt(own_weights + gate * WIDTH * WIDTH, 4 * (split + i * SPLITS))
#if RESIDENT
  float4 kept[QUADS][GATES];
  UNROLL_ON_GPU for (int i = 0; i < QUADS * GATES; ++i) {
    kept[i / GATES][i % GATES] = WEIGHTS(i % GATES, i / GATES);
  }
#endif

  // The first work-items each own the state of one unit of one sequence.
  const int own_row = first_row + id / UNITS, own_unit = first_unit + id % UNITS;
  const bool owns = id < ROWS * UNITS && own_row < batch && own_unit < WIDTH;
  const int own = (direction * batch + own_row) * WIDTH + own_unit;
  float2 state = (float2)(0.0f);
  float4 upcoming = (float4)(0.0f);
  float bias = 0.0f;
  int length = steps;
  if (owns) {
    if (rounds.x > 0) {
      state = DATA_AS(float2, paused)[own];
    } else {
      if (has.z) state.x = DATA_AS(float, first_hidden)[own];
      if (has.w) state.y = DATA_AS(float, first_memory)[own];
    }
    if (has.x) bias = DATA_AS(float, biases)[direction * WIDTH + own_unit];
    if (has.y) length = DATA_AS(int, lengths)[own_row];
    if (rounds.x < rounds.y) upcoming = ALL_GIVEN(rounds.x);
  }

  for (int round = rounds.x; round < rounds.y; ++round) {
    const float4 given = upcoming;
    if (owns && round + 1 < rounds.y) upcoming = ALL_GIVEN(round + 1);
    if (round == 0) {
      for (int i = id; i < ROWS * PADDED; i += THREADS) {
        const bool exists = has.z && i % PADDED < WIDTH && first_row + i / PADDED < batch;
        ((local float*)vectors)[i] =
            exists ? DATA_AS(float, first_hidden)[first_state + i / PADDED * WIDTH + i % PADDED] : 0.0f;
      }
    } else if (TEAM > 1) {
      // All of a work-item's letters are asked for together, until none is missing.
      enum { kLetters = (ROWS * PADDED + THREADS - 1) / THREADS };
      ulong letters[kLetters];
      bool is_missing;
      do {
        is_missing = false;
        UNROLL_ON_GPU for (int j = 0; j < kLetters; ++j) {
          const int row = (id + j * THREADS) / PADDED, column = (id + j * THREADS) % PADDED;
          const bool exists = row < ROWS && column < WIDTH && first_row + row < batch;
          letters[j] = exists ? mailbox[round % 2 * states + first_state + row * WIDTH + column]
                              : upsample((uint)round, 0u);
        }
        UNROLL_ON_GPU for (int j = 0; j < kLetters; ++j) is_missing |= letters[j] >> 32 != round;
      } while (is_missing && round > rounds.x);
      UNROLL_ON_GPU for (int j = 0; j < kLetters; ++j) {
        const int i = id + j * THREADS;
        if (i < ROWS * PADDED) ((local float*)vectors)[i] = as_float((uint)letters[j]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sums[ROWS][4] = {{0.0f}};
#if RESIDENT
    UNROLL_ON_GPU
#else
#pragma unroll 4
#endif
    for (int i = 0; i < QUADS; ++i) {
      UNROLL_ON_GPU for (int gate = 0; gate < GATES; ++gate) {
#if RESIDENT
        const float4 w = kept[i][gate];
#else
        const float4 w = WEIGHTS(gate, i);
#endif
        UNROLL_ON_GPU for (int row = 0; row < ROWS; ++row) {
          const float4 h = vectors[row][split + i * SPLITS];
          sums[row][gate] = sums[row][gate] + w.x * h.x + w.y * h.y + w.z * h.z + w.w * h.w;
        }
      }
    }
    UNROLL_ON_GPU for (int row = 0; row < ROWS; ++row) {
      partial[row][split][unit] = (float4)(sums[row][0], sums[row][1], sums[row][2], sums[row][3]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (owns) {
      float4 recalled = partial[id / UNITS][0][id % UNITS];
      UNROLL_ON_GPU for (int s = 1; s < SPLITS; ++s) recalled += partial[id / UNITS][s][id % UNITS];
      const bool is_active = TIME_OF(round) < length;
      const float next = is_active ? Advance(&state, given, recalled, bias, round) : state.x;
      if (TEAM > 1) {
        mailbox[(round + 1) % 2 * states + own] = upsample((uint)round + 1, as_uint(next));
      } else {
        ((local float*)vectors)[id / UNITS * PADDED + own_unit] = next;
      }
      if ((round + 1) % ROUNDS_PER_STEP == 0) {
        STORE(output, PLACE_OF(round) * WIDTH + own_unit, is_active ? state.x : 0.0f);
      }
    }
  }

  if (!owns) return;
  if (rounds.y < steps * ROUNDS_PER_STEP) DATA_AS(float2, paused)[own] = state;
  DATA_AS(float, last_hidden)[own] = state.x;
  if (CELL == LSTM) DATA_AS(float, last_memory)[own] = state.y;
}
